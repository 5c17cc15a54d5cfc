import itertools
import json
import os
import signal

import numpy as np
import pytest

import rofw

MULTI_OBJECTIVE_ALGORITHMS = ["auto", "nsga2", "sms-emoa", "random", "bo"]
BOX = rofw.Reals(3, -1, 2)


def compute_two_spheres(x):
    return (x * x).sum(), ((x - 1) * (x - 1)).sum()


def compute_linear_constraint(x):
    return 0.5 - x[0]


def find_nondominated(costs):
    """Return the non-dominated rows of `costs` by brute force, independently of moocore."""
    costs = np.asarray(costs)
    is_dominated = (costs[:, None] >= costs).all(axis=2) & (costs[:, None] > costs).any(axis=2)
    return {tuple(row) for row in costs[~is_dominated.any(axis=1)].tolist()}


def to_value_set(front):
    return {tuple(row) for row in front.values.tolist()}


def run_ask_tell(search, function, constraint=None):
    while not search.done:
        asked = search.ask()
        search.tell([*map(function, asked)], constraint and [*map(constraint, asked)])
    return search.result


@pytest.mark.parametrize("name", MULTI_OBJECTIVE_ALGORITHMS)
def test_front_is_nondominated_set_of_feasible_evaluations(name):
    calls = []

    def objective(x):
        calls.append(x.copy())
        return compute_two_spheres(x)

    evals = 41 if name == "bo" else 777
    options = {"objectives": 2, "constraint": compute_linear_constraint, "evals": evals, "seed": 1}
    result = rofw.minimize(objective, BOX, name, **options)
    assert result.evaluations == len(calls) == evals
    assert to_value_set(result.front) == find_nondominated(
        [compute_two_spheres(x) for x in calls if x[0] >= 0.5]
    )
    assert result.front.values.tolist() == [
        list(compute_two_spheres(x)) for x in result.front.solutions
    ]
    assert result.best is None
    assert result.solution is None
    assert result.trace["evaluations"][-1] == evals


@pytest.mark.parametrize("name", MULTI_OBJECTIVE_ALGORITHMS)
@pytest.mark.parametrize("constraint", [None, compute_linear_constraint])
def test_same_seed_gives_same_front_with_every_evaluator(name, constraint):
    shared = {"objectives": 2, "evals": 25 if name == "bo" else 400, "seed": 3}
    plain = rofw.minimize(compute_two_spheres, BOX, name, constraint=constraint, **shared)
    others = [
        rofw.minimize(
            lambda rows: [compute_two_spheres(x) for x in rows],
            BOX,
            name,
            batch=True,
            constraint=constraint and (lambda rows: 0.5 - rows[:, 0]),
            **shared,
        ),
        rofw.minimize(
            rofw.kernel(compute_two_spheres),
            BOX,
            name,
            constraint=constraint and rofw.kernel(constraint),
            **shared,
        ),
        rofw.minimize(
            compute_two_spheres, BOX, name, constraint=constraint, on_error="skip", **shared
        ),
        run_ask_tell(
            rofw.Search(BOX, name, sense="min", **shared), compute_two_spheres, constraint
        ),
    ]
    for other in others:
        assert np.array_equal(other.front.solutions, plain.front.solutions)


@pytest.mark.parametrize("batch", [False, True])
def test_front_is_independent_of_worker_count(batch):
    objective = (
        (lambda rows: [compute_two_spheres(x) for x in rows]) if batch else compute_two_spheres
    )
    options = {"objectives": 2, "evals": 200, "seed": 0, "batch": batch}
    for name in ("nsga2", "sms-emoa", "random"):
        alone, shared = (rofw.minimize(objective, BOX, name, jobs=j, **options) for j in (1, 2))
        assert to_value_set(alone.front) == to_value_set(shared.front)


@pytest.mark.parametrize("name", MULTI_OBJECTIVE_ALGORITHMS)
def test_senses_and_units_do_not_change_the_search(name):
    def compute_rescaled(x):
        first, second = compute_two_spheres(x)
        return first * 2**20, -second

    options = {"evals": 25 if name == "bo" else 500, "seed": 2}
    baseline = rofw.minimize(compute_two_spheres, BOX, name, objectives=2, **options)
    problem = rofw.Problem(compute_rescaled, BOX, ["min", "max"], objectives=["cost", "gain"])
    front = rofw.optimize(problem, name, **options).front
    assert np.array_equal(front.solutions, baseline.front.solutions)
    assert list(front.to_pandas()) == ["cost", "gain", "x0", "x1", "x2"]
    assert front.values[front.extremes["gain"], 1] == front.values[:, 1].max()


