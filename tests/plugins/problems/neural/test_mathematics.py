"""Losses, derivatives and one-weight moves, against independent calculations."""

import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import expit, log_softmax
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

import rofw
from rofw.testing import check_problem
from rofw_neural import elementary, trained

RNG = np.random.default_rng(0)
ROW_COUNT = 300  # more than one block of the delta
X = RNG.normal(size=(ROW_COUNT, 3)) * [1, 10, 100] + [0, 5, -50]
COLOURS, SHAPES = RNG.integers(3, size=ROW_COUNT), RNG.integers(2, size=ROW_COUNT)
SIGNAL = X[:, 0] + COLOURS + RNG.normal(size=ROW_COUNT)
TABLE = {
    **{name: X[:, i] for i, name in enumerate("abc")},
    "colour": np.array(["blue", "green", "red"])[COLOURS],
    "shape": np.array(["flat", "round"])[SHAPES],
}
DENSE_INPUTS = np.hstack([(X - X.mean(0)) / X.std(0), np.eye(3)[COLOURS], np.eye(2)[SHAPES]])
TARGETS = {"two": SIGNAL > 1, "three": np.digitize(SIGNAL, [0, 2]), "number": SIGNAL}
OUTPUTS = [*itertools.product(["two", "three"], ["log", "squared"]), ("number", "squared")]
ACTIVATIONS = {
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": expit,
    "tanh": np.tanh,
    "identity": lambda z: z,
}
ARCHITECTURES = [
    ([], "relu"),
    *(([4], a) for a in ACTIVATIONS),
    *(([3, 1, 4], a) for a in ACTIVATIONS),
]
parametrize_networks = pytest.mark.parametrize(
    ("hidden", "activation", "target", "loss"), [(*s, *o) for s in ARCHITECTURES for o in OUTPUTS]
)


def make_problem(target="two", **params):
    return rofw.get_problem("network", data=(TABLE, TARGETS[target]), test=0, **params)


def make_random_weights(problem):
    return np.random.default_rng(1).normal(size=problem.space.n)


def compute_reference_loss(x, hidden, activation, target, loss, l2, dense_inputs=DENSE_INPUTS):
    values, y, penalty = dense_inputs, TARGETS[target], 0.0
    for units in [*hidden, 3 if target == "three" else 1]:
        layer, x = np.split(x, [(values.shape[1] + 1) * units])
        layer = layer.reshape(-1, units)
        sums = values @ layer[:-1] + layer[-1]
        values = ACTIVATIONS[activation](sums)
        penalty += l2 / 2 * (layer[:-1] ** 2).sum()
    if target == "number":
        return penalty + ((sums[:, 0] - (y - y.mean()) / y.std()) ** 2).mean()
    if loss == "squared":
        one_hot = np.eye(3)[y] if target == "three" else y[:, None]
        return penalty + ((expit(sums) - one_hot) ** 2).sum(axis=1).mean()
    sums = sums if target == "three" else np.hstack([np.zeros_like(sums), sums])
    return penalty - log_softmax(sums, axis=1)[np.arange(ROW_COUNT), y.astype(int)].mean()


def test_polynomials_match_the_c_library():
    exp, log1p = rofw.compiled(elementary.exp), rofw.compiled(elementary.log1p)
    for x in [0.0, *-np.geomspace(1e-9, 300, 500)]:
        assert exp(x) == elementary.exp(x) == pytest.approx(math.exp(x), rel=1e-15, abs=0)
        small = math.exp(x)
        assert log1p(small) == pytest.approx(math.log1p(small), rel=1e-15, abs=0)
    assert 0 <= exp(-math.inf) < 1e-100


@parametrize_networks
def test_loss_matches_reference_implementation(hidden, activation, target, loss):
    problem = make_problem(target, hidden=hidden, activation=activation, loss=loss, l2=0.01)
    x = make_random_weights(problem)
    expected = compute_reference_loss(x, hidden, activation, target, loss, 0.01)
    assert problem.evaluate(x) == pytest.approx(expected, rel=1e-12)
    if loss == "squared":
        assert (problem.residuals(x) ** 2).sum() == pytest.approx(expected, rel=1e-12)
    else:
        assert problem.residuals is problem.jacobian is None


@parametrize_networks
def test_deltas_and_derivatives_match_the_loss(hidden, activation, target, loss):
    problem = make_problem(target, hidden=hidden, activation=activation, loss=loss, l2=0.01)
    check_problem(problem, moves=60, tolerance=1e-12)


@pytest.mark.parametrize(
    ("numeric", "categorical", "hidden", "activation"),
    [
        (0, 1, [5], "sigmoid"),
        (8, 8, [8], "relu"),
        (9, 8, [13, 6], "tanh"),
        (3, 17, [30], "relu"),
        (20, 9, [7], "relu"),
        (9, 0, [5], "relu"),
    ],
)
def test_fused_kernels_handle_any_column_count(numeric, categorical, hidden, activation):
    """Columns are taken eight at a time, and units are padded to a multiple of eight."""
    rng = np.random.default_rng(2)
    numbers = rng.normal(size=(numeric, ROW_COUNT))
    codes = rng.integers(3, size=(categorical, ROW_COUNT))
    table = {f"x{i}": c for i, c in enumerate([*numbers, *np.array(["a", "b", "c"])[codes]])}
    dense_inputs = np.column_stack(
        [*((c - c.mean()) / c.std() for c in numbers), *np.eye(3)[codes]]
    )
    settings = {"hidden": hidden, "activation": activation, "loss": "squared", "l2": 0.01}
    problem = rofw.get_problem("network", data=(table, TARGETS["three"]), test=0, **settings)
    x = make_random_weights(problem)
    expected = compute_reference_loss(x, target="three", dense_inputs=dense_inputs, **settings)
    assert problem.evaluate(x) == pytest.approx(expected, rel=1e-12)
    assert 2 * problem.residuals(x) @ problem.jacobian(x) == pytest.approx(problem.gradient(x))
    check_problem(problem, moves=20, tolerance=1e-12)
    result = rofw.optimize(problem, "ga", evals=300, seed=0)
    assert result.best == problem.evaluate(result.solution)


