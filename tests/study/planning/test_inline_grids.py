"""Lists and ranges as parameter values, and budgets that are formulas in n."""

import itertools

import pytest

import rofw
from helpers import write_text_file
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.notation import parse_entry
from rofw.study.planning.plan import make_plan


def list_run_infos(problem, *algorithms, **values):
    entries = [parse_entry(e) if isinstance(e, str) else e for e in (problem, *algorithms)]
    study = {"problems": entries[:1], "algorithms": entries[1:], **values}
    return [task.info for task in make_plan(StudyDefinition.from_source(study)).tasks]


def test_lists_and_ranges_form_cartesian_product():
    infos = list_run_infos("maxcut:n=[10,20],instance=[1..3,7]", "sa:t0=[0.5,2]", seeds="4..5")
    actual = [
        (i.problem_params["n"], i.problem_params["instance"], i.algorithm_params["t0"], i.seed)
        for i in infos
    ]
    assert sorted(actual) == [*itertools.product([10, 20], [1, 2, 3, 7], [0.5, 2], [4, 5])]


@pytest.mark.parametrize("values", [[4, 5], (4, 5), range(4, 6), "4..5"])
def test_inline_grid_equals_explicit_grid(values):
    explicit = list_run_infos({"name": "onemax", "grid": {"n": [4, 5]}}, "sa")
    for entry in ({"n": values}, {"grid": {"n": values}}):
        infos = list_run_infos({"name": "onemax", **entry}, "sa")
        assert [(i.problem_label, i.design) for i in infos] == [
            (i.problem_label, i.design) for i in explicit
        ]


def test_list_parameter_needs_list_of_lists_for_grid():
    assert len(list_run_infos("bandit:arms=[0.1,0.5]", "ucb")) == 1
    infos = list_run_infos("bandit:arms=[[0.1,0.5],[0.2,0.3]]", "ucb")
    assert [info.problem_params["arms"] for info in infos] == [[0.1, 0.5], [0.2, 0.3]]


def test_only_scalar_arguments_of_user_function_are_swept():
    source = """
        import rofw
        def make(sizes, extra: int, offset=0):
            return rofw.Problem(sum, rofw.Bits(sum(sizes) + extra + offset), "max")
    """
    write_text_file("mine.py", source)
    problem = "mine.py:make:sizes=[1,2],extra=1..2,offset=[0,10]"
    infos = list_run_infos(problem, "rhc", budget={"evals": "n"})
    assert [info.budget["evals"] for info in infos] == [4, 14, 5, 15]


@pytest.mark.parametrize(
    ("params", "expected_message"),
    [
        ("instance=5..1", "instance: the range 5..1 is empty"),
        ("n=[1,", "brackets"),
        ("n=[]", "n: the list of values is empty"),
        ("degree=0.5..2", "needs integer bounds"),
        (f"n=1..{10**30}", "exceeds the limit of 100,000 values"),
        ("n=1..9000,instance=1..9000", "81,000,000 runs"),
        ("n=[5,6],grid={n=[7]}", "n is given twice"),
    ],
)
def test_invalid_grid_is_rejected(params, expected_message):
    with pytest.raises(rofw.InputError, match=expected_message):
        list_run_infos(f"maxcut:{params}", "sa")


@pytest.mark.parametrize(
    ("key", "formula", "expected"),
    [
        ("evals", "100*n", [400, 1600]),
        ("evals", "10*n^2", [160, 2560]),
        ("evals", " 2 * (n + 1) - sqrt(n)", [8, 30]),
        ("evals", "n*log2(n)", [8, 64]),
        ("evals", "n/10", [1, 2]),
        ("iterations", "n**2", [16, 256]),
        ("seconds", "n/8", [0.5, 2]),
    ],
)
def test_budget_formula_is_resolved_per_problem(key, formula, expected):
    infos = list_run_infos("onemax:n=[4,16]", "sa", budget={key: formula})
    assert [info.budget for info in infos] == [{key: value} for value in expected]


def test_entry_budgets_have_same_label_on_every_problem():
    infos = list_run_infos("onemax:n=[4,10]", "sa:budget={evals=10*n}", "sa:budget={evals=n^2}")
    assert [info.algorithm_label for info in infos] == ["sa evals=10*n", "sa evals=n^2"] * 2
    assert [info.budget["evals"] for info in infos] == [40, 16, 100, 100]


@pytest.mark.parametrize(
    "formula", ["100*m", "100n", "", "abs(n)", "n.real", "n^n^n^n", "n/0", "n-n", "n+" * 999 + "n"]
)
def test_invalid_budget_formula_is_rejected(formula):
    with pytest.raises(rofw.InputError, match=r"budget: .*evals"):
        list_run_infos("onemax", "sa", budget={"evals": formula})


@pytest.mark.parametrize(("suite", "function_count"), [("pbo", 25), ("bbob", 24)])
def test_suite_runs_only_given_algorithms(cli, suite, function_count):
    output = cli(f"run {suite} -a sa -a sa:t0=1 --dry-run").out
    assert f"{function_count * 3 * 2 * 15:,} runs" in output
    assert output.count("  sa t0=1:") == function_count * 3
