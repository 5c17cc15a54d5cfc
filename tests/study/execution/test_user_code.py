"""Runs use the current version of the user's code, and stale runs are never reused."""

import os
import sys
from pathlib import Path

import pytest

import rofw
from helpers import ROFW, parse_json_lines, run_subprocess, write_text_file

pytestmark = pytest.mark.usefixtures("fresh_host")

IMPORTS = {
    "at the top": "import settings\ndef value(x):\n    return settings.K",
    "from a package": "from lib.deep import K\ndef value(x):\n    return K",
    "in the objective": "def value(x):\n    import settings\n    return settings.K",
    "named like a library's": "import this\ndef value(x):\n    return this.K",
}


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("import_style", IMPORTS)
def test_modules_are_isolated_per_directory_and_reloaded_after_edits(import_style, jobs):
    study = {"problems": ["a/mine.py", "b/mine.py"], "algorithms": ["rhc"], "budget": {"evals": 2}}
    for values in ([1, 2], [3, 4]):
        for directory, value in zip("ab", values, strict=True):
            problem = "\nimport rofw\nproblem = rofw.Problem(value, rofw.Bits(2), 'max')"
            write_text_file(f"{directory}/mine.py", IMPORTS[import_style] + problem)
            write_text_file(f"{directory}/lib/__init__.py", "")
            for name in ("settings", "this", "lib/deep"):
                write_text_file(f"{directory}/{name}.py", f"K = {value}")
        assert [result.best for result in rofw.run_study(study, jobs=jobs)] == values


PLUGIN = """
    import os, pathlib, rofw

    class Mine(rofw.ProblemFamily, name="mine"{declaration}):
        def build(self):
            import helper
            k = helper.K * int(pathlib.Path("k.txt").read_text()) * int(os.environ["K"])
            return rofw.Problem(lambda x: k, rofw.Bits(2), "max")

    @rofw.hookimpl
    def rofw_problems():
        return [Mine]
"""
PLUGIN_STUDY = {
    "plugins": ["p.py"],
    "problems": ["mine"],
    "algorithms": ["rhc"],
    "budget": {"evals": 2},
}


def run_plugin_study(**options):
    [result] = rofw.run_study(PLUGIN_STUDY, **options)
    return result.best, result.reused


@pytest.fixture
def _settings(monkeypatch):
    write_text_file("helper.py", "K = 1")
    write_text_file("k.txt", "1")
    monkeypatch.setenv("K", "1")


@pytest.mark.usefixtures("_settings")
def test_plugin_runs_are_reused_only_with_resume(monkeypatch):
    write_text_file("p.py", PLUGIN.format(declaration=""))
    assert [run_plugin_study(), run_plugin_study(resume=True)] == [(1, False), (1, True)]
    write_text_file("k.txt", "2")
    assert run_plugin_study() == (2, False)
    monkeypatch.setenv("K", "3")
    assert run_plugin_study() == (6, False)
    write_text_file("helper.py", "K = 5")
    assert run_plugin_study(resume=True) == (30, False)


@pytest.mark.usefixtures("_settings")
def test_reproducible_plugin_is_reused_until_source_changes():
    write_text_file("p.py", PLUGIN.format(declaration=", reproducible=True"))
    assert [run_plugin_study(), run_plugin_study()] == [(1, False), (1, True)]
    write_text_file("helper.py", "K = 5")
    assert run_plugin_study() == (5, False)


@pytest.mark.parametrize("resume", [False, True])
def test_edited_algorithm_inside_sequence_is_rerun(resume):
    script = """
        import numpy as np, rofw
        class Constant(rofw.Algorithm):
            def search(self, run):
                yield np.full((1, run.space.n), {})
        both = rofw.get_algorithm("sequence", algorithms=[Constant(), Constant()])
        study = {{"problems": [{{"name": "onemax", "n": 5}}], "algorithms": [both]}}
        print(rofw.run_study(study, resume={})[0].best)
    """
    for bit in (0, 1):
        write_text_file("script.py", script.format(bit, resume))
        assert run_subprocess(sys.executable, "script.py").stdout == f"{5.0 * bit}\n"