@pytest.mark.parametrize("name", ["exhaustive", "nsga2", "sms-emoa"])
@pytest.mark.parametrize("count", [2, 3])
def test_knapsack_front_matches_brute_force(name, count):
    generator = np.random.default_rng(count)
    weights, *values = generator.integers(1, 50, (count + 1, 11))
    given = {"weights": weights, "values": np.array(values), "capacity": 130}
    every = np.array(list(itertools.product((0, 1), repeat=11)))
    expected = find_nondominated(-every[every @ weights <= 130] @ np.transpose(values))
    result = rofw.optimize(rofw.get_problem("knapsack", **given), name, evals=30_000, seed=0)
    assert {tuple(row) for row in (-result.front.values).tolist()} == expected


def test_knapsack_reads_two_objectives_from_csv(tmp_path):
    path = tmp_path / "items.csv"
    path.write_text("Item;Weight;Joy;Use\nbook;2;5;1\nstove;3;1;6\nrope;2;2;3\nTotal;7;8;10\n")
    problem = rofw.get_problem("knapsack", file=path, capacity=4, objectives=["joy", "use"])
    assert to_value_set(rofw.optimize(problem, seed=0).front) == {(7, 4), (1, 6)}
    with pytest.raises(rofw.InputError, match=r"column.*fun"):
        rofw.get_problem("knapsack", file=path, capacity=4, objectives=["fun", "use"])


@pytest.mark.parametrize(
    "space",
    [
        rofw.Bits(30),
        rofw.Integers(12, 5),
        rofw.Permutation(12),
        rofw.Subset(30, 8),
        rofw.Reals(8, -1, 1),
        rofw.Reals(8),
    ],
    ids=repr,
)
@pytest.mark.parametrize("name", ["nsga2", "sms-emoa"])
def test_every_space_beats_random(space, name):
    targets = np.random.default_rng(0).random((2, space.n)) * (space.any_solution().max() + 1)
    problem = rofw.Problem(lambda x: np.abs(x - targets).sum(axis=1), space, ["min", "min"])
    own, random = (rofw.optimize(problem, a, evals=2000, seed=0).front for a in (name, "random"))
    reference = random.values.max(axis=0) + 1
    assert own.hypervolume(reference) > random.hypervolume(reference)
    assert all(
        np.array_equal(problem.evaluate(x), v)
        for x, v in zip(own.solutions[:5], own.values, strict=False)
    )


@pytest.mark.parametrize(
    ("function", "curve"),
    [
        (1, lambda f: 1 - np.sqrt(f)),
        (2, lambda f: 1 - f * f),
        (4, lambda f: 1 - np.sqrt(f)),
        (6, lambda f: 1 - f * f),
    ],
)
def test_zdt_reaches_its_published_front(function, curve):
    problem = rofw.get_problem("zdt", function=function)
    first, second = rofw.optimize(problem, evals=40_000, seed=0).front.values.T
    assert np.median(second - curve(first)) < 0.02
    assert (second >= curve(first) - 1e-12).all()
    assert np.ptp(first) > 0.7
    assert np.allclose(problem.known_front[:, 1], curve(problem.known_front[:, 0]))


@pytest.mark.parametrize(("function", "count"), [(1, 3), (2, 3), (2, 5), (4, 3), (5, 3)])
def test_dtlz_reaches_its_plane_or_sphere(function, count):
    problem = rofw.get_problem("dtlz", function=function, objectives=count)
    values = rofw.optimize(problem, evals=25_000, seed=1).front.values
    sizes = 2 * values.sum(axis=1) if function == 1 else np.linalg.norm(values, axis=1)
    assert sizes.min() >= 1 - 1e-9
    assert np.median(sizes) < 1.05
    assert len(values) <= 1000


def test_large_front_is_subsampled_evenly():
    line = rofw.minimize(
        lambda x: (x[0], -x[0]),
        rofw.Reals(1, 0, 1),
        "random",
        objectives=2,
        evals=9000,
        history=True,
        seed=0,
    )
    positions = line.front.values[:, 0]
    assert len(positions) == 1000
    assert (positions[0], positions[-1]) == (
        line.history.values[:, 0].min(),
        line.history.values[:, 0].max(),
    )
    assert np.diff(positions).max() < 0.003


def test_hypervolume_matches_analytic_value():
    front = rofw.Front({"a": "min", "b": "max"}, np.array([[1.0, 2], [2, 5]]), np.zeros((2, 1)))
    assert front.hypervolume([4, 0]) == pytest.approx(1 * 2 + 2 * 5)
    assert front.hypervolume([0, 0]) == 0


