"""Real-world file formats give the same network as a clean table, in training and prediction."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rofw
from rofw_neural import trained

N = np.arange(24)
PEOPLE = pd.DataFrame(
    {
        "age": 20 + 7 * N % 31,
        "job": np.array(["cook", "head nurse", "pilot"])[N % 3],
        "load": N * 5 % 11 - 3.5,
        "pay": 900.25 + N * 37 % 400,
    }
)
HEADER, *ROWS = PEOPLE.to_csv(index=False).splitlines()
ARRAY = np.random.default_rng(0).normal(size=(24, 4)).round(3)


def write_lines(lines, name="t.csv"):
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return name


def save_frame(frame, name="t.csv", **options):
    (frame.to_excel if name.endswith(".xlsx") else frame.to_csv)(name, **options)
    return name


def make_problem(data, **params):
    return rofw.get_problem("network", data=data, hidden=[2], activation="tanh", **params)


def make_random_weights(problem):
    return np.random.default_rng(0).normal(size=problem.space.n)


def compute_metrics(data, **params):
    problem = make_problem(data, **params)
    return problem.metrics(make_random_weights(problem))


def make_model(data, **params):
    problem = make_problem(data, **params)
    return trained(problem, make_random_weights(problem))


def make_formatting_writer(**formats):
    """Return a writer that formats each named column with its function in `formats`."""
    return lambda f: save_frame(
        f.assign(
            **{
                name: f[name].map(format_value)
                for name, format_value in formats.items()
                if name in f
            }
        ),
        index=False,
    )


def make_header_writer(*header_rows):
    """Return a writer that puts `header_rows`, truncated to the frame's width, above the data."""

    def write_frame(frame):
        top = [",".join(header_row.split(",")[: frame.shape[1]]) for header_row in header_rows]
        return write_lines([*top, *frame.to_csv(index=False, header=False).splitlines()])

    return write_frame


def write_r_table(frame, labels=None):
    """Write `frame` as R's `write.table` does by default."""
    frame = frame.set_axis([str(i + 1) if labels is None else labels(i) for i in N[: len(frame)]])
    return save_frame(frame, "t.txt", sep=" ", quoting=2, index_label=False)


def write_with_totals(frame):
    totals = {**frame.sum(numeric_only=True), "job": "Total"}
    return save_frame(pd.concat([frame, pd.DataFrame([totals])]), index=False)


def write_with_savetxt(frame, **options):
    np.savetxt("t.txt", frame, **options)
    return "t.txt"


WRITERS = {
    "plain": lambda f: save_frame(f, index=False),
    "no header": lambda f: save_frame(f, index=False, header=False),
    "dollars": make_formatting_writer(pay="${:,.2f}".format, load="${:.2f}".format),
    "thousands": make_formatting_writer(pay="{:,.2f}".format),
    "percent": make_formatting_writer(load=lambda v: f"{100 * v:g}%"),
    "minus": make_formatting_writer(load=lambda v: str(v).replace("-", "−")),
    "index": save_frame,
    "shuffled index": lambda f: save_frame(f.set_axis(N[: len(f)] * 5 % 7)),
    "index saved twice": lambda f: save_frame(pd.read_csv(save_frame(f))),
    "R": write_r_table,
    "R with row names": lambda f: write_r_table(f, "Ann {}".format),
    "empty column": lambda f: save_frame(
        f.reindex(columns=["age", "x", *f.columns[1:]]), index=False
    ),
    "empty last column": lambda f: save_frame(f.assign(notes=None), index=False),
    "last column of NA": lambda f: save_frame(f.assign(notes=None), index=False, na_rep="NA"),
    "units": make_header_writer(HEADER, "years,,kg,USD"),
    "two header rows": make_header_writer("Person,,Work,", HEADER),
    "xlsx": lambda f: save_frame(f, "t.xlsx", index=False),
    "xlsx with index": lambda f: save_frame(f, "t.xlsx"),
    "xz": lambda f: save_frame(f, "t.csv.xz", index=False),
    "bz2": lambda f: save_frame(f, "t.csv.bz2", index=False),
    "totals": write_with_totals,
}
ARRAY_WRITERS = {
    "numbered": lambda f: save_frame(f, index=False),
    "numbered with index": save_frame,
    "numbered in xlsx": lambda f: save_frame(f, "t.xlsx", index=False),
    "savetxt": write_with_savetxt,
    "savetxt with header": lambda f: write_with_savetxt(f, header=" ".join("abcy"[: f.shape[1]])),
    "savetxt with commas": lambda f: write_with_savetxt(
        f, header=",".join("abcy"[: f.shape[1]]), delimiter=","
    ),
}
CASES = {
    **{name: (PEOPLE, writer) for name, writer in WRITERS.items()},
    **{name: (pd.DataFrame(ARRAY), writer) for name, writer in ARRAY_WRITERS.items()},
}
parametrize_file_formats = pytest.mark.parametrize(("frame", "writer"), CASES.values(), ids=CASES)