def test_padded_output_units_are_not_classes():
    problem = rofw.get_problem("network", data=(TABLE, np.arange(ROW_COUNT) % 5), hidden=[], test=0)
    x = make_random_weights(problem)
    layer = x.reshape(-1, 5)
    probabilities = np.exp(log_softmax(DENSE_INPUTS @ layer[:-1] + layer[-1], axis=1))
    assert trained(problem, x).predict_proba(TABLE) == pytest.approx(probabilities)


def test_prediction_is_independent_of_other_rows():
    """With no hidden layer, a prediction is the first layer's sums."""
    problem = make_problem("number", hidden=[])
    model = trained(problem, make_random_weights(problem))
    table_slice = {name: column[7:20] for name, column in TABLE.items()}
    assert model.predict(table_slice).tolist() == model.predict(TABLE)[7:20].tolist()


def test_minibatch_mean_equals_full_batch():
    problem = make_problem("three", hidden=[4, 3], l2=0.1)
    x = make_random_weights(problem)
    batches = np.random.default_rng(0).permutation(problem.samples).reshape(3, -1)
    values, gradients = zip(*(problem.minibatch(x, rows) for rows in batches), strict=True)
    assert np.mean(values) == pytest.approx(problem.evaluate(x))
    assert np.mean(gradients, axis=0) == pytest.approx(problem.gradient(x))


def test_no_hidden_layer_is_logistic_regression():
    problem = make_problem(hidden=[], l2=0.01)
    solution = rofw.optimize(problem, "lbfgs", seed=0).solution
    reference = LogisticRegression(C=1 / (0.01 * ROW_COUNT), tol=1e-10).fit(
        DENSE_INPUTS, TARGETS["two"]
    )
    probabilities = trained(problem, solution).predict_proba(TABLE)
    assert probabilities == pytest.approx(reference.predict_proba(DENSE_INPUTS), abs=1e-4)


def test_no_hidden_layer_is_linear_regression():
    problem = make_problem("number", hidden=[])
    solution = rofw.optimize(problem, "lm", seed=0).solution
    fitted = DENSE_INPUTS @ np.linalg.lstsq(DENSE_INPUTS, SIGNAL)[0]
    assert trained(problem, solution).predict(TABLE) == pytest.approx(fitted, abs=1e-5)


def test_summed_deltas_do_not_drift_after_large_losses():
    problem = make_problem("number", hidden=[3, 3])
    delta = problem.deltas["set"]
    change, commit, reset = map(rofw.compiled, (delta.change, delta.commit, delta.reset))
    cache, move, x = delta.state(), rofw.new_move(), make_random_weights(problem)
    reset(cache, x)
    value, rng = problem.evaluate(x), np.random.default_rng(0)
    for scale in np.repeat([1, 10, 100, 1000, 100, 10, 1, 1], 500):
        move["i"], move["value"] = rng.integers(len(x)), scale * rng.normal()
        value += change(cache, x, move)
        commit(cache, x, move)
    assert value == pytest.approx(problem.evaluate(x), rel=1e-10)


def test_overflow_evaluates_to_infinity():
    problem = make_problem("three", hidden=[3, 3], activation="identity")
    assert problem.evaluate(make_random_weights(problem) * 1e200) == math.inf


def test_threads_can_share_a_problem():
    problem = make_problem(hidden=[5])

    def compute_best(job):
        return rofw.optimize(problem, job[0], evals=300, seed=job[1]).best

    jobs = list(itertools.product(["sa", "rprop"], range(3)))
    sequential = list(map(compute_best, jobs))
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
        assert list(pool.map(compute_best, jobs)) == sequential
        assert threadpool_info() == before


def test_objective_is_picklable():
    problem = make_problem()
    x = make_random_weights(problem)
    assert pickle.loads(pickle.dumps(problem.objective))(x) == problem.evaluate(x)


def test_uncompiled_run_equals_compiled_run(monkeypatch):
    def run_annealing():
        problem = make_problem(hidden=[2, 2], activation="tanh", train_size=20)
        result = rofw.optimize(problem, "sa", evals=100, seed=0)
        return result.solution.tolist(), result.trace["current"].tolist()

    compiled = run_annealing()
    monkeypatch.setenv("ROFW_DEBUG", "1")
    assert run_annealing() == compiled


def test_annealing_learns_adult(data):
    file = data / "adult/adult.csv.gz"
    problem = rofw.get_problem("network", data=file, target="income", hidden=[30])
    result = rofw.optimize(problem, "sa", evals=20_000, seed=0)
    assert problem.samples == 24_420
    assert result.metrics["test_f1"] > 0.66
    assert result.metrics["test_baseline"] == pytest.approx(0.759, abs=0.001)
    assert result.trace["current"][-1] == pytest.approx(result.best, rel=1e-4)
