"""Loading, splitting and encoding of tables, and the metrics of each split."""

import contextlib
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

import rofw
from rofw_neural import trained
from rofw_neural.splits import StratifiedSplit

HEADER = "age,job,paid"
ROWS = [
    f"{20 + 7 * i % 31},{('cook', 'nurse', '?')[i % 3]},{'no' if i % 4 else 'yes'}"
    for i in range(24)
]


def write_lines(lines, name="people.csv"):
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def make_problem(data, **params):
    return rofw.get_problem("network", data=data, **params)


def make_random_weights(problem):
    return np.random.default_rng(0).normal(size=problem.space.n)


def compute_metrics(problem):
    return problem.metrics(make_random_weights(problem))


def test_every_source_gives_the_same_problem():
    frame = pd.read_csv(write_lines([HEADER, *ROWS]), na_values="?")
    features = frame[["age", "job"]]
    expected = compute_metrics(make_problem("people.csv"))
    for data, params in (
        (write_lines(ROWS, "bare.csv"), {"target": -1}),
        (
            write_lines([row.replace(",", "\t") for row in [HEADER, *ROWS]], "t.tsv"),
            {"target": "PAID"},
        ),
        (frame, {}),
        (frame.astype({"job": "category", "age": "Int64"}), {}),
        (frame[["paid", "age", "job"]], {"target": "paid"}),
        (frame.assign(id=range(24)), {"target": "paid", "ignore": ["id"]}),
        (frame.assign(id=range(24)), {"target": 2, "features": ["age", 1]}),
        (frame.to_numpy().tolist(), {}),
        ((features, frame["paid"]), {}),
        (features.to_numpy(), {"target": frame["paid"].to_numpy()}),
    ):
        assert compute_metrics(make_problem(data, **params)) == expected


@pytest.mark.parametrize(
    ("name", "classes"), [("breast_cancer", 2), ("iris", 3), ("digits", 10), ("diabetes", 0)]
)
def test_bundled_data_sets(name, classes):
    assert len(compute_metrics(make_problem(name)).get("classes", [])) == classes


def test_splits_are_disjoint_stratified_and_nested():
    groups = np.repeat([0, 1, 2], [700, 200, 100])
    parts, _ = StratifiedSplit(0.2, 0.25, None, 0, None, 0).split_rows(groups)
    assert sorted(np.concatenate(list(parts.values()))) == list(range(1000))
    for name, size in (("train", 600), ("validation", 200), ("test", 200)):
        counts = np.bincount(groups[parts[name]])
        assert counts == pytest.approx(np.array([0.7, 0.2, 0.1]) * size, abs=1)
    small, large = (
        StratifiedSplit(0.2, 0.25, None, 0, size, 0).split_rows(groups)[0] for size in (50, 0.5)
    )
    assert (len(small["train"]), len(large["train"])) == (50, 300)
    assert set(small["train"]) < set(large["train"]) < set(parts["train"])
    assert set(small["test"]) == set(parts["test"])
    assert set(StratifiedSplit(0.2, 0, None, 0, None, 1).split_rows(groups)[0]["test"]) != set(
        parts["test"]
    )


def test_folds_partition_non_test_rows():
    groups = np.repeat([0, 1], [75, 25])
    folds = [StratifiedSplit(0.2, 0, 4, fold, None, 0).split_rows(groups)[0] for fold in range(4)]
    validation_rows = np.concatenate([fold["validation"] for fold in folds])
    assert sorted([*validation_rows, *folds[0]["test"]]) == list(range(100))
    for fold in folds:
        assert sorted([*fold["train"], *fold["validation"]]) == sorted(validation_rows)
        assert groups[fold["validation"]].sum() == 5


def test_held_out_rows_do_not_affect_objective():
    frame = pd.read_csv(write_lines([HEADER, *ROWS]))
    parts, _ = StratifiedSplit(0.25, 0.25, None, 0, None, 0).split_rows(
        (frame["paid"] == "yes").to_numpy(int)
    )
    changed = frame.copy()
    changed.loc[[*parts["test"], *parts["validation"]], ["age", "job"]] = [900, "pilot"]
    first, second = (
        compute_metrics(make_problem(table, validation=0.25)) for table in (frame, changed)
    )
    assert first["train_loss"] == second["train_loss"]
    assert first["test_loss"] != second["test_loss"]