@parametrize_file_formats
def test_training_file_matches_frame(frame, writer):
    assert compute_metrics(writer(frame)) == pytest.approx(compute_metrics(frame))


@parametrize_file_formats
@pytest.mark.parametrize("named", [True, False])
def test_test_file_matches_frame(frame, writer, named):
    data = frame if named else frame.to_numpy()
    expected = compute_metrics(data, test_data=frame[:9])
    assert compute_metrics(data, test_data=writer(frame[:9])) == pytest.approx(expected)


@parametrize_file_formats
@pytest.mark.parametrize("rows", [1, 2, 9])
@pytest.mark.parametrize("width", [3, 4])
def test_predictions_for_file_match_frame(frame, writer, rows, width):
    if rows == 1 and writer is write_with_totals:
        pytest.skip("one row has no total")
    model, new = make_model(frame), frame.iloc[:rows, :width]
    assert model.predict(writer(new)) == pytest.approx(model.predict(new))


@parametrize_file_formats
def test_model_trained_on_any_format_predicts_for_any_source(frame, writer):
    model, expected = make_model(writer(frame)), make_model(frame).predict(frame)
    assert model.predict(writer(frame)) == pytest.approx(expected)
    for new in (frame, frame.iloc[:, :3]):
        assert model.predict(new.to_numpy()) == pytest.approx(expected)
        assert model.predict(save_frame(new, index=False, header=False)) == pytest.approx(expected)
        assert model.predict(save_frame(new, index=False)) == pytest.approx(expected)


def test_a_comment_names_the_columns():
    model = make_model(write_with_savetxt(ARRAY, header="a b c y"), target="a")
    swapped = write_with_savetxt(ARRAY[:1, ::-1], header="y c b a")
    assert model.predict(swapped) == pytest.approx(model.predict(ARRAY[:1]))


def test_numbered_header_is_matched_by_position():
    model = make_model(save_frame(pd.DataFrame(ARRAY), index=False), target=0)
    features = save_frame(pd.DataFrame(ARRAY[:, 1:]), index=False)
    assert model.predict(features) == pytest.approx(model.predict(ARRAY))


@pytest.mark.parametrize("ignore", [[""], [0]])
def test_row_labels_may_be_ignored_or_used(ignore):
    file = save_frame(PEOPLE)
    assert compute_metrics(file, ignore=ignore) == compute_metrics(PEOPLE)
    assert make_model(file, features=[*ignore, "age"]).encoding.features == ["", "age"]


def test_an_unnamed_first_column_of_measurements_is_a_feature():
    frame = PEOPLE[["load", "age", "pay"]]
    assert compute_metrics(
        save_frame(frame.rename(columns={"load": ""}), index=False)
    ) == compute_metrics(frame)


def test_first_row_of_missing_values_or_unseen_categories_is_data():
    model = make_model(PEOPLE)
    for rows in (["?,diver,?"], ["?,diver,?", "?,cook,?"], ["?,cook,?", "30,cook,2.5"]):
        assert model.predict(write_lines(rows)) == pytest.approx(
            model.predict([r.split(",") for r in rows])
        )


