"""Problems written as terms, with optima from MILP."""

import numpy as np

import rofw
from reference_problems import discrete
from reference_problems.case import Case, mark_held_out, solve_binary_program

INF = np.inf


@rofw.kernel
def lookup_cost(table, values, t):
    return table[t, values[0]]


def _make_cost_terms(costs, name="cost"):
    return rofw.Terms(
        lookup_cost, np.arange(len(costs)).reshape(-1, 1), data=costs * 1.0, name=name
    )


@rofw.kernel
def count_nurse_violations(max_days, shifts, nurse):
    """At most five days in a row and `max_days` in all, and no day shift after a night."""
    violation_count = worked = streak = before = 0
    for shift in shifts:
        streak = (streak + 1) * (shift != 0)
        worked += shift != 0
        violation_count += (streak > 5) + ((before == 3) & (shift != 0) & (shift != 3))
        before = shift
    return violation_count + max(worked - max_days, 0)


@rofw.kernel
def compute_staffing_error(need, shifts, day):
    off = 0
    for shift_type in range(1, 4):
        count = 0
        for shift in shifts:
            count += shift == shift_type
        off += abs(count - need[shift_type])
    return off


def make_roster_case(count, seed, nurses=12, days=14):
    """Rosters of three shifts. Each ward has its own nurses."""
    dislikes = np.random.default_rng(seed).integers(0, 10, (count, nurses, days, 4))
    max_days, need = days * 5 // 7, np.array([0, 3, 3, 2]) * nurses // 12
    grid = np.arange(count * nurses * days).reshape(count, nurses, days)
    constraint_terms = rofw.Terms(count_nurse_violations, grid.reshape(-1, days), data=max_days)
    constraint_terms += rofw.Terms(
        compute_staffing_error, grid.transpose(0, 2, 1).reshape(-1, nurses), data=need
    )
    objective, space = _make_cost_terms(dislikes.reshape(-1, 4)), rofw.Integers(grid.size, 4)

    v = np.arange(dislikes[0].size).reshape(nurses, days, 4)
    milp_constraints = [(v[:, d, s], 1, need[s], need[s]) for d in range(days) for s in (1, 2, 3)]
    for own in v:
        milp_constraints += [(day, 1, 1, 1) for day in own] + [(own[:, 1:], 1, 0, max_days)]
        milp_constraints += [(own[d : d + 6, 1:], 1, 0, 5) for d in range(days - 5)]
        milp_constraints += [([own[d, 3], *own[d + 1, 1:3]], 1, 0, 1) for d in range(days - 1)]
    problem = rofw.Problem(objective, space, "min", constraint=constraint_terms)
    name = f"roster {nurses}×{days}" + (f", {count} wards" if count > 1 else "")
    return Case(
        name,
        problem,
        lambda: sum(solve_binary_program(ward, milp_constraints) for ward in dislikes),
    )


@rofw.kernel
def count_slot_conflict(slots, pair):
    return int(slots[0] == slots[1])


@rofw.kernel
def compute_slot_excess(slot_capacity, slots, slot):
    count = 0
    for own in slots:
        count += own == slot
    return count - slot_capacity


def make_timetable_case(exams, slots, seed):
    case = discrete.make_timetable_case(exams, slots, seed)
    costs, pairs, slot_capacity = case.problem.data
    constraint_terms = rofw.Terms(count_slot_conflict, pairs) + rofw.Terms(
        compute_slot_excess, [range(exams)] * slots, data=slot_capacity
    )
    return case._replace(
        problem=rofw.Problem(
            _make_cost_terms(costs), case.problem.space, "min", constraint=constraint_terms
        )
    )


@rofw.kernel
def compute_overload(data, agents, agent):
    loads, capacity = data
    load = 0.0
    for task in range(agents.size):
        load += loads[agent, task] * (agents[task] == agent)
    return load - capacity[agent]


def make_assignment_case(tasks, agents, seed, **units):
    case = discrete.make_assignment_case(tasks, agents, seed, **units)
    costs, loads, capacity = case.problem.data
    constraint_terms = rofw.Terms(
        compute_overload, [range(tasks)] * agents, data=(loads.T.copy(), capacity)
    )
    return case._replace(
        problem=rofw.Problem(
            _make_cost_terms(costs), case.problem.space, "min", constraint=constraint_terms
        )
    )


@rofw.kernel
def get_first_value(values, t):
    return values[0]


