"""End-to-end tests of the TUI, driven by key presses."""

import contextlib
import time
from pathlib import Path

import pytest
from textual.widgets import Select, Switch

import rofw
from helpers import get_deterministic_fields, write_text_file
from rofw.frontends.tui.app import RofwApp
from rofw.frontends.tui.fields import ParameterField
from rofw.frontends.tui.forms import EntryForm
from rofw.frontends.tui.monitor import MonitorScreen
from rofw.study.execution.execute import ExecutionOptions
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.plan import make_plan

SMALL_STUDY = {
    "problems": [{"name": "tsp", "n": 30}],
    "algorithms": ["sa", "ga"],
    "seeds": 2,
    "budget": {"evals": 3000},
}
NON_TERMINATING_STUDY = {
    "problems": [{"name": "flipflop", "n": 10**5}],
    "algorithms": ["sa"],
    "budget": {"evals": 1e13},
}


@contextlib.asynccontextmanager
async def open_app(study, should_start=True, size=(80, 24)):
    definition = StudyDefinition.from_source(study)
    app = RofwApp(
        definition, ExecutionOptions(jobs=1), make_plan(definition) if should_start else None
    )
    try:
        async with app.run_test(size=size) as pilot:
            await pilot.pause()
            yield pilot
    finally:
        app.stop_feeds()