def test_missing_value_is_imputed_and_unseen_category_encodes_as_zeros():
    table = {"x": [1.0, 2.0, np.nan, 6.0], "kind": list("abab"), "y": [0.5, 1.5, 3.0, 7.0]}
    problem = make_problem(table, hidden=[], test=0)
    model = trained(problem, [1, 1, 1, 0])
    assert model.predict({"x": [None, 3.0], "kind": ["new", "c"]}) == pytest.approx([3.0, 3.0])


def test_test_file_may_have_trailing_dots_and_reordered_columns():
    plain = make_problem(write_lines(ROWS), test_data="people.csv")
    dotted = write_lines(["|1x3 Cross validator", *(row + "." for row in ROWS)], "people.test")
    assert compute_metrics(make_problem("people.csv", test_data=dotted)) == compute_metrics(plain)
    assert compute_metrics(plain)["test_confusion"] == compute_metrics(plain)["train_confusion"]
    reordered = write_lines(
        [",".join(row.split(",")[::-1]) for row in [HEADER, *ROWS]], "other.csv"
    )
    assert compute_metrics(
        make_problem(write_lines([HEADER, *ROWS]), test_data=reordered)
    ) == compute_metrics(plain)


def test_adult_with_its_own_test_file(data):
    metrics = compute_metrics(
        make_problem(data / "adult/adult.data.gz", test_data=data / "adult/adult.test.gz")
    )
    assert np.sum(metrics["train_confusion"], axis=1).tolist() == [24_720, 7_841]
    assert np.sum(metrics["test_confusion"], axis=1).tolist() == [12_435, 3_846]
    assert (metrics["classes"], metrics["positive"]) == (["<=50K", ">50K"], ">50K")


@pytest.mark.parametrize(
    ("classes", "positive", "averaged_classes"),
    [(2, None, [0]), (2, 1, [1]), (3, None, [0, 1, 2]), (3, "2", [2])],
)
def test_classification_metrics_match_scikit_learn(classes, positive, averaged_classes):
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(200, 4)), np.minimum(rng.integers(5, size=200), classes - 1)
    problem = make_problem((x, y), test_data=(x[:80], y[:80]), positive=positive, hidden=[])
    model, metrics = trained(problem, make_random_weights(problem)), compute_metrics(problem)
    expected, predicted = y[:80], model.predict(x[:80])
    rates = reference.precision_recall_fscore_support(
        expected, predicted, labels=averaged_classes, average="macro", zero_division=0
    )
    assert [metrics[f"test_{n}"] for n in ("precision", "recall", "f1")] == pytest.approx(rates[:3])
    assert metrics["test_accuracy"] == pytest.approx(reference.accuracy_score(expected, predicted))
    assert metrics["test_confusion"] == reference.confusion_matrix(expected, predicted).tolist()
    assert metrics["test_baseline"] == np.mean(expected == classes - 1)
    probabilities = model.predict_proba(x[:80])
    assert metrics["test_loss"] == pytest.approx(reference.log_loss(expected, probabilities))


def test_regression_metrics_match_scikit_learn():
    x, y = np.split(np.random.default_rng(3).normal(50, 9, size=(100, 4)), [3], axis=1)
    problem = make_problem((x, y), test_data=(x[:30], y[:30]))
    expected, predicted = y[:30], trained(problem, make_random_weights(problem)).predict(x[:30])
    metrics = compute_metrics(problem)
    assert metrics["test_r2"] == pytest.approx(reference.r2_score(expected, predicted))
    assert metrics["test_rmse"] == pytest.approx(
        reference.root_mean_squared_error(expected, predicted)
    )
    assert metrics["test_baseline"] == pytest.approx(reference.r2_score(expected, [y.mean()] * 30))


def test_numbers_can_be_declared_categories():
    table = {"zone": [1, 2, 3] * 4, "y": [0, 1] * 6}
    sizes = [make_problem(table, hidden=[], categorical=c).space.n for c in (None, ["zone"])]
    assert sizes == [2, 4]


def test_spellings_of_a_category_are_one_input():
    jobs = ["head nurse", "Head\u00a0nurse", "head nurse.", "Aa", "aa", "aa"]
    model = trained(make_problem({"job": jobs, "y": [0, 1] * 3}, hidden=[], test=0), [1, 2, 3, 0])
    assert len(set(model.predict_proba({"job": jobs})[:3, 1])) == 1
    assert len(set(model.predict_proba({"job": jobs})[:, 1])) == 3


