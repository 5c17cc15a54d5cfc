"""No plugin can break or replace another."""

import re
import sys

import numpy as np
import pytest

import rofw
from helpers import ROFW, ROOT, parse_json_lines, run_subprocess, write_text_file
from rofw.testing import check_algorithm, check_problem

pytestmark = pytest.mark.usefixtures("fresh_host")

VALID_PLUGIN = """
    import rofw

    class Guess(rofw.Algorithm, name="guess", reproducible=True):
        "Random rows."
        rows: int = rofw.param(4, low=1, tune=(1, 9), help="How many.")

        def search(self, run):
            yield run.first_population(self.rows)
            while True:
                yield run.sample(self.rows)

    @rofw.hookimpl
    def rofw_algorithms():
        return [Guess]
"""
BROKEN_PLUGINS = {
    "No module named 'nowhere'": "import nowhere",
    "'sa' is taken": VALID_PLUGIN.replace('"guess"', '"sa"'),
    "extra": VALID_PLUGIN.replace("rofw_algorithms()", "rofw_algorithms(extra)"),
    "rofw_algoritms": VALID_PLUGIN.replace("rofw_algorithms", "rofw_algoritms"),
    "no algorithm class": VALID_PLUGIN.replace("[Guess]", "[Guess, 3]"),
}


def test_single_file_plugin_is_loaded_in_workers(cli):
    write_text_file("mine.py", VALID_PLUGIN)
    line = "run --plugin mine.py -p onemax -a guess --evals 50 --seeds 2 --jobs 2 --json"
    assert [r["evaluations"] for r in parse_json_lines(cli(line).out)] == [50, 50]
    write_text_file(
        "s.toml", 'plugins = ["mine.py"]\n[[problems]]\nname="onemax"\n[[algorithms]]\nname="guess"'
    )
    assert (
        run_subprocess(*ROFW, "run", "s.toml", "--evals", "50").stdout.count("came from the store")
        == 1
    )
    write_text_file("mine.py", VALID_PLUGIN + "\n    # edited")
    assert "from the store" not in run_subprocess(*ROFW, "run", "s.toml", "--evals", "50").stdout


@pytest.mark.parametrize("message", BROKEN_PLUGINS)
def test_broken_plugin_registers_nothing(message, fresh_host):
    before = dict(fresh_host.catalog["algorithm"])
    with pytest.raises(rofw.InputError, match=message):
        rofw.load_plugin(write_text_file("bad.py", BROKEN_PLUGINS[message]))
    assert fresh_host.catalog["algorithm"] == before
    rofw.load_plugin(write_text_file("good.py", VALID_PLUGIN))
    assert rofw.get_algorithm("guess").rows == 4


def test_broken_installed_plugin_only_warns():
    write_text_file(
        "aaa-1.2.dist-info/METADATA", "Metadata-Version: 2.1\nName: aaa\nVersion: 1.2\n"
    )
    write_text_file("aaa-1.2.dist-info/entry_points.txt", "[rofw]\naaa = aaa\n")
    write_text_file("aaa.py", BROKEN_PLUGINS["'sa' is taken"])
    process = run_subprocess(*ROFW, "list", "plugins")
    assert process.returncode == 0 and "plugin aaa is off" in process.stderr
    assert re.search(r"aaa +1.2 +off +ValueError", process.stdout) and re.search(
        "ok .* sa,", process.stdout
    )


def test_event_hooks_receive_run_events():
    source = """
        import rofw
        events = []

        @rofw.hookimpl
        def rofw_run_started():
            events.append("started")

        @rofw.hookimpl
        def rofw_iteration(event):
            events.append(event.evaluations)

        @rofw.hookimpl
        def rofw_run_finished(result):
            events.append(result.stop)
    """
    rofw.load_plugin(write_text_file("listener.py", source))
    rofw.maximize(sum, rofw.Bits(5), "rhc", evals=7)
    [module] = (m for m in sys.modules.values() if m.__name__.endswith(".listener"))
    assert module.events[:1] + module.events[-2:] == ["started", 7, "evals"]


class ContractBreaker(rofw.Algorithm):
    defect: str

    def search(self, run):
        import numpy as np

        yield run.first_population(1)
        while True:
            rows = run.sample(3)
            if self.defect == "outside":
                rows += 9
            elif self.defect == "global":
                np.random.shuffle(rows)
            else:
                np.random.default_rng().shuffle(rows)
            yield rows


@pytest.mark.parametrize(
    ("defect", "message"),
    [("outside", "not a solution"), ("global", "global random"), ("unseeded", "escapes the seed")],
)
def test_check_algorithm_detects_contract_violations(defect, message):
    with pytest.raises(AssertionError, match=message):
        check_algorithm(ContractBreaker(defect=defect))


def test_check_problem_detects_wrong_delta_and_gradient():
    wrong = {"set": rofw.Delta(lambda state, x, move: 1)}
    with pytest.raises(AssertionError, match="the delta is 1"):
        check_problem(rofw.Problem(sum, rofw.Bits(9), "max", deltas=wrong))
    with pytest.raises(AssertionError, match="the gradient"):
        check_problem(rofw.Problem(lambda x: x @ x, rofw.Reals(3), "min", gradient=lambda x: x))


def test_built_in_plugins_use_only_documented_names():
    docs = " ".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    assert [name for name in rofw.__all__ if not re.search(rf"[`.]{name}\b", docs)] == []
    for path in (ROOT / "plugins").rglob("*.py"):
        source = path.read_text()
        assert not re.search(r"^\s*(from|import) rofw\.", source, re.MULTILINE), path
        assert set(re.findall(r"\brofw\.(\w+)", source)) <= set(rofw.__all__), path


def test_a_file_without_a_hook_gets_a_hint(capfd):
    rofw.load_plugin(write_text_file("mine.py", VALID_PLUGIN.partition("@rofw.hookimpl")[0]))
    assert "mark that with @rofw.hookimpl" in capfd.readouterr().err


def test_failing_chart_hook_does_not_affect_other_charts(capfd):
    rofw.load_plugin(
        write_text_file("bad.py", "import rofw\n@rofw.hookimpl\ndef rofw_charts(): 1 / 0")
    )
    study = {"problems": ["trap"], "algorithms": [{"name": "rhc", "restarts": 3}]}
    assert "trap: rhc restarts=3 restarts" in rofw.charts_of(rofw.run_study(study, store=None))
    assert "bad.py gave no figures: ZeroDivisionError" in capfd.readouterr().err


def test_a_delta_gets_the_problems_data():
    delta = rofw.Delta(lambda w, x, move: w[move.i] * (move.j - x[move.i]), exact=True)
    weights = np.arange(9.0)
    check_problem(rofw.Problem(np.dot, rofw.Bits(9), "max", data=weights, deltas={"set": delta}))


def test_union_parameter_is_converted_in_declaration_order():
    class UnionParameters(rofw.Algorithm):
        integer: int | float = rofw.param(0)
        real: float | int = rofw.param(0)

        def search(self, run):
            yield run.sample(1)

    algorithm = UnionParameters(integer=2.0, real=2)
    assert (type(algorithm.integer), type(algorithm.real)) == (int, float)