async def wait_until(pilot, condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, get_screen_text(pilot)
        await pilot.pause(0.05)


def get_screen_text(pilot):
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


async def wait_for_text(pilot, text):
    await wait_until(pilot, lambda: text in get_screen_text(pilot))


async def wait_for_runs(pilot, run_count):
    await wait_for_text(pilot, f"{run_count} of {run_count} runs")
    return pilot.app.screen


async def test_slow_motion_results_equal_headless_results():
    async with open_app(SMALL_STUDY, should_start=False) as pilot:
        await pilot.press("enter")
        monitor = await wait_for_runs(pilot, 4)
        assert "slow motion" in get_screen_text(pilot)
        await pilot.press("w")
        best = min(result.best for result in monitor.study_state.rows[0].results.values())
        await wait_for_text(pilot, rofw.numeral(best))
    assert sorted(map(get_deterministic_fields, monitor.study_state.get_results())) == sorted(
        map(get_deterministic_fields, rofw.run_study(SMALL_STUDY, store=None))
    )


async def test_views_respond_to_keys_and_resizing():
    async with open_app(SMALL_STUDY) as pilot:
        monitor = await wait_for_runs(pilot, 4)
        for keys, title in (
            ("x", "best against iterations (log)"),
            ("xl", "best against seconds ─"),
            (("y", "down", "down", "enter"), "temperature against"),
            (("L", "y", "up", "enter"), "current (log) against"),
            ("i", "single runs"),
            ("c", "by state"),
        ):
            await pilot.press(*keys)
            await wait_for_text(pilot, title)
        full_range = monitor.plot.x.high - monitor.plot.x.low
        await pilot.press("plus", "right_square_bracket")
        assert monitor.plot.x.high - monitor.plot.x.low < full_range
        await pilot.press("0", "t", "v", "v", "v", "v")
        assert monitor.plot.x.zoom is None and not pilot.app.current_theme.dark
        for size in ((20, 6), (200, 60)):
            await pilot.resize_terminal(*size)
        await wait_for_text(pilot, "to best")
        await pilot.press("question_mark")
        await wait_for_text(pilot, "Stop every run")
        await pilot.press("escape", "ctrl+p", *"report", "enter")
        await wait_until(pilot, Path("report.html").exists)


async def test_pause_resume_and_stop():
    async with open_app({**NON_TERMINATING_STUDY, "seeds": 3}) as pilot:
        await wait_until(pilot, lambda: pilot.app.screen.study_state.rows[0].get_updates())
        row = pilot.app.screen.study_state.rows[0]
        await pilot.press("space")
        await pilot.pause(1)
        count = row.running[0].evaluations
        await pilot.pause(0.6)
        assert row.running[0].evaluations == count and "paused" in get_screen_text(pilot)
        await pilot.press("space")
        await wait_until(pilot, lambda: row.running[0].evaluations > count)
        await pilot.press("s")
        await wait_until(pilot, lambda: 0 in row.results and row.running.get(1))
        await pilot.press("S")
        await wait_for_text(pilot, "stopped")
    assert [(r.status, r.best is not None) for r in rofw.load_study()] == [
        ("interrupted", True)
    ] * 2


async def test_quit_stores_finished_runs_and_stored_study_opens():
    study = {
        **NON_TERMINATING_STUDY,
        "name": "half",
        "algorithms": [{"name": "sa", "budget": {"evals": 9}}, "sa"],
    }
    async with open_app(study) as pilot:
        await wait_for_text(pilot, "1 of 2 runs")
        await pilot.press("ctrl+q")
    assert rofw.load_study()[0].status == "ok"
    rofw.run_study({**SMALL_STUDY, "name": "later"})
    async with open_app(NON_TERMINATING_STUDY, should_start=False) as pilot:
        await pilot.press("o", "enter")
        await wait_for_text(pilot, "30 cities")
        assert "later" in get_screen_text(pilot)
        await pilot.press("n")
        await wait_for_text(pilot, "tsp:n=30")
        assert "flipflop" not in get_screen_text(pilot)


async def test_open_study_shows_runs_stored_later():
    from rofw.study.store.store import Store

    plan = make_plan(StudyDefinition.from_source(SMALL_STUDY))
    results = rofw.run_study(SMALL_STUDY, store=None)
    with Store("rofw.db", create=True) as store:
        study_id = store.register_plan(plan, {})
        async with open_app(SMALL_STUDY, should_start=False) as pilot:
            await pilot.press("o", "enter")
            await wait_for_text(pilot, "0 of 4 runs")
            store.add_results(study_id, zip(plan.tasks, results, strict=True))
            await wait_for_runs(pilot, 4)


async def fill_field(pilot, name, text):
    [field] = (f for f in pilot.app.screen.query(ParameterField) if f.parameter.name == name)
    field.input.focus()
    await pilot.press("ctrl+shift+a", "backspace", *text)
    return field


async def test_rerun_validates_fields_and_adds_configuration():
    async with open_app(SMALL_STUDY) as pilot:
        monitor = await wait_for_runs(pilot, 4)
        await pilot.press("e")
        field = await fill_field(pilot, "t0", "-1")
        await pilot.press("enter")
        assert isinstance(pilot.app.screen, EntryForm) and "above 0" in str(field.note.content)
        await fill_field(pilot, "t0", "5")
        await pilot.press("enter")
        await wait_for_runs(pilot, 6)
        assert [
            row.info.algorithm_label
            for row in monitor.study_state.get_same_problem_rows(monitor.study_state.rows[0])
        ] == [
            "sa",
            "ga",
            "sa t0=5",
        ]
    assert {run.algorithm_label for run in rofw.load_study()} == {"sa", "ga", "sa t0=5"}


async def test_form_shows_applicable_fields_and_calibrated_values():
    async with open_app(SMALL_STUDY) as pilot:
        await wait_for_runs(pilot, 4)
        assert "evals/s" in get_screen_text(pilot) and "gap" not in get_screen_text(pilot)
        await pilot.press("e")
        await wait_for_text(pilot, "(calibrated)")
        fields = {field.parameter.name: field for field in pilot.app.screen.query(ParameterField)}
        assert isinstance(fields["schedule"].input, Select)
        await pilot.press("escape", "n")
        pilot.app.screen.query_one("#problems").focus()
        await pilot.press("enter")
        await wait_until(pilot, lambda: isinstance(pilot.app.screen, EntryForm))
        await pilot.pause()
        fields = {field.parameter.name: field for field in pilot.app.screen.query(ParameterField)}
        assert isinstance(fields["open"].input, Switch)
        assert fields["instance"].display and not fields["file"].display


async def test_problem_form_accepts_user_file():
    source = "import rofw\ndef make(n):\n    return rofw.Problem(sum, rofw.Bits(n), 'max')"
    write_text_file("mine.py", source)
    async with open_app(SMALL_STUDY, should_start=False) as pilot:
        await pilot.press("p")
        await wait_until(pilot, lambda: isinstance(pilot.app.screen, EntryForm))
        await pilot.press("enter", "home", "enter")
        await wait_for_text(pilot, "An instance such as")
        await fill_field(pilot, "file", "mine.py:make:n=9")
        await pilot.press("enter")
        await wait_until(pilot, lambda: not isinstance(pilot.app.screen, EntryForm))
        await pilot.press("ctrl+r")
        monitor = await wait_for_runs(pilot, 8)
    assert sum(run.best == 9 for run in monitor.study_state.get_results()) == 4


@pytest.mark.usefixtures("fresh_host")
async def test_plugin_form_is_generated_and_setup_saves_study():
    source = """
        import rofw

        class First(rofw.ProblemFamily, name="aaa"):
            width: int = rofw.param(low=1, help="How [b]wide.")

            def build(self):
                return rofw.Problem(sum, rofw.Bits(self.width), "max")

        @rofw.hookimpl
        def rofw_problems():
            return [First]
    """
    rofw.load_plugin(write_text_file("mine.py", source))
    async with open_app(SMALL_STUDY, should_start=False) as pilot:
        await pilot.press("p")
        await wait_for_text(pilot, "How [b]wide.")
        await fill_field(pilot, "width", "7")
        await pilot.press("enter")
        await wait_for_text(pilot, "aaa:width=7")
        await pilot.press("ctrl+s", "enter")
        await wait_until(pilot, Path("study.toml").exists)
        await pilot.press("ctrl+s", "enter")
        await wait_for_text(pilot, "exists already")
    assert [r.best for r in rofw.run_study("study.toml", jobs=1) if r.problem == "aaa"] == [7] * 4


async def test_failed_run_shows_traceback_and_stdout_is_suppressed(capfd):
    source = "import rofw\ndef f(x):\n    print('chatter', flush=True)\n    return 1 / 0\n"
    write_text_file("mine.py", source + "problem = rofw.Problem(f, rofw.Bits(3), 'max')")
    async with open_app(
        {"problems": ["mine.py:problem"], "algorithms": [{"name": "rhc", "label": "[/x]"}]}
    ) as pilot:
        await wait_for_text(pilot, "1 failed")
        assert "[/x]" in get_screen_text(pilot)
        await pilot.press("enter")
        await wait_for_text(pilot, "ZeroDivisionError")
        await pilot.press("escape")
        assert isinstance(pilot.app.screen, MonitorScreen)
    assert "chatter" not in "".join(capfd.readouterr())


async def test_200_configurations_sort_and_limit_plotted_curves():
    sweep = {"name": "sa", "decay": 1, "grid": {"t0": [n / 20 for n in range(200, 0, -1)]}}
    async with open_app(
        {"problems": ["flipflop"], "algorithms": [sweep], "budget": {"evals": 500}}
    ) as pilot:
        monitor = await wait_for_runs(pilot, 200)
        await pilot.press("c", "c", "c")
        best = max(result.best for result in monitor.study_state.get_results())
        await wait_until(pilot, lambda: monitor.table.get_row_at(0)[3].plain == f"{best:g}")
        assert (
            len(monitor.plot._curves) == 8
            and monitor.table.selected_row is monitor.study_state.rows[0]
        )


async def test_network_shows_training_curve_and_unclipped_numbers():
    async with open_app({"problems": ["network"], "algorithms": ["rprop"]}) as pilot:
        monitor = await wait_for_runs(pilot, 1)
        assert "test accuracy" in get_screen_text(pilot)
        await pilot.press("y", "down", "down", "enter")
        await wait_for_text(pilot, "faint: training rows")
        [result] = monitor.study_state.get_results()
        metric, best = (float(cell.plain) for cell in monitor.table.get_row_at(0)[3:5])
        assert best == pytest.approx(result.best, rel=0.01)
        assert metric == pytest.approx(result.metrics["test_accuracy"], abs=1e-3)


async def test_arrow_keys_select_front_points():
    study = {"problems": ["dtlz"], "algorithms": ["nsga2", "random"], "budget": {"evals": 300}}
    async with open_app(study, size=(120, 30)) as pilot:
        monitor = await wait_for_runs(pilot, 2)
        [front] = (result.front for result in monitor.study_state.rows[0].results.values())
        await wait_for_text(pilot, front.describe(front.compromise))
        await pilot.press(*["left"] * 50)
        await wait_for_text(pilot, front.describe(0))
        await pilot.press("x")
        await wait_for_text(pilot, "f3 against f1")