def prepend_column(name, make_cell):
    return [f"{name},{HEADER}", *(f"{make_cell(i)},{row}" for i, row in enumerate(ROWS))]


@pytest.mark.parametrize(
    ("lines", "params", "message"),
    [
        ([HEADER, *ROWS], {"target": "payd"}, "unknown target 'payd'. Did you mean 'paid'"),
        (ROWS, {"target": "paid"}, "There is no header"),
        (ROWS, {"target": 3}, "there are 3 columns"),
        ([HEADER, *ROWS, "30,cook,"], {}, "line 26: the target 'paid' is missing"),
        ([HEADER, *ROWS[1:4]], {}, "only one class, 'no'"),
        ([HEADER, *ROWS, "30,cook,Yes"], {}, "line 26: the class 'Yes' is spelt 'yes'"),
        ([HEADER, *ROWS, "3O,cook,no"], {}, "line 26: column 'age' holds numbers, but '3O'"),
        ([HEADER, *ROWS, "inf,cook,no"], {}, "line 26: inf in column 'age' is too large"),
        (prepend_column("who", "p{}".format), {}, "column 'who' holds unique ids"),
        (prepend_column("who", "p{}".format), {"target": 0}, "the target 'who' holds unique ids"),
        (prepend_column("row", str), {}, "column 'row' holds unique ids"),
        (prepend_column("userId", lambda i: 900 - 7 * i), {}, "column 'userId' holds unique ids"),
        (prepend_column("age", lambda i: i % 5), {}, "2 of the columns in use are named 'age'"),
        ([HEADER, *ROWS], {"features": ["paid"]}, "cannot also be a feature"),
        ([HEADER, *ROWS], {"features": []}, "no feature column"),
        ([HEADER, *ROWS], {"positive": "maybe"}, "unknown positive class"),
        ([HEADER, *ROWS], {"task": "regression"}, "line 2: column 'paid'"),
        ([HEADER, *ROWS], {"train_size": 19}, "18 training rows"),
        ([HEADER, *ROWS], {"train_size": 1e-3}, "only one class"),
        ([HEADER, *ROWS], {"test": 0.99}, "leaves none of 24 rows"),
        ([HEADER, *ROWS], {"folds": 19}, "cannot make 19 folds"),
        ([HEADER, *ROWS], {"folds": 3, "fold": 3}, "under 3"),
        ([HEADER, *ROWS], {"fold": 1}, "fold needs folds"),
        ([HEADER, *ROWS], {"folds": 3, "validation": 0.1}, "not both"),
        ([HEADER, *ROWS], {"test": 0.1, "test_data": "people.csv"}, "not both"),
        ([HEADER, *ROWS], {"test_data": {"age": [1], "paid": ["no"]}}, "unknown column 'job'"),
        ([HEADER, *ROWS], {"test_data": [[1, "cook", "eh"]]}, "row 0: unknown class 'eh'"),
        ([HEADER, *ROWS], {"hidden": [10**5, 10**5]}, "weights are over the limit"),
    ],
)
def test_invalid_table_or_parameter_raises_input_error(lines, params, message):
    with pytest.raises(rofw.InputError, match=re.escape(message)):
        make_problem(write_lines(lines), **params)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("irs", "Did you mean 'iris'"),
        ({"pay": [f"{i}.25 kg" for i in range(40)], "y": [0, 1] * 20}, "not a plain number"),
        (5, "must be a file"),
        ([[1, 2], [3]], "rows of one length"),
        (np.zeros((0, 3)), "is empty"),
        ((np.eye(3), [0, 1]), "has 3 rows, but 'target' has 2"),
        ((np.eye(3), np.eye(3)), "one real number or one string for each row"),
    ],
)
def test_invalid_data_source_raises_input_error(source, message):
    with pytest.raises(rofw.InputError, match=re.escape(message)):
        make_problem(source)


@given(st.integers(0, 330), st.integers(0, 400), st.text(',;"\n\t .-?e019a', max_size=3))
def test_corrupted_table_loads_or_raises_input_error(
    tmp_path_factory, offset, deleted_count, patch
):
    text, file = "\n".join([HEADER, *ROWS]), tmp_path_factory.mktemp("t") / "people.csv"
    file.write_text(
        text[:offset]
        + patch
        + text[offset + (deleted_count if deleted_count > 300 else deleted_count % 3) :]
    )
    with contextlib.suppress(rofw.InputError):
        problem = make_problem(file)
        assert np.isfinite(problem.evaluate(make_random_weights(problem)))