def test_named_multi_objective_run_resumes_from_journal(tmp_path):
    space = {
        "depth": rofw.Int(1, 9),
        "rate": rofw.Real(0.01, 1, log=True),
        "kind": rofw.Choice(["a", "b"]),
    }
    calls = []

    def objective(p):
        calls.append(p)
        if len(calls) == 20:
            os.kill(os.getpid(), signal.SIGINT)
        if p["depth"] == 4:
            raise ValueError("too shallow")
        return 1 / p["depth"] + p["rate"], p["depth"] * (1 + (p["kind"] == "b"))

    options = {
        "objectives": ["error", "size"],
        "seed": 0,
        "on_error": "skip",
        "journal": tmp_path / "j.db",
    }
    with pytest.raises(rofw.Interrupted) as stopped:
        rofw.minimize(objective, space, "nsga2", evals=60, **options)
    assert stopped.value.result.evaluations == 19
    assert len(stopped.value.result.front)
    with pytest.warns(UserWarning, match="failed"):
        result = rofw.minimize(objective, space, "nsga2", evals=60, **options)
    # The interrupted call is repeated, and so are the failures that came last.
    retry_count = len([*itertools.takewhile(lambda p: p["depth"] == 4, calls[18::-1])])
    assert len(calls) == 61 + retry_count
    frame = result.history.to_pandas()
    assert to_value_set(result.front) == find_nondominated(frame[["error", "size"]].dropna())
    assert (frame["status"] == "failed").equals(frame["depth"] == 4)
    retry_count += len([*itertools.takewhile(lambda p: p["depth"] == 4, reversed(calls))])
    with pytest.warns(UserWarning, match="failed"):
        longer = rofw.minimize(objective, space, "nsga2", evals=90, **options)
    assert (longer.evaluations, len(calls)) == (90, 91 + retry_count)
    assert json.loads(json.dumps(longer.to_dict()))["front"]["solutions"] == longer.front.solutions


@pytest.mark.parametrize("wrap", [lambda f: f, rofw.kernel])
def test_failure_keeps_partial_front(wrap):
    def objective(x):
        if x[0] > 1.9:
            raise ValueError("too far")
        return x[0], -x[0]

    with pytest.raises(Exception, match="too far") as failure:
        rofw.minimize(wrap(objective), BOX, "random", objectives=2, evals=5000, seed=0)
    result = failure.value.result
    assert len(result.front) == result.evaluations > 0


@pytest.mark.parametrize("wrap", [lambda f: f, rofw.kernel])
@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (lambda x: (x[0], x[1], x[2]), "must return 2 numbers"),
        (lambda x: x[0], "must return 2 numbers"),
        (lambda x: (x[0], np.nan), "NaN"),
    ],
)
def test_invalid_objective_values_raise(wrap, objective, message):
    with pytest.raises(rofw.ObjectiveError, match=message):
        rofw.minimize(wrap(objective), BOX, objectives=2, evals=500)


def test_infeasible_run_reports_least_violating_solution():
    result = rofw.minimize(
        compute_two_spheres, BOX, objectives=2, constraint=lambda x: 3 - x[0], evals=2000, seed=0
    )
    assert len(result.front) == 0
    assert result.closest[0] > 1.99
    assert "is feasible" in result.message


def test_starts_are_evaluated_first():
    starts = [[0, 0, 0], [1, 1, 1]]
    result = rofw.minimize(
        compute_two_spheres, BOX, "nsga2", objectives=2, start=starts, evals=50, seed=0
    )
    assert {(0, 3), (3, 0)} <= to_value_set(result.front)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "sa"}, "one objective.*auto, bo, nsga2, random, sequence, sms-emoa"),
        ({"target": 1}, "target needs one objective"),
        ({"optimum": 0}, "optimum applies to one objective"),
        ({"objectives": ["a", "a"]}, "a name of its own"),
        ({"objectives": 31}, "number of objectives"),
    ],
)
def test_unsupported_multi_objective_options_are_rejected(options, message):
    with pytest.raises(rofw.InputError, match=message):
        rofw.minimize(compute_two_spheres, BOX, **{"objectives": 2, **options})


@pytest.mark.parametrize("algorithm", ["nsga2", "sms-emoa"])
@pytest.mark.parametrize("fails", [False, True])
def test_front_satisfies_equality_constraint(algorithm, fails):
    """On the unit sphere, the front of two coordinates is a quarter of a circle."""

    def get_first_two_coordinates(x):
        return (1 / 0 if fails and x[2] > 0.5 else x[0]), x[1]

    options = {"equality": lambda x: 1e3 * (x @ x - 1), "on_error": "skip" if fails else "raise"}
    space = rofw.Reals(3, -2, 2)
    result = rofw.minimize(
        get_first_two_coordinates, space, algorithm, objectives=2, evals=6000, seed=0, **options
    )
    assert np.allclose((result.front.solutions**2).sum(axis=1), 1, atol=1e-9, rtol=0)
    assert result.front.hypervolume([0, 0]) == pytest.approx(np.pi / 4, rel=0.02)


def test_an_empty_front_has_no_compromise():
    result = rofw.minimize(compute_two_spheres, BOX, objectives=2, evals=20, constraint=lambda x: 1)
    with pytest.raises(rofw.InputError, match="front is empty"):
        result.front.describe(result.front.compromise)
