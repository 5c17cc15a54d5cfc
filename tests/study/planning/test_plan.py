from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rofw
from helpers import write_text_file
from rofw.host import get_host
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.notation import format_value, parse_entry, parse_value
from rofw.study.planning.plan import make_plan

STUDY = """
name = "flipflop"
seeds = 3
budget = { evals = 20_000 }

[[problems]]
name = "flipflop"
grid = { n = [10, 25] }

[[problems]]
name = "onemax"

[[algorithms]]
name = "sa"
t_min = 0.001
grid = { t0 = [0.5, 0.9], decay = [0.9, 0.999] }

[[algorithms]]
name = "ga"
label = "GA"
problems = ["onemax"]
budget = { iterations = 200 }
random.draws = 50
random.population = { low = 20, high = 200 }
random.mutation = { low = 0.01, high = 0.5, log = true }

[[observers]]
name = "early-stop"
patience = 500
"""


def make_plan_from_toml(text):
    return make_plan(StudyDefinition.from_source(write_text_file("s.toml", text)))


def test_sweeps_expand_and_tasks_are_ordered_by_seed():
    plan = make_plan_from_toml(STUDY)
    infos = [task.info for task in plan.tasks]
    assert [info.seed for info in infos] == [seed for seed in range(3) for _ in range(3 * 4 + 50)]
    assert len({(info.configuration, info.seed) for info in infos}) == len(infos)
    drawn = [info for info in infos if info.algorithm == "ga"]
    assert {info.problem for info in drawn} == {"onemax"} and drawn[0].budget == {"iterations": 200}
    sizes, rates = ([i.algorithm_params[key] for i in drawn] for key in ("population", "mutation"))
    assert 20 <= min(sizes) < 40 and 180 < max(sizes) <= 200
    assert 0.3 < sum(rate < 0.07 for rate in rates) / len(rates) < 0.7  # half, on a log scale
    assert [t.key for t in make_plan_from_toml(STUDY).tasks] == [t.key for t in plan.tasks]
    assert [t.key for t in make_plan_from_toml("draw_seed = 1" + STUDY).tasks] != [
        t.key for t in plan.tasks
    ]


def test_vary_changes_one_parameter_at_a_time():
    entry = {"name": "ga", "population": 9, "vary": {"population": [4, 5], "mutation": [0.1]}}
    plan = make_plan(StudyDefinition.from_source({"problems": ["onemax"], "algorithms": [entry]}))
    params = [
        (t.info.algorithm_params["population"], t.info.algorithm_params["mutation"])
        for t in plan.tasks
    ]
    assert params == [(9, 0.5), (4, 0.5), (5, 0.5), (9, 0.1)]


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("seeds = 3", "seed = 3", "s.toml: unknown key 'seed'. Did you mean 'seeds'"),
        ("t_min", "tmin", r"s.toml: algorithms\[1\]: sa: unknown parameter 'tmin'.*'t_min'"),
        ("0.999", "7", r"algorithms\[1\]: sa: a geometric decay"),
        ('["onemax"]', '["onemx"]', r"algorithms\[2\]: unknown problem 'onemx'.*'onemax'"),
        ("[10, 25]", "10", r"problems\[1\]: grid: n must be a list"),
        ("t_min = 0.001", "t0 = 1", "t0 is given twice"),
        ("evals =", "evls =", "budget: unknown parameter 'evls'"),
        ("low = 20,", "low = 300,", "random.population: low .300. is above high"),
        ("draws = 50", "draws = 1_000_000_000_000", "the limits are 1,000,000"),
        ("patience = 500", "patience = 0", r"observers\[1\]: early-stop: patience"),
        ("seeds = 3", "seeds = ", r"s.toml: .*line 3"),
    ],
)
def test_error_reports_file_key_and_suggestion(old, new, expected_message):
    with pytest.raises(rofw.InputError, match=expected_message):
        make_plan_from_toml(STUDY.replace(old, new))