def test_subclass_of_built_in_is_not_reproducible():
    class Mine(type(rofw.get_algorithm("rhc"))):
        pass

    study = {"problems": ["onemax"], "algorithms": [Mine()]}
    assert [rofw.run_study(study)[0].reused for _ in range(2)] == [False, False]


def test_kernel_in_rofw_prefixed_module_sees_changed_globals(monkeypatch):
    source = "import numpy, rofw\nw = numpy.ones(2)\nf = rofw.kernel(lambda x: (w * x).sum())"
    monkeypatch.syspath_prepend(write_text_file("rofw_exp.py", source).resolve().parent)
    module = __import__("rofw_exp")
    problem = rofw.Problem(module.f, rofw.Bits(2), "max")
    assert problem.evaluate([1, 1]) == 2
    module.w[0] = 5
    assert problem.evaluate([1, 1]) == 6


def test_plugin_may_implement_hook_twice():
    source = """
        import rofw
        class One(rofw.Algorithm, name="one"): pass
        class Two(rofw.Algorithm, name="two"): pass
        hook_calls = []
        @rofw.hookimpl(specname="rofw_algorithms")
        def first(): return [One]
        @rofw.hookimpl(specname="rofw_algorithms")
        def second(): return [Two]
        @rofw.hookimpl(specname="rofw_run_finished")
        def left(result): hook_calls.append("left")
        @rofw.hookimpl(specname="rofw_run_finished")
        def right(): hook_calls.append("right")
    """
    rofw.load_plugin(write_text_file("twice.py", source))
    rofw.maximize(sum, rofw.Bits(2), "rhc", evals=1)
    module = sys.modules[type(rofw.get_algorithm("one")).__module__]
    assert rofw.get_algorithm("two").name == "two" and sorted(module.hook_calls) == [
        "left",
        "right",
    ]


@pytest.mark.parametrize("command", ["report", "export"])
def test_repeated_option_is_reported(command, cli):
    for name in "ab":
        cli(f"run -p onemax:n=5 -a rhc --set name={name}")
    assert "--study takes one value" in cli(f"{command} --study a --study b").err


def test_unused_jobs_cause_warning(cli):
    with pytest.warns(UserWarning, match="jobs=2 had no effect"):
        rofw.maximize(sum, rofw.Bits(9), "sa", jobs=2, evals=50)
    assert "jobs=2 has no effect" in cli("run -p onemax -a ga --jobs 2").err


def test_worker_error_reports_source_line():
    write_text_file(
        "mine.py", "import rofw\nproblem = rofw.Problem(lambda x: 1 / 0, rofw.Bits(9), 'max')"
    )
    process = run_subprocess(*ROFW, "run", "-p", "mine.py", "-a", "ga", "--seeds", "2", "--json")
    for line in parse_json_lines(process.stdout):
        assert f'"{Path("mine.py").resolve()}", line 2' in line["message"]
        assert "lambda x: 1 / 0" in line["message"]
    with pytest.raises(ZeroDivisionError) as caught:
        rofw.maximize(lambda x: 1 / 0, rofw.Bits(9), "ga", jobs=2)
    assert "test_user_code.py" in caught.value.__notes__[0] and "1 / 0" in caught.value.__notes__[0]


def test_path_on_another_drive_is_saved_as_absolute(monkeypatch):
    from rofw.study.planning import definition, entries

    def raise_drive_error(path, start):
        raise ValueError("path is on mount 'C:', start on mount 'D:'")

    monkeypatch.setattr("os.path.relpath", raise_drive_error)
    study = definition.StudyDefinition.from_source({"problems": [{"name": "tsp", "file": "a.tsp"}]})
    assert entries.make_portable_values(study, Path("/"))["problems"][0]["file"] == str(
        Path("a.tsp").resolve()
    )


def test_workers_limit_veclib_threads():
    problem = rofw.Problem(lambda x: int(os.environ["VECLIB_MAXIMUM_THREADS"]), rofw.Bits(2), "max")
    study = {"problems": [problem], "algorithms": ["rhc"], "seeds": 2, "budget": {"evals": 1}}
    assert [result.best for result in rofw.run_study(study, jobs=2)] == [1, 1]
