"""Assignments, rosters, packings, selections and schedules. MILP or a recursion solves each."""

import functools

import numpy as np

import rofw
from reference_problems.case import Case, mark_held_out, solve_binary_program

INF = np.inf


@rofw.kernel
def sum_assignment_costs(data, x):
    total = 0.0
    for i in range(x.size):
        total += data[0][i, x[i]]
    return total


@rofw.kernel
def compute_overloads(data, x):
    _, loads, capacity = data
    excess = -capacity
    for i in range(x.size):
        excess[x[i]] += loads[i, x[i]]
    return excess


def _generate_assignment_data(tasks, agents, seed):
    generator = np.random.default_rng(seed)
    costs = generator.integers(10, 51, (tasks, agents))
    loads = generator.integers(5, 26, (tasks, agents))
    capacity, v = (0.8 * loads.sum(0) / agents).round(), np.arange(costs.size).reshape(costs.shape)
    constraints = [(row, 1, 1, 1) for row in v] + [
        (v[:, a], loads[:, a], 0, capacity[a]) for a in range(agents)
    ]
    return costs, loads, capacity, lambda: solve_binary_program(costs, constraints)


def make_assignment_case(tasks, agents, seed, cost_scale=1.0, units=1.0):
    """Return a generalized assignment problem. Agent a's loads are scaled by `units ** a`."""
    costs, loads, capacity, compute_optimum = _generate_assignment_data(tasks, agents, seed)
    unit = units ** np.arange(agents)
    data, space = (costs * cost_scale, loads * unit, capacity * unit), rofw.Integers(tasks, agents)
    problem = rofw.Problem(
        sum_assignment_costs, space, "min", constraint=compute_overloads, data=data
    )
    return Case(f"assignment {tasks}×{agents}", problem, lambda: cost_scale * compute_optimum())


@rofw.kernel
def compute_linear_cost(data, x):
    total = 0.0
    for i in range(x.size):
        total += data[0][i] * x[i]
    return total


@rofw.kernel
def _compute_residuals(matrix, limits, x):
    excess = -limits
    for i in range(x.size):
        if x[i]:
            for row in range(excess.size):
                excess[row] += matrix[i, row]
    return excess


@rofw.kernel
def evaluate_linear_inequalities(data, x):
    return _compute_residuals(data[1], data[2], x)


@rofw.kernel
def evaluate_linear_equalities(data, x):
    return _compute_residuals(data[3], data[4], x)


def make_linear_case(name, sense, costs, inequalities, equalities=None, space=None):
    """Return a binary linear program. Both kinds of constraints are (matrix, right-hand side)."""
    n, sign = len(costs), 1 if sense == "min" else -1
    (a, b), (c, d) = inequalities, equalities or (np.zeros((0, n)), np.zeros(0))
    constraints = [
        (range(n), row / abs(row).max(), -INF, top / abs(row).max())
        for row, top in zip(a, b, strict=True)
    ]
    constraints += [(range(n), row, total, total) for row, total in zip(c, d, strict=True)]
    constraints += [(range(n), 1, space.k, space.k)] if space else []
    data = tuple(np.array(part, float, order="C") for part in (costs, a.T, b, c.T, d))
    options = {
        "constraint": evaluate_linear_inequalities,
        "equality": evaluate_linear_equalities if equalities else None,
        "data": data,
    }
    problem = rofw.Problem(compute_linear_cost, space or rofw.Bits(n), sense, **options)
    unit = abs(costs).max()
    return Case(
        name, problem, lambda: sign * unit * solve_binary_program(sign * costs / unit, constraints)
    )


def make_binary_assignment_case(tasks, agents, seed):
    costs, loads, capacity, _ = _generate_assignment_data(tasks, agents, seed)
    limits = np.tile(np.eye(agents), tasks) * loads.ravel(), capacity
    once = np.repeat(np.eye(tasks), agents, axis=1), np.ones(tasks)
    return make_linear_case(
        f"assignment {tasks}×{agents} as bits", "min", costs.ravel(), limits, once
    )


def make_knapsack_case(n, constraint_count, seed, units=1.0):
    generator = np.random.default_rng(seed)
    weights = generator.integers(1, 1000, (constraint_count, n))
    values = (weights.mean(0) + 500 * generator.random(n)).round()
    weights = weights * units ** np.arange(constraint_count)[:, None]
    return make_linear_case(
        f"knapsack {n}×{constraint_count}", "max", values, (weights, weights.sum(1) * 0.3)
    )


def make_set_cover_case(element_count, n, seed):
    generator = np.random.default_rng(seed)
    covers = generator.random((element_count, n)) < 0.06
    covers[range(element_count), generator.integers(n, size=element_count)] = True
    return make_linear_case(
        f"cover {element_count}×{n}",
        "min",
        generator.integers(5, 100, n),
        (-1.0 * covers, -np.ones(element_count)),
    )