def test_header_with_unknown_names_is_rejected():
    with pytest.raises(rofw.InputError, match="unknown column 'age'"):
        make_model(PEOPLE).predict(write_lines(["a,b,c,d", *ROWS]))


def test_auto_mpg_file_format_is_parsed():
    cars = pd.DataFrame(
        {"mpg": 15.5 + N % 9, "power": 90.0 + N * 7 % 50, "origin": N % 3 + 1}
    ).assign(name=np.array(["ford pinto", "datsun 510", "saab 99e", "audi 100 ls"])[N % 4])
    cars.loc[5, "power"] = np.nan
    lines = [f'{a:<7}{b:<11}{c}\t"{d}"'.replace("nan", "?  ") for a, b, c, d in cars.to_numpy()]
    assert compute_metrics(write_lines(lines, "cars.data"), target=0) == compute_metrics(
        cars, target="mpg"
    )
    model = make_model("cars.data", target=0)
    for rows in (slice(1), slice(None)):
        assert model.predict(write_lines(lines[rows])) == pytest.approx(
            model.predict(cars[rows].to_numpy())
        )


def test_numeric_class_labels_accept_unicode_minus():
    frame = PEOPLE.assign(pay=np.where(N % 2, -1, 1))
    file = make_formatting_writer(pay=lambda v: str(v).replace("-", "−"))(frame)
    assert compute_metrics(file, test_data=file) == compute_metrics(frame, test_data=frame)


def write_with_load_cells(cells):
    return save_frame(PEOPLE.assign(load=np.resize(cells, 24)), index=False)


@pytest.mark.parametrize(
    ("cells", "line"),
    [
        (["3 kg", "5 kg"], 2),
        (["3kg", "500 g", "none"], 2),
        (["3", "4", "5 kg"], 4),
        ([f"{n}.5 km/h" for n in N], 2),
        (["20 °C", "−4 °C"], 2),
        (["80 m²", "95 m2", "1,200 sq ft"], 2),
        (["USD 3.50", "USD 4"], 2),
        (["5'11\"", "6'"], 2),
        (["3", "~4"], 3),
        (["３．５", "４．５"], 2),
        (["$3.50", "$4/h"], 3),
        (["1", "2", "#DIV/0!"], 4),
        (["1", "#VALUE!", "#REF!", "2", "Err:502"], 3),
        (["1", "2", "-"], 4),
        (["1.5", "2.5", "unknown"], 4),
        ([*map(str, range(11)), "unknown"], 13),
    ],
)
def test_malformed_numeric_column_is_rejected(cells, line):
    file = write_with_load_cells(cells)
    message = re.escape(f"t.csv, line {line}: column 'load' holds numbers, but")
    for read in (
        lambda: make_problem(file),
        lambda: make_problem(file, target="load"),
        lambda: make_problem(PEOPLE, test_data=file),
        lambda: make_model(PEOPLE).predict(file),
    ):
        with pytest.raises(rofw.InputError, match=message):
            read()
    assert len(make_model(file, categorical=["load"]).encoding.categories) == 2


def test_spreadsheet_error_cell_is_reported():
    file = save_frame(PEOPLE.assign(load=np.resize([1, 2, "#DIV/0!"], 24)), "t.xlsx", index=False)
    with pytest.raises(rofw.InputError, match=r"line 4: .*'#DIV/0!'"):
        make_problem(file)


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd", "3rd"],
        ["2", "3", "4", "5more"],
        ["0", "1", "2", "3+"],
        ["10-19", "20-29"],
        ["<=50K", ">50K"],
        ["4wd", "fwd", "rwd"],
        ["A11", "A12"],
        ["5 Jan 2020", "6 Jan 2020"],
        ["0", "a", "b"],
    ],
)
def test_categories_may_hold_digits(cells):
    assert make_model(write_with_load_cells(cells)).encoding.categories[1].words == sorted(cells)
