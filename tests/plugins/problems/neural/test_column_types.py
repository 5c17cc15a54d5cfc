"""Booleans and dates are numbers, and a column of type category keeps its distinct values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rofw
import rofw_neural
from rofw_neural import NetworkClassifier, NetworkRegressor

DAYS = np.random.default_rng(0).permutation(40)
DATES = pd.Series(pd.Timestamp("2021-03-01") + pd.to_timedelta(DAYS, "D"))


def build_model(data, **params):
    problem = rofw.get_problem("network", data=data, hidden=[], test=0, **params)
    return rofw_neural.trained(problem, np.arange(1.0, problem.space.n + 1))


def test_booleans_are_zeros_and_ones():
    flags = np.random.default_rng(0).random((60, 3)) < 0.5
    for fitted, predicted in ((flags, flags * 1.0), (flags * 1.0, flags)):
        classifier = NetworkClassifier(hidden=[], random_state=0).fit(fitted, flags[:, 0])
        assert classifier.score(predicted, flags[:, 0]) == 1


@pytest.mark.parametrize("column", [DATES, DATES - DATES.min()], ids=["date", "duration"])
@pytest.mark.parametrize("fitted_unit", ["us", "ns"])
def test_time_columns_are_numbers_in_any_unit(column, fitted_unit):
    regressor = NetworkRegressor(hidden=[], l2=0, random_state=0)
    regressor.fit(column.dt.as_unit(fitted_unit).to_frame("time"), DAYS)
    for unit in ("s", "us", "ns"):
        predictions = regressor.predict(column.dt.as_unit(unit).to_frame("time"))
        assert predictions == pytest.approx(DAYS, abs=1e-3)


def test_typed_columns_of_a_frame_and_of_its_files_equal_their_numbers():
    numeric = pd.DataFrame({"day": DAYS * 1.0, "flag": DAYS % 2, "y": DAYS / 7})
    frame = numeric.assign(day=DATES, flag=DAYS % 2 == 1)
    frame.to_csv("t.csv", index=False)
    frame.to_excel("t.xlsx", index=False)
    expected = build_model(numeric).predict(numeric)
    for source in (frame, "t.csv", "t.xlsx"):
        assert build_model(source).predict(frame) == pytest.approx(expected)
    zoned = frame.assign(day=DATES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    assert build_model(frame).predict(zoned) == pytest.approx(expected)


@pytest.mark.parametrize("values", [["1.1", "1.10"], ["Cat", "cat"], [2**60, 2**60 + 1]])
def test_distinct_categorical_values_stay_distinct(values):
    frame, y = pd.DataFrame({"kind": pd.Categorical(values * 10)}), [0, 1] * 10
    assert NetworkClassifier(hidden=[], random_state=0).fit(frame, y).score(frame, y) == 1
    assert len(build_model((np.c_[y], frame["kind"])).classes) == 2


def test_version_numbers_in_a_file_are_distinct_categories():
    Path("t.csv").write_text("version,y\n" + "1.1,a\n1.10,b\n" * 4)
    assert build_model("t.csv", categorical=["version"]).encoding.input_counts == [2]


def test_integer_column_labels_are_names_as_in_a_file():
    frame = pd.DataFrame({2019: DAYS / 3, 2020: DAYS % 7, 2021: DAYS / 9})
    model = build_model(frame)
    assert model.predict(frame[[2020, 2019]]) == pytest.approx(model.predict(frame))


def test_typed_float_is_not_read_with_the_decimal_mark_of_text():
    weights = pd.Series([3.125, 2, 1.375], dtype=object)
    model = build_model(pd.DataFrame({"w": weights, "v": ["1,5", "2", "3"], "y": [0.5, 1, 2]}))
    assert model.encoding.scaled[0].mean == pytest.approx(6.5 / 3)


def test_saved_network_with_boolean_and_date_categories_predicts_the_same():
    labels_by_column = {
        "flag": ["False", "True"],
        "day": ["2021-03-01 00:00:00", "2021-03-02 00:00:00"],
    }
    categories = [{"name": name, "words": labels} for name, labels in labels_by_column.items()]
    encoding = {"names": [*labels_by_column, "y"], "named": True, "target": "y", "scaled": []}
    saved = {
        "format": "rofw network",
        "version": 1,
        "encoding": {**encoding, "categories": categories},
        "target": {"name": "y", "mean": 0, "deviation": 1},
        "hidden": [],
        "activation": "relu",
        "loss": "squared",
        "weights": [1, 2, 10, 20, 0],
    }
    Path("net.json").write_text(json.dumps(saved))
    model, days = rofw_neural.load("net.json"), pd.to_datetime(labels_by_column["day"])
    for flags, unit in (([True, False], "us"), ([1.0, 0.0], "ns")):
        frame = pd.DataFrame({"flag": flags, "day": days.as_unit(unit)})
        assert model.predict(frame).tolist() == [12, 21]