@rofw.kernel
def sum_values(values, t):
    return values.sum()


@rofw.kernel
def compute_cover_deficit(values, t):
    return 1 - values.sum()


@rofw.kernel
def compute_packing_excess(values, t):
    return values.sum() - 1


def _make_set_case(name, sense, constraint_term, sets, weights, low, high):
    n, sign = len(weights), 1 if sense == "min" else -1
    objective = rofw.Terms(get_first_value, np.arange(n).reshape(-1, 1), weight=weights)
    problem = rofw.Problem(
        objective, rofw.Bits(n), sense, constraint=rofw.Terms(constraint_term, sets)
    )
    milp_constraints = [(variables, 1, low, high) for variables in sets]
    return Case(
        name, problem, lambda: sign * solve_binary_program(sign * weights, milp_constraints)
    )


def make_set_cover_case(needs, n, seed):
    generator = np.random.default_rng(seed)
    sets = [
        generator.choice(n, generator.integers(4, n // 25), replace=False) for _ in range(needs)
    ]
    return _make_set_case(
        f"cover {needs}×{n}",
        "min",
        compute_cover_deficit,
        sets,
        generator.integers(5, 100, n),
        1,
        INF,
    )


def make_auction_case(goods, bids, seed):
    """Each bid wants a few goods, and no good is sold twice."""
    generator = np.random.default_rng(seed)
    bundles = [
        generator.choice(goods, generator.integers(2, 6), replace=False) for _ in range(bids)
    ]
    weights = np.array([generator.integers(20, 60) * len(bundle) for bundle in bundles])
    bids_by_good = [
        [bid for bid, bundle in enumerate(bundles) if good in bundle] for good in range(goods)
    ]
    name = f"auction {goods}×{bids}"
    return _make_set_case(
        name, "max", compute_packing_excess, list(filter(None, bids_by_good)), weights, 0, 1
    )


@rofw.kernel
def count_duplicates(values, t):
    seen = count = 0
    for value in values:
        count += seen >> value & 1
        seen |= 1 << value
    return count


def make_latin_square_case(size, seed):
    """Each person does each job once, and each job is done once a day: a Latin square."""
    costs = np.random.default_rng(seed).integers(1, 50, (size,) * 3)
    grid, v = np.arange(size * size).reshape(size, size), np.arange(costs.size).reshape(costs.shape)
    milp_constraints = [
        (line, 1, 1, 1) for a in range(3) for line in np.moveaxis(v, a, 2).reshape(-1, size)
    ]
    constraint_terms = rofw.Terms(count_duplicates, grid, name="person") + rofw.Terms(
        count_duplicates, grid.T, name="day"
    )
    space = rofw.Integers(grid.size, size)
    problem = rofw.Problem(
        _make_cost_terms(costs.reshape(-1, size)), space, "min", constraint=constraint_terms
    )
    return Case(f"rotation {size}", problem, lambda: solve_binary_program(costs, milp_constraints))


@rofw.kernel
def is_covered(values, t):
    return values.max()


def make_max_coverage_case(towns, k, seed):
    """The k sites that have the most people within reach."""
    generator = np.random.default_rng(seed)
    points, people = generator.random((towns, 2)), generator.integers(1, 100, towns)
    near = [np.flatnonzero(np.hypot(*(points - point).T) < 0.1) for point in points]
    problem = rofw.Problem(
        rofw.Terms(is_covered, near, weight=people), rofw.Subset(towns, k), "max"
    )
    milp_constraints = [
        ([towns + t, *own], [1] + [-1] * len(own), -INF, 0) for t, own in enumerate(near)
    ]
    milp_constraints.append((range(towns), 1, k, k))
    gains = np.append(np.zeros(towns), people)
    return Case(
        f"stations {k} of {towns}", problem, lambda: -solve_binary_program(-gains, milp_constraints)
    )


def make_cases() -> list[Case]:
    return mark_held_out([
        make_roster_case(1, 1), make_timetable_case(60, 8, 2), make_roster_case(1, 3, nurses=24, days=21),
        make_assignment_case(100, 8, 4), make_set_cover_case(300, 600, 5), make_timetable_case(80, 10, 6),
        make_latin_square_case(8, 7), make_roster_case(10, 8), make_auction_case(120, 400, 9),
        make_auction_case(100, 300, 10), make_assignment_case(50, 5, 11, cost_scale=1e-6, units=32.0), make_max_coverage_case(400, 20, 12),
    ])  # fmt: skip