def make_independent_set_case(n, seed):
    generator = np.random.default_rng(seed)
    edges = np.eye(n)[generator.permuted(np.tile(np.arange(n), (2 * n, 1)), axis=1)[:, :2]].sum(1)
    return make_linear_case(
        f"independent set {n}", "max", generator.integers(1, 100, n), (edges, np.ones(2 * n))
    )


def make_team_case(n, size, seed, as_subset=False):
    """The best team of a size, within a budget in cents, and with few from any one club."""
    generator = np.random.default_rng(seed)
    skill = generator.uniform(1, 9, n)
    pay = 1e7 * (skill + generator.uniform(0, 4, n))
    clubs = np.eye(6)[generator.integers(6, size=n)].T
    limits = np.vstack([pay, clubs]), np.array([0.9 * size * pay.mean(), *[size // 4 + 1] * 6])
    options = (
        {"space": rofw.Subset(n, size)} if as_subset else {"equalities": (np.ones((1, n)), [size])}
    )
    return make_linear_case(f"team {size} of {n}", "max", skill / 1000, limits, **options)


@rofw.kernel
def sum_nearest_distances(data, x):
    nearest = np.full(x.size, 1e6)
    for site in range(x.size):
        if x[site]:
            for customer in range(x.size):
                nearest[customer] = min(nearest[customer], data[0][site, customer])
    return nearest.sum()


@rofw.kernel
def compute_cardinality_error(data, x):
    return abs(x.sum() - data[1])


def make_p_median_case(n, k, seed):
    points = np.random.default_rng(seed).random((n, 2)) * 100
    distances = np.hypot(*(points[:, None] - points).T).round().copy()
    v = np.arange(n * n).reshape(n, n)
    constraints = [(v[:, c], 1, 1, 1) for c in range(n)] + [(v.diagonal(), 1, k, k)]
    constraints += [
        ([v[s, c], v[s, s]], [1, -1], -INF, 0) for s in range(n) for c in range(n) if s != c
    ]
    problem = rofw.Problem(
        sum_nearest_distances,
        rofw.Bits(n),
        "min",
        constraint=compute_cardinality_error,
        data=(distances, k),
    )
    return Case(f"sites {k} of {n}", problem, lambda: solve_binary_program(distances, constraints))


@rofw.kernel
def count_roster_violations(data, x):
    """Return the staffing error of each day, then the constraint violations of each person."""
    _, need, days, max_days = data
    people = x.size // days
    violations, staffed = np.zeros(days + people), np.zeros((days, need.size), np.int64)
    for person in range(people):
        worked = streak = 0
        for day in range(days):
            shift = x[person * days + day]
            staffed[day, shift] += 1
            worked += shift > 0
            streak = streak + 1 if shift else 0
            after_night = day > 0 and x[person * days + day - 1] == need.size - 1
            violations[days + person] += (streak > 4) + (after_night and shift == 1)
        violations[days + person] += max(worked - max_days, 0)
    for day in range(days):
        for shift in range(1, need.size):
            violations[day] += abs(staffed[day, shift] - need[shift])
    return violations


@rofw.kernel
def sum_roster_violations(data, x):
    return count_roster_violations(data, x).sum()


def make_roster_case(people, days, need, seed, summed=False):
    """Shift 0 is a day off. No early shift follows a night, and nobody works five days running."""
    need, max_days = np.array([0, *need]), days * 5 // 7
    dislikes = np.random.default_rng(seed).integers(0, 10, (people, days, need.size)) * 1.0
    v = np.arange(dislikes.size).reshape(dislikes.shape)
    constraints = [
        (v[:, d, s], 1, need[s], need[s]) for d in range(days) for s in range(1, need.size)
    ]
    for person_variables in v:
        constraints += [(day, 1, 1, 1) for day in person_variables] + [
            (person_variables[:, 1:], 1, 0, max_days)
        ]
        constraints += [(person_variables[d : d + 5, 1:], 1, 0, 4) for d in range(days - 4)]
        constraints += [
            ([person_variables[d, -1], person_variables[d + 1, 1]], 1, 0, 1)
            for d in range(days - 1)
        ]
    data = (dislikes.reshape(-1, need.size), need, days, max_days)
    space = rofw.Integers(people * days, need.size)
    constraint = sum_roster_violations if summed else count_roster_violations
    problem = rofw.Problem(sum_assignment_costs, space, "min", constraint=constraint, data=data)
    suffix = ", summed" if summed else ""
    return Case(
        f"roster {people}×{days}{suffix}",
        problem,
        lambda: solve_binary_program(dislikes, constraints),
    )


@rofw.kernel
def count_timetable_violations(data, x):
    _, pairs, slot_capacity = data
    violations = np.full(data[0].shape[1] + 1, -slot_capacity)
    violations[-1] = 0
    for exam in range(x.size):
        violations[x[exam]] += 1
    for pair in range(len(pairs)):
        violations[-1] += x[pairs[pair, 0]] == x[pairs[pair, 1]]
    return violations


def make_timetable_case(exams, slots, seed):
    generator = np.random.default_rng(seed)
    costs, slot_capacity = generator.integers(1, 30, (exams, slots)) * 1.0, exams // slots + 1
    pairs = np.argwhere(np.triu(generator.random((exams, exams)) < 0.12, 1)).copy()
    v = np.arange(costs.size).reshape(costs.shape)
    constraints = [(row, 1, 1, 1) for row in v] + [(column, 1, 0, slot_capacity) for column in v.T]
    constraints += [(v[pair, slot], 1, 0, 1) for pair in pairs for slot in range(slots)]
    space, data = rofw.Integers(exams, slots), (costs, pairs, slot_capacity)
    problem = rofw.Problem(
        sum_assignment_costs, space, "min", constraint=count_timetable_violations, data=data
    )
    return Case(
        f"timetable {exams}×{slots}", problem, lambda: solve_binary_program(costs, constraints)
    )


@rofw.kernel
def sum_truck_costs(data, x):
    used = np.zeros(data[0].size)
    for item in range(x.size):
        used[x[item]] = data[0][x[item]]
    return used.sum()


def make_bin_packing_case(items, trucks, seed):
    generator = np.random.default_rng(seed)
    weights = generator.integers(100, 900, items)
    capacity = generator.integers(15, 40, trucks) * 100.0
    truck_costs = (capacity * generator.uniform(0.8, 1.2, trucks)).round()
    v = np.arange((items + 1) * trucks).reshape(-1, trucks)
    constraints = [(row, 1, 1, 1) for row in v[:-1]]
    constraints += [(v[:, t], [*weights, -capacity[t]], -INF, 0) for t in range(trucks)]
    costs = np.r_[np.zeros(items * trucks), truck_costs]
    data = (truck_costs, np.outer(weights, np.ones(trucks)), capacity)
    problem = rofw.Problem(
        sum_truck_costs,
        rofw.Integers(items, trucks),
        "min",
        constraint=compute_overloads,
        data=data,
    )
    return Case(
        f"packing {items}×{trucks}", problem, lambda: solve_binary_program(costs, constraints)
    )


@rofw.kernel
def sum_weighted_completion_times(data, order):
    clock = total = 0.0
    for job in order:
        clock += data[0][job]
        total += data[1][job] * clock
    return total


@rofw.kernel
def compute_lateness(data, order):
    clock, late = 0.0, np.zeros(order.size)
    for job in order:
        clock += data[0][job]
        late[job] = clock - data[2][job]
    return late


def make_schedule_case(n, seed):
    """Return single-machine scheduling with deadlines, minimizing weighted completion time."""
    generator = np.random.default_rng(seed)
    seconds, weights = generator.integers(1, 50, n) * 3600.0, generator.integers(1, 10, n) * 1.0
    deadlines = seconds.cumsum() + generator.uniform(0, 0.4, n) * seconds.sum()

    @functools.cache
    def compute_remaining_cost(done, clock):
        left = [(j, clock + seconds[j]) for j in range(n) if not done >> j & 1]
        if any(end > deadlines[j] for j, end in left):
            return INF
        return min(
            (weights[j] * end + compute_remaining_cost(done | 1 << j, end) for j, end in left),
            default=0,
        )

    data = seconds, weights, deadlines
    problem = rofw.Problem(
        sum_weighted_completion_times,
        rofw.Permutation(n),
        "min",
        constraint=compute_lateness,
        data=data,
    )
    return Case(f"schedule {n}", problem, lambda: compute_remaining_cost(0, 0.0))


def make_cases() -> list[Case]:
    # Units are exact in binary, or rounding would put a limit that is just met out of reach.
    return mark_held_out([
        make_assignment_case(30, 4, 1), make_assignment_case(100, 8, 2), make_assignment_case(60, 6, 3),
        make_assignment_case(50, 5, 4, cost_scale=1e-6, units=30.0), make_binary_assignment_case(20, 4, 5),
        make_assignment_case(80, 10, 6, cost_scale=1e5, units=1 / 8),
        make_roster_case(10, 7, (3, 3), 7), make_roster_case(12, 14, (3, 2, 2), 8, summed=True),
        make_roster_case(14, 14, (4, 3, 2), 9, summed=True),
        make_roster_case(16, 14, (4, 4, 2), 10), make_knapsack_case(40, 5, 11), make_roster_case(9, 21, (3, 2), 12),
        make_knapsack_case(100, 3, 13, units=1e3), make_set_cover_case(80, 150, 14), make_knapsack_case(60, 4, 15, units=1 / 128),
        make_independent_set_case(100, 16), make_team_case(120, 11, 17), make_set_cover_case(120, 200, 18),
        make_p_median_case(60, 6, 19), make_team_case(200, 20, 20, as_subset=True), make_p_median_case(80, 12, 21),
        make_timetable_case(40, 6, 22), make_bin_packing_case(20, 8, 23), make_timetable_case(60, 8, 24),
        make_schedule_case(15, 25), make_independent_set_case(60, 26), make_schedule_case(17, 27),
        make_binary_assignment_case(12, 3, 28), make_team_case(60, 8, 29), make_bin_packing_case(16, 6, 30),
    ])  # fmt: skip
