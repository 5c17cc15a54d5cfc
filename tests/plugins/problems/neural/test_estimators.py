"""The scikit-learn estimators, and saved networks."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_classification
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import rofw
import rofw_neural
from rofw_neural import NetworkClassifier, NetworkRegressor

PEOPLE = pd.DataFrame({"age": np.arange(20.0, 50), "job": ["cook", "nurse", None] * 10})
PAID = np.where((PEOPLE["age"] > 35) | (PEOPLE["job"] == "nurse"), "yes", "no")


@parametrize_with_checks([NetworkClassifier(iterations=30), NetworkRegressor(iterations=30)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline_and_algorithms():
    grid = {"networkclassifier__algorithm": ["sa", rofw.get_algorithm("rprop")]}
    pipeline = make_pipeline(PCA(3), NetworkClassifier([4], evals=1500, random_state=0))
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise")
    assert min(search.fit(*load_iris(return_X_y=True)).cv_results_["mean_test_score"]) > 0.85


@pytest.mark.parametrize("estimator_class", [NetworkClassifier, NetworkRegressor])
def test_sparse_input_equals_dense_input(estimator_class):
    def compute_predictions(threshold):
        encoder = make_column_transformer(
            (OneHotEncoder(), ["job"]), remainder="passthrough", sparse_threshold=threshold
        )
        assert sparse.issparse(encoder.fit_transform(PEOPLE)) == bool(threshold)
        pipeline = make_pipeline(encoder, estimator_class(iterations=9, random_state=0))
        return pipeline.fit(PEOPLE, PAID == "yes").predict(PEOPLE).tolist()

    assert compute_predictions(1) == compute_predictions(0)


def test_oversized_sparse_matrix_is_rejected():
    with pytest.raises(rofw.InputError, match="made dense"):
        NetworkClassifier().fit(sparse.eye_array(10**5), np.arange(10**5) % 2)


@pytest.mark.parametrize("group", ["algorithm", "algorithm_params"])
@pytest.mark.parametrize("given", [None, {"restarts": 5}])
@pytest.mark.parametrize("as_object", [False, True])
def test_grid_search_sets_nested_algorithm_parameters(group, given, as_object):
    algorithm = rofw.get_algorithm("rhc", restarts=7) if as_object else "rhc"
    algorithm_params = given and dict(given)
    estimator = NetworkClassifier(algorithm=algorithm, algorithm_params=algorithm_params, evals=50)
    key = f"networkclassifier__{group}__restarts"
    search = GridSearchCV(make_pipeline(estimator), {key: [1, 2]}, cv=2, error_score="raise")
    best = clone(search.fit(PEOPLE, PAID).best_estimator_)
    assert best.get_params()[key] == best[0]._make_algorithm().restarts == search.best_params_[key]
    assert estimator.set_params(**{f"{group}__restarts": 3})._make_algorithm().restarts == 3
    assert algorithm_params == given
    assert not as_object or algorithm.restarts == 7


def test_nested_parameters_apply_to_the_algorithm_that_is_set_with_them():
    annealing = rofw.get_algorithm("sa", t0=2)
    estimator = NetworkRegressor().set_params(algorithm__t0=3, algorithm=annealing)
    assert (estimator.algorithm.t0, annealing.t0) == (3, 2)
    before = estimator.get_params()
    assert estimator.set_params(**before).get_params() == before
    with pytest.raises(ValueError, match="unknown parameter 'tt'"):
        estimator.set_params(algorithm__tt=1)


def test_networks_saved_by_the_first_release_predict_the_same():
    """That release took `$3.50` and `3 kg` for categories, and counted the index as a column."""
    directory = Path(__file__).with_name("saved")
    rows = "41,$3.50,3 kg,cook\n?,$12.00,5 kg,nurse\n25,$3.5,5 kg,pilot\n"
    for header in ("age,fee,load,job\n", ""):
        Path("new.csv").write_text(header + rows)
        probabilities = rofw_neural.load(directory / "classes.json").predict_proba("new.csv")[:, 1]
        assert probabilities == pytest.approx(
            [0.342083257499503, 0.544832958775412, 0.601864869778961]
        )
    array = [[0.5, -1.0], [2.0, 0.25]]
    pd.DataFrame(array).to_csv("new.csv")
    for source in (array, "new.csv"):
        predicted = rofw_neural.load(directory / "regression.json").predict(source)
        assert predicted == pytest.approx([0.46978787661190863, 0.2711139695373027])


@pytest.mark.parametrize("labels", [["NA", "", "?"], [-5, 7, 100], [False, True], ["a", "a."]])
def test_class_labels_round_trip(labels):
    y = np.repeat(labels, 5)
    x = np.repeat(np.eye(len(labels)), 5, axis=0)
    classifier = NetworkClassifier(random_state=0).fit(x, y)
    classifier.save("net.json")
    for predicted in (classifier.predict(x), rofw_neural.load("net.json").predict(x)):
        assert (predicted.tolist(), predicted.dtype) == (y.tolist(), y.dtype)


def test_early_stopping_restores_the_best_weights():
    x, y = make_classification(200, flip_y=0.3, random_state=0)
    stopping = {"early_stopping": True, "validation": 0.3, "patience": 8}
    result = NetworkClassifier([20], l2=0, random_state=0, **stopping).fit(x, y).result_
    curve = result.trace["validation_loss"]
    assert result.stop == "early-stop"
    assert result.metrics["validation_loss"] < curve[np.isfinite(curve)][-2]


def test_a_saved_network_predicts_for_a_file_with_other_columns():
    classifier = NetworkClassifier(random_state=0).fit(PEOPLE, PAID)
    classifier.save("net.json.gz")
    PEOPLE.assign(note="x")[["note", "job", "age"]].to_csv("new.csv", index=False)
    model = rofw_neural.load("net.json.gz")
    assert model.predict("new.csv").tolist() == PAID.tolist()
    assert np.array_equal(model.predict_proba("new.csv"), classifier.predict_proba(PEOPLE))


def test_trained_builds_model_from_problem_and_solution():
    PEOPLE.assign(pay=PEOPLE["age"] * 100.5).to_csv("all.csv", index=False, header=False)
    Path("new.csv").write_text("41,cook\n")
    problem = rofw.get_problem("network", data="all.csv", hidden=[])
    rofw_neural.trained(problem, rofw.optimize(problem, "lbfgs", seed=0).solution).save("net.json")
    assert rofw_neural.load("net.json").predict("new.csv") == pytest.approx([4120.5], rel=1e-4)


@pytest.fixture(scope="module")
def saved_model_path(tmp_path_factory):
    file = tmp_path_factory.mktemp("saved") / "net.json"
    NetworkClassifier([1], iterations=1, random_state=0).fit(PEOPLE, PAID).save(file)
    return file


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2"),
        ({"version": "1"}, "version '1'"),
        ({"target": {"name": "y", "mean": np.nan, "deviation": 1}}, "of 'y' must be finite"),
        ({"target": {"name": "y", "mean": 0}}, "it lacks 'deviation'"),
        ({"format": "other"}, "not a saved network"),
        ({"hidden": [2]}, "need 13 finite weights"),
        ({"hidden": [-1]}, "width"),
        ({"activation": "elu"}, "damaged"),
        ({"target": {"labels": ["yes"]}}, "classes"),
    ],
)
def test_invalid_model_file_is_rejected(saved_model_path, change, message):
    Path("net.json").write_text(json.dumps(json.loads(saved_model_path.read_text()) | change))
    with pytest.raises(rofw.InputError, match=message):
        rofw_neural.load("net.json")


def test_model_file_may_have_extra_keys_and_float_widths(saved_model_path):
    Path("net.json").write_text(
        json.dumps(json.loads(saved_model_path.read_text()) | {"hidden": [1.0], "by": "Ann"})
    )
    edited, original = (
        rofw_neural.load(file).predict_proba(PEOPLE) for file in ("net.json", saved_model_path)
    )
    assert np.array_equal(edited, original)


@given(st.integers(0, 500), st.sampled_from([0, 1, 2, 999]), st.text('"[]{},-.019e', max_size=2))
def test_corrupted_model_file_predicts_or_raises_input_error(
    saved_model_path, offset, deleted_count, patch
):
    text, file = saved_model_path.read_text(), saved_model_path.with_name("damaged.json")
    file.write_text(text[:offset] + patch + text[offset + deleted_count :])
    with contextlib.suppress(rofw.InputError):
        assert len(rofw_neural.load(file).predict(PEOPLE)) == len(PEOPLE)


def test_plugin_import_does_not_load_sklearn_numba_or_pandas():
    code = "import sys, rofw_neural; print(*{'sklearn', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