def test_study_file_accepts_bom_crlf_and_capitalized_keys():
    saved = "\ufeff# Étude\n\n" + STUDY.replace("seeds", "Seeds").replace(
        "[[problems", "[[Problems"
    )
    Path("w.toml").write_bytes(saved.replace("\n", "\r\n").encode())
    assert [t.key for t in make_plan(StudyDefinition.from_source("w.toml")).tasks] == [
        t.key for t in make_plan_from_toml(STUDY).tasks
    ]


@given(st.data())
def test_fuzzed_study_is_planned_or_raises_input_error(data):
    words = STUDY.replace("draws = 50", "draws = 2").split(" ")
    other = st.sampled_from(["", "-1", "nan", "[]", "{}", '"x"', "true", "1e30", "[[1]]", "[{}]"])
    index = data.draw(st.integers(0, len(words) - 1))
    words[index] = data.draw(other) + ("\n" if "\n" in words[index] else "")
    try:
        assert make_plan_from_toml(
            " ".join(words[: data.draw(st.integers(index + 1, 2 * len(words)))])
        ).tasks
    except rofw.InputError as error:
        assert "s.toml" in str(error)


def test_paths_are_relative_to_study_and_keys_depend_on_file_contents():
    write_text_file("sub/g.col", "p edge 3 1\ne 1 2\n")
    study = write_text_file("sub/s.toml", '[[problems]]\nname = "g.col"\ncolors = 2\n')
    key = make_plan(StudyDefinition.from_source(study)).tasks[0].key
    Path("sub").rename("moved")
    assert make_plan(StudyDefinition.from_source("moved/s.toml")).tasks[0].key == key
    write_text_file("moved/g.col", "p edge 3 1\ne 1 3\n")
    assert make_plan(StudyDefinition.from_source("moved/s.toml")).tasks[0].key != key


def test_set_overrides_values_and_sweeps():
    definition = (
        StudyDefinition.from_source(write_text_file("s.toml", STUDY))
        .override_key("sa.t0", 2)
        .override_key("seeds", 1)
    )
    infos = [t.info for t in make_plan(definition.override_key("problems.flipflop.n", 7)).tasks]
    assert [i.algorithm_params["t0"] for i in infos if i.problem_params["n"] == 7] == [2, 2]
    infos = [
        t.info for t in make_plan(definition.override_key("n", 6).override_key("evals", 99)).tasks
    ]
    assert {(info.problem_params["n"], info.budget["evals"]) for info in infos} == {(6, 99)}
    with pytest.raises(rofw.InputError, match="unknown key to set"):
        definition.override_key("tabu.x", 1)


def test_parse_entry_handles_nested_values_and_windows_paths():
    assert parse_entry(
        r"C:\x.tsp:a=[56,23],b=relu,c=1e7,d=20_000,e=.5,f='x,y',g={h=[sa,true]}"
    ) == {
        **{"name": r"C:\x.tsp", "a": [56, 23], "b": "relu", "c": 1e7, "d": 20_000, "e": 0.5},
        **{"f": "x,y", "g": {"h": ["sa", True]}},
    }


LEAVES = (
    st.integers(-99, 99) | st.floats(allow_nan=False) | st.booleans() | st.text("a1 ,=[]'\"\\.é#")
)


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3)))
def test_formatted_value_round_trips(value):
    assert parse_value(format_value(value)) == value


@pytest.mark.parametrize("name", get_host().catalog["study"])
def test_bundled_studies_are_valid(name):
    assert len(make_plan(StudyDefinition.from_source(name)).tasks) > 10


def test_random_range_uses_parameter_type():
    entry = {"name": "ga", "random": {"draws": 20, "mutation": {"low": 0, "high": 1}}}
    plan = make_plan(StudyDefinition.from_source({"problems": ["onemax"], "algorithms": [entry]}))
    assert len({task.info.algorithm_params["mutation"] for task in plan.tasks}) == 20
