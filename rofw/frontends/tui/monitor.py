"""The monitor screen: the curves, best solution and results table of a live or stored study."""

import functools
import math
import time
from typing import TYPE_CHECKING, ClassVar

import attrs
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer, Label, ProgressBar

from rofw.analysis.effects import estimate_effects
from rofw.analysis.reports.solutions import make_picture, rebuild_problem
from rofw.engine.protocol.budget import Budget
from rofw.engine.results.front import Front
from rofw.engine.run_job import format_error
from rofw.frontends.tui import rerun
from rofw.frontends.tui.axes import Axis, get_next_choice
from rofw.frontends.tui.columns import LABEL_COLUMNS
from rofw.frontends.tui.dialogs import ChoiceDialog, MessageDialog, make_details_dialog
from rofw.frontends.tui.feeds import Feed, LiveFeed, Notification
from rofw.frontends.tui.forms import EntryForm
from rofw.frontends.tui.parameter_probe import ParameterProbe
from rofw.frontends.tui.picture import NamedSolution, PictureView
from rofw.frontends.tui.plot import Curve, Plot
from rofw.frontends.tui.replay import Replay
from rofw.frontends.tui.study_state import ConfigurationRow, StudyState
from rofw.frontends.tui.table import ResultsTable
from rofw.model.problems.pictures import Picture
from rofw.model.problems.problem import Problem
from rofw.study.execution.execute import ExecutionOptions
from rofw.utils.containers import Solution
from rofw.utils.errors import InputError
from rofw.utils.formatting import duration, numeral, printable

if TYPE_CHECKING:
    from rofw.engine.results.result import Result
    from rofw.study.planning.plan import Plan

_FRAME_SECONDS = 0.25
_MAX_CURVES = 8
_FRONT_STEP_COUNT = 50


def _make_binding(keys: str, action: str, label: str, tooltip: str, show: bool = False) -> Binding:
    return Binding(keys, action, label, tooltip=tooltip, show=show, id=f"monitor.{action}")


class MonitorScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        _make_binding("space", "pause", "Pause", "Pause or resume the runs", show=True),
        _make_binding("x", "next_x", "X axis", "Evaluations, iterations or seconds", show=True),
        _make_binding(
            "y", "choose_y", "Y axis", "Choose best, current, gap or any reading", show=True
        ),
        _make_binding(
            "e", "rerun", "Edit", "Rerun the selected algorithm with other parameters", True
        ),
        _make_binding("w", "slow", "Slow", "Replay in slow motion, or skip to the end", show=True),
        _make_binding("r", "report", "Report", "Write a report of the finished runs", show=True),
        Binding(
            "left,comma",
            "step_front(-1)",
            "Back",
            False,
            priority=True,
            tooltip="Select the previous point of the Pareto front",
            id="monitor.back",
        ),
        Binding(
            "right,full_stop",
            "step_front(1)",
            "Next point",
            key_display="←→",
            priority=True,
            tooltip="Select the next point of the Pareto front",
            id="monitor.step_front",
        ),
        _make_binding("s", "stop", "Stop run", "Stop the selected row's run"),
        _make_binding("S", "stop_all", "Stop all", "Stop every run, and keep what has finished"),
        _make_binding("l", "log('x')", "Log x", "A logarithmic x axis"),
        _make_binding("L", "log('y')", "Log y", "A logarithmic y axis"),
        _make_binding("i", "single_runs", "Single runs", "Each run's own curve, or their median"),
        _make_binding(
            "plus,equals_sign",
            "zoom(1.6)",
            "Zoom in",
            "Zoom in; the wheel zooms, and dragging pans",
        ),
        _make_binding("minus", "zoom(0.625)", "Zoom out", "Zoom out"),
        _make_binding("left_square_bracket", "pan(-0.2)", "Pan left", "Pan left"),
        _make_binding("right_square_bracket", "pan(0.2)", "Pan right", "Pan right"),
        _make_binding("0", "fit", "Fit", "Show the whole curves"),
        _make_binding("c", "sort", "Sort", "Sort by the next column; or click a header"),
        _make_binding("v", "view", "View", "Maximize the plot, the solution or the table"),
        _make_binding("d", "details", "Details", "The selected row's parameters, or its traceback"),
    ]

    def __init__(self, feed: Feed, options: ExecutionOptions, slow_motion: bool = False) -> None:
        super().__init__()
        self.feeds, self.study_state, self.replay = [feed], StudyState(), Replay(slow_motion)
        self.plot, self.picture, self.table = Plot(), PictureView(), ResultsTable()
        self._options = options
        self._drawn_version: object = None
        self._front: Front | None = None
        self._front_position: float | None = None  # the selected point, as a fraction of `_front`
        self._rebuilt_problems: dict[str, Problem | None] = {}
        self._start_time, self._earlier_run_count = time.monotonic(), 0

    def compose(self) -> ComposeResult:
        with Horizontal(id="status"):
            yield Label(Content(printable(self.feeds[0].name)), id="name")
            yield ProgressBar(show_eta=False, show_percentage=False)
            yield Label(id="state")
        with Horizontal(id="views"):
            yield self.plot
            yield self.picture
        yield self.table
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.feeds[0].start_thread()
        self.table.focus()
        self.set_interval(_FRAME_SECONDS, self.update_widgets)
        self.update_widgets()

    def on_unmount(self) -> None:
        self.action_stop_all()

    @property
    def is_paused(self) -> bool:
        return self.feeds[-1].control.paused

    def update_widgets(self) -> None:
        """Apply the queued updates of all feeds, and redraw the widgets that changed."""
        for feed in self.feeds:
            feed.drain_messages(self.study_state, self._show_notification)
        self.study_state.refit_hypervolume_boxes()
        rows = self.study_state.rows
        # Delay the replay until each plotted row of the first problem has reported.
        is_ready = rows and all(
            row.get_updates() or row.is_closed
            for row in self.study_state.get_same_problem_rows(rows[0])[:_MAX_CURVES]
        )
        self.replay.advance_clock(bool(is_ready) and not self.is_paused)
        get_max_evaluations = functools.cache(self._get_max_evaluations)

        def get_evaluation_limit(row: ConfigurationRow) -> float:
            return self.replay.compute_evaluation_limit(
                get_max_evaluations(row.info.problem_label) if self.replay.is_active else 0
            )

        if len(rows) != self.table.row_count:
            self.refresh_bindings()
        self.table.show_rows(rows, get_evaluation_limit)
        self._show_status()
        if selected := self.table.selected_row:
            self._show_views(selected, get_evaluation_limit(selected))

    def _get_max_evaluations(self, problem_label: str) -> int:
        problem_rows = (
            row for row in self.study_state.rows if row.info.problem_label == problem_label
        )
        return max(
            (update.evaluations for row in problem_rows for update in row.get_updates()), default=1
        )

    def _show_notification(self, notification: Notification) -> None:
        if notification.is_error:
            self.app.push_screen(MessageDialog("The study stopped", notification.text))
        else:
            self.notify(printable(notification.text), markup=False, timeout=4)

    def _show_status(self) -> None:
        """Update the progress bar and the status text, which includes the estimated time left."""
        rows = self.study_state.rows
        total, done = sum(len(row.seeds) for row in rows), sum(len(row.results) for row in rows)
        progress, status_parts = sum(row.progress for row in rows), [f"{done:,} of {total:,} runs"]
        if self.is_paused:
            self._start_time += _FRAME_SECONDS
            status_parts.append("paused")
        elif progress < total and isinstance(self.feeds[-1], LiveFeed):
            executed_runs = (
                progress
                - self._earlier_run_count
                - sum(r.reused for r in self.feeds[-1].get_results())
            )
            remaining_seconds = (
                (time.monotonic() - self._start_time) * (total - progress) / executed_runs
                if executed_runs > 0
                else None
            )
            status_parts.append(
                "starting"
                if remaining_seconds is None
                else f"{duration(max(1, round(remaining_seconds)))} left"
            )
        if failed := sum(r.status == "failed" for r in self.study_state.get_results()):
            status_parts.append(f"{failed:,} failed: press d")
        events = [event for row in rows for event in row.running.values() if event]
        if total == 1 and events and events[0].activity:
            # More informative than the run count.
            status_parts = [
                *events[0].activity,
                *status_parts[1:],
            ]
        if self.replay.is_active:
            status_parts.append("slow motion")
        label, text = self.query_one("#state", Label), " · ".join(status_parts)
        if str(label.content) != text:
            label.update(text, layout=False)
        self.query_one(ProgressBar).update(total=max(total, 1), progress=progress)

    def _show_views(self, selected: ConfigurationRow, evaluation_limit: float) -> None:
        """Update the plot and the solution view for the `selected` row, unless nothing changed."""
        problem_rows = self.study_state.get_same_problem_rows(selected)
        version = selected, evaluation_limit, [row.version for row in problem_rows]
        if version == self._drawn_version:
            return
        self._drawn_version = version
        ranked_rows = sorted(
            problem_rows, key=lambda row: (row is not selected, row.compute_median_cost())
        )
        plotted_rows = [row for row in problem_rows if row in ranked_rows[:_MAX_CURVES]]
        curves = [
            Curve(
                r.info.algorithm_label, r.colour, r.make_run_views(evaluation_limit), r is selected
            )
            for r in plotted_rows
        ]
        self.plot.show_curves(
            curves, len(problem_rows) - len(plotted_rows), list(selected.info.objectives)
        )
        if selected.info.objectives:
            self._show_front_point(
                selected, next(curve.front for curve in curves if curve.is_selected)
            )
            return
        # Prefer an active run to the best finished one.
        live_events = (
            [] if self.replay.is_active else [event for event in selected.running.values() if event]
        )
        run = (
            live_events[0]
            if live_events
            else min(selected.make_run_views(evaluation_limit), key=lambda r: r.cost, default=None)
        )
        title = selected.info.problem_label
        if run is None or run.solution is None:
            self.picture.show_picture(None, title, selected.colour)
        else:
            self._show_solution(selected, run.solution, f"{title}: {numeral(run.best)}")

    def _show_front_point(self, selected: ConfigurationRow, front: Front | None) -> None:
        """Show the selected point of `front`, which is initially its compromise solution."""
        self._front, self.plot.marked_index = front, None
        if not front or not len(front.solutions):
            self.picture.show_picture(None, selected.info.problem_label, selected.colour)
            return
        row = (
            front.compromise
            if self._front_position is None
            else round(self._front_position * (len(front) - 1))
        )
        self.plot.marked_index = row
        self._show_solution(selected, front.solutions[row], front.describe(row))

    def _show_solution(self, row: ConfigurationRow, solution: Solution, title: str) -> None:
        picture: Picture | NamedSolution
        if isinstance(solution, dict):
            histories = [update.history for update in row.get_updates()[:8] if update.history]
            picture = NamedSolution(
                solution, [] if row.info.objectives else estimate_effects(histories)
            )
        else:
            try:
                picture = make_picture(self._get_problem(row), solution)
            except Exception:  # a plugin's `picture` must not crash the application
                picture = make_picture(None, solution)
        self.picture.show_picture(picture, title, row.colour)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "step_front" or any(row.info.objectives for row in self.study_state.rows)

    def action_step_front(self, direction: int) -> None:
        if (front := self._front) and self.plot.marked_index is not None and len(front) > 1:
            row = self.plot.marked_index + direction * math.ceil(len(front) / _FRONT_STEP_COUNT)
            self._front_position = min(max(row / (len(front) - 1), 0.0), 1.0)
            self._redraw_views()

    def _get_problem(self, row: ConfigurationRow) -> Problem | None:
        """Return the problem of `row`, or None until a stored one is rebuilt in the background."""
        if row.job:
            return row.job.problem
        label = row.info.problem_label
        solved = [r for r in row.results.values() if r.best is not None or r.front]
        if label not in self._rebuilt_problems and solved:
            self._rebuilt_problems[label] = None
            self._rebuild_problem(label, solved[0])
        return self._rebuilt_problems.get(label)

    @work(thread=True, exit_on_error=False)
    def _rebuild_problem(self, label: str, result: "Result") -> None:
        self._rebuilt_problems[label], self._drawn_version = rebuild_problem(result), None

    def _redraw_views(self) -> None:
        self._drawn_version = None
        self.update_widgets()

    def on_data_table_row_highlighted(self) -> None:
        self.update_widgets()

    def on_data_table_row_selected(self) -> None:
        self.action_details()

    def action_details(self) -> None:
        if row := self.table.selected_row:
            self.app.push_screen(make_details_dialog(row))

    def action_pause(self) -> None:
        paused = not self.is_paused
        for feed in self.feeds:
            feed.control.paused = paused
        self.update_widgets()

    def action_stop(self) -> None:
        """Stop the selected row's active runs, or its queued runs if none is active."""
        if (row := self.table.selected_row) and row.control:
            row.control.stopped |= set(row.running or row.seeds.keys() - row.results.keys())
            row.is_closed = row.is_closed or not row.running

    def action_stop_all(self) -> None:
        for feed in self.feeds:
            feed.request_stop()
            feed.control.paused = False

    def action_slow(self) -> None:
        self.replay.toggle_playback()
        self.update_widgets()

    def action_next_x(self) -> None:
        self.plot.select_next_x_axis()
        self._redraw_views()

    def action_choose_y(self) -> None:
        def apply_choice(index: int | None) -> None:
            if index is not None:
                self.plot.select_reading(readings[index])
                self._redraw_views()

        readings = self.plot.list_readings()
        self.app.push_screen(
            ChoiceDialog(
                "Y axis",
                readings,
                readings.index(self.plot.reading) if self.plot.reading in readings else 0,
            ),
            apply_choice,
        )

    def action_log(self, axis_name: str) -> None:
        axis = getattr(self.plot, axis_name)
        setattr(self.plot, axis_name, Axis(axis.column, not axis.log))
        self._redraw_views()

    def action_single_runs(self) -> None:
        self.plot.shows_single_runs = not self.plot.shows_single_runs
        self._redraw_views()

    def action_zoom(self, factor: float) -> None:
        self.plot.zoom_by(factor)

    def action_pan(self, fraction: float) -> None:
        self.plot.x.pan_by(fraction)
        self.plot.invalidate_lines()

    def action_fit(self) -> None:
        self.plot.x.zoom = self.plot.y.zoom = None
        self.plot.invalidate_lines()

    def action_sort(self) -> None:
        self.table.sort_by(
            get_next_choice(
                [None, *(c for c in self.table.widths if c not in LABEL_COLUMNS)],
                self.table.sort_column,
                1,
            )
        )
        self.update_widgets()

    def action_view(self) -> None:
        views = ["", "only-plot", "only-picture", "only-table"]
        current = next((view for view in views[1:] if self.has_class(view)), "")
        self.remove_class(*views[1:]).add_class(*filter(None, [get_next_choice(views, current, 1)]))

    def action_rerun(self) -> None:
        """Open a form for the selected algorithm, and run the edited one in the same study."""
        if not (row := self.table.selected_row):
            return

        def start_plan(plan: "Plan | None") -> None:
            if plan:
                previous_feed = self.feeds[-1]
                fresh_options = attrs.evolve(self._options, fresh=True, resume=False)
                self.feeds.append(LiveFeed(plan, fresh_options, previous_feed))
                self.feeds[-1].control.paused = previous_feed.control.paused
                self._start_time = time.monotonic()
                self._earlier_run_count = len(self.study_state.get_results())
                self.feeds[-1].start_thread()

        make_plan = functools.partial(rerun.make_rerun_plan, self.study_state, row)
        problem = self._get_problem(row)
        probe = ParameterProbe(
            [problem] if problem else [],
            Budget.create(row.info.budget),
            rerun.get_calibrated_params(row),
        )
        self.app.push_screen(
            EntryForm("algorithm", rerun.make_algorithm_entry(row), make_plan, "Run", probe),
            start_plan,
        )

    @work(thread=True, exclusive=True, group="report")
    def action_report(self) -> None:
        from rofw.analysis.reports.report import write_report
        from rofw.analysis.study_result import StudyResult
        from rofw.study.planning.identity import get_software_versions

        self.notify("Writing the report…", timeout=2)
        planned = sum(len(row.seeds) for row in self.study_state.rows)
        study = StudyResult(
            self.feeds[0].name, self.study_state.get_results(), planned, {}, get_software_versions()
        )
        try:
            message = printable(f"Open {write_report(study).resolve()}")
            self.notify(message, markup=False, timeout=15)
        except Exception as error:
            text = str(error) if isinstance(error, InputError | OSError) else format_error(error)
            self.app.call_from_thread(self.app.push_screen, MessageDialog("No report", text))
