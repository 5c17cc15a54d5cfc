"""Integer weights equal repeated rows, and a weight of 0 equals a dropped row."""

import functools

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

import rofw
from rofw.testing import check_problem
from rofw_neural import NetworkClassifier, NetworkRegressor, trained
from rofw_neural.splits import StratifiedSplit

RNG = np.random.default_rng(0)
ROW_COUNT = 400  # more than one block of the delta
COUNTS = RNG.integers(4, size=ROW_COUNT)
SIGNAL = RNG.normal(size=ROW_COUNT) + COUNTS
X = pd.DataFrame(
    {
        "a": SIGNAL * 10 + RNG.normal(size=ROW_COUNT),
        "gappy": np.where(RNG.random(ROW_COUNT) < 0.2, np.nan, SIGNAL**2),
        "colour": np.where(COUNTS == 0, "unused", RNG.choice(["red", "blue"], ROW_COUNT)),
    }
)
TARGETS = {
    "two": (SIGNAL > 1.7).astype(int),
    "three": np.where(COUNTS == 0, -1, np.digitize(SIGNAL, [1, 2])),
    "number": SIGNAL,
}
REPEATED = np.repeat(np.arange(ROW_COUNT), COUNTS)
parametrize_output_kinds = pytest.mark.parametrize(
    ("target", "loss"),
    [(t, loss) for t in TARGETS for loss in ("log", "squared") if (t, loss) != ("number", "log")],
)


def make_problem(target, rows=slice(None), **params):
    params = {"test": 0, "hidden": [3, 2], "activation": "tanh", "l2": 0.01} | params
    return rofw.get_problem("network", data=(X.iloc[rows], TARGETS[target][rows]), **params)


def make_random_weights(problem):
    return np.random.default_rng(1).normal(size=problem.space.n)


@parametrize_output_kinds
def test_integer_weights_equal_repeated_rows(target, loss):
    weighted = make_problem(target, loss=loss, sample_weight=COUNTS)
    repeated = make_problem(target, REPEATED, loss=loss)
    x = make_random_weights(repeated)
    assert weighted.evaluate(x) == pytest.approx(repeated.evaluate(x), rel=1e-12)
    assert weighted.gradient(x) == pytest.approx(repeated.gradient(x))
    metrics, expected = weighted.metrics(x), repeated.metrics(x)
    for name in ("train_confusion", "classes"):
        assert metrics.pop(name, None) == expected.pop(name, None)
    assert metrics == pytest.approx(expected)
    if loss == "squared":
        assert (weighted.residuals(x) ** 2).sum() == pytest.approx(repeated.evaluate(x))
        weighted_jacobian, repeated_jacobian = weighted.jacobian(x), repeated.jacobian(x)
        assert weighted_jacobian.T @ weighted_jacobian == pytest.approx(
            repeated_jacobian.T @ repeated_jacobian
        )
    results = [rofw.optimize(p, "rhc", evals=200, seed=0) for p in (weighted, repeated)]
    assert results[0].solution == pytest.approx(results[1].solution)


@parametrize_output_kinds
def test_deltas_and_derivatives_match_the_loss(target, loss):
    problem = make_problem(target, loss=loss, sample_weight=np.abs(SIGNAL))
    check_problem(problem, moves=60, tolerance=1e-12)
    x = make_random_weights(problem)
    steps = 1e-6 * np.eye(len(x))
    pairs = [(problem.evaluate, problem.gradient)]
    if loss == "squared":
        pairs.append((problem.residuals, problem.jacobian))
    for function, derivative in pairs:
        finite_differences = np.array(
            [(function(x + step) - function(x - step)) / 2e-6 for step in steps]
        )
        assert derivative(x) == pytest.approx(finite_differences.T, abs=1e-7)


def test_minibatch_mean_equals_full_batch():
    problem = make_problem("two", sample_weight=np.abs(SIGNAL))
    x = make_random_weights(problem)
    batches = np.random.default_rng(0).permutation(problem.samples).reshape(4, -1)
    values, gradients = zip(*(problem.minibatch(x, rows) for rows in batches), strict=True)
    assert np.mean(values) == pytest.approx(problem.evaluate(x))
    assert np.mean(gradients, axis=0) == pytest.approx(problem.gradient(x))


@pytest.mark.parametrize("target", ["two", "number"])
def test_validation_metrics_match_scikit_learn(target):
    weight, y = np.abs(SIGNAL) / 1000, TARGETS[target]
    problem = make_problem(target, validation=0.3, sample_weight=weight)
    model = trained(problem, make_random_weights(problem))
    metrics = problem.metrics(make_random_weights(problem))
    groups = y.astype(int) * (target == "two")
    rows = StratifiedSplit(0, 0.3, None, 0, None, 0).split_rows(groups)[0]["validation"]
    predicted = model.predict(X.iloc[rows])
    scores = {
        "r2": (reference.r2_score, predicted),
        "rmse": (reference.root_mean_squared_error, predicted),
    }
    if target == "two":
        probabilities = model.predict_proba(X.iloc[rows])
        assert metrics["positive"] == "0"  # the rarer by weight
        f1 = functools.partial(reference.f1_score, pos_label=0)
        scores = {"loss": (reference.log_loss, probabilities), "f1": (f1, predicted)}
    for name, (score, predictions) in scores.items():
        expected = score(y[rows], predictions, sample_weight=weight[rows])
        assert metrics[f"validation_{name}"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("estimator_class", "target"), [(NetworkClassifier, "three"), (NetworkRegressor, "number")]
)
def test_zero_weight_rows_equal_dropped_rows(estimator_class, target):
    y, kept = TARGETS[target], COUNTS > 0
    params = {"early_stopping": True, "iterations": 15, "random_state": 0}
    weighted = estimator_class(**params).fit(X, y, sample_weight=kept)
    dropped = estimator_class(**params).fit(X[kept], y[kept])
    assert weighted.predict(X) == pytest.approx(dropped.predict(X))
    assert weighted.model_.classes == dropped.model_.classes


@pytest.mark.parametrize("weight", [3, [1e-320] * ROW_COUNT, np.full(ROW_COUNT, 1e150)])
def test_loss_is_invariant_to_weight_scale(weight):
    plain, weighted = make_problem("number"), make_problem("number", sample_weight=weight)
    x = make_random_weights(plain)
    assert weighted.evaluate(x) == pytest.approx(plain.evaluate(x))


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        ([1, 2], "one number for each of 400 rows"),
        (np.ones((ROW_COUNT, 2)), "its shape is"),
        (COUNTS - 1, "has -1"),
        (np.where(COUNTS, 1, np.nan), "has nan"),
        (np.zeros(ROW_COUNT), "zero for every row"),
        ("a", "must hold numbers"),
        (np.ones(ROW_COUNT) * 1j, "must hold numbers"),
        (TARGETS["two"], "only one class"),
    ],
)
def test_invalid_weights_raise_input_error(weight, message):
    with pytest.raises(rofw.InputError, match=message):
        make_problem("two", sample_weight=weight)
