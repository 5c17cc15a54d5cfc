"""The state that the TUI displays: one row per configuration, updated by events or the store."""

import time
from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from rofw.analysis.hypervolumes import ReferenceBox, add_hypervolume_columns
from rofw.analysis.plotting.style import LineStyles
from rofw.analysis.summary import compute_median
from rofw.engine.job import Job
from rofw.engine.results.events import Iteration
from rofw.engine.results.front import Front
from rofw.engine.results.result import Result, RunInfo
from rofw.engine.results.trace import Trace
from rofw.model.objective import Sense, get_sign
from rofw.model.problems.metrics import Metric
from rofw.study.execution.messages import StudyControl
from rofw.utils.containers import Array, Solution, group_by

_REFIT_INTERVAL_FACTOR = 20  # the interval between refits, as a multiple of a refit's duration


@attrs.frozen(eq=False)
class RunView:
    """A uniform view of an active or finished run, at its latest state or an earlier one.

    With a `front`, `best` is its hypervolume. An earlier front has no solutions.
    """

    sense: Sense
    optimum: float | None
    declared_metrics: Sequence[Metric]
    trace: Trace
    solution: Solution | None
    best: float | None
    front: Front | None = None

    @classmethod
    def from_update(
        cls,
        update: Iteration | Result,
        evaluation_limit: float = np.inf,
        box: ReferenceBox | None = None,
    ) -> "RunView":
        """Return the view of `update`, truncated to `evaluation_limit` evaluations for replay.

        `box` normalizes the hypervolumes of a multi-objective run.
        """
        info = update.run if isinstance(update, Iteration) else update
        trace = update.trace or Trace({})
        full_view = cls(
            info.sense, info.optimum, info.declared_metrics, trace, update.solution, update.best
        )
        if (front := update.front) is not None and len(trace):
            trace = add_hypervolume_columns(trace, front, box)
            full_view = cls("max", None, (), trace, None, float(trace["best"][-1]), front)
        if evaluation_limit >= update.evaluations or not len(trace):
            return full_view
        row_count = max(
            1, int(np.searchsorted(trace["evaluations"], evaluation_limit, side="right"))
        )
        snapshots: Mapping[int, Array] = getattr(update, "snapshots", {})
        earlier_solutions = [
            solution for count, solution in snapshots.items() if count <= evaluation_limit
        ]
        best = float(trace["best"][row_count - 1])
        if front is not None and row_count <= len(front.earlier):
            front = attrs.evolve(front, values=front.earlier[row_count - 1], solutions=())
        return attrs.evolve(
            full_view,
            trace=Trace({name: trace[name][:row_count] for name in trace}),
            solution=earlier_solutions[-1] if earlier_solutions else update.solution,
            best=None if np.isnan(best) else best,
            front=front,
        )

    @property
    def cost(self) -> float:
        return np.inf if self.best is None else get_sign(self.sense) * self.best

    def get_last_value(self, column: str) -> float:
        return float(self.trace[column][-1])

    @property
    def seconds_to_best(self) -> float:
        return float(self.trace["seconds"][(self.trace["best"] == self.trace["best"][-1]).argmax()])


@attrs.define(eq=False)
class ConfigurationRow:
    """The runs of one configuration. `job` and `control` are None if it was read from the store.

    `seeds`, `running` (the latest event) and `results` are keyed by run index. `version` increases
    with each change, so that widgets can skip redrawing.
    """

    info: RunInfo
    colour: str
    job: Job | None = None
    control: StudyControl | None = None
    seeds: dict[int, int] = attrs.field(factory=dict)
    running: dict[int, Iteration | None] = attrs.field(factory=dict)
    results: dict[int, Result] = attrs.field(factory=dict)
    is_closed: bool = False  # no more updates will arrive
    version: int = 0
    box: ReferenceBox | None = None  # for hypervolumes, shared by the rows of a problem

    @property
    def state(self) -> str:
        statuses = {result.status for result in self.results.values()}
        if self.running:
            return "paused" if self.control and self.control.paused else "running"
        if "failed" in statuses:
            return "failed"
        if len(self.results) < len(self.seeds):
            return "stopped" if self.is_closed else "queued" if self.control else "waiting"
        return "stopped" if "interrupted" in statuses else "done"

    @property
    def progress(self) -> float:
        """The number of finished runs, plus the completed fraction of each active run."""
        active_progress = sum(event.progress for event in self.running.values() if event)
        return len(self.seeds) if self.is_closed else len(self.results) + active_progress

    def get_updates(self) -> list[Iteration | Result]:
        """Return the result or latest event of each run that has at least one evaluation."""
        updates: list[Iteration | Result | None] = [*self.results.values(), *self.running.values()]
        return [update for update in updates if update is not None and update.evaluations]

    def make_run_views(self, evaluation_limit: float = np.inf) -> list[RunView]:
        return [
            RunView.from_update(update, evaluation_limit, self.box) for update in self.get_updates()
        ]

    def compute_median_cost(self) -> float:
        median_cost = compute_median(run.cost for run in self.make_run_views())
        return np.inf if median_cost is None else median_cost


class StudyState:
    """The configuration rows of all feeds on a monitor screen."""

    def __init__(self) -> None:
        self.rows: list[ConfigurationRow] = []
        self._styles = LineStyles()
        self._next_refit_time = 0.0

    def add_runs(
        self, runs: Iterable[RunInfo], control: StudyControl | None = None
    ) -> dict[int, ConfigurationRow]:
        """Add a row for each configuration in `runs`, and return the rows by run index."""
        rows: dict[tuple[str, str], ConfigurationRow] = {}
        by_index, runs = {}, list(runs)
        self._styles.assign_colours({run.algorithm_label: run.algorithm for run in runs})
        for info in runs:
            if info.configuration not in rows:
                colour = self._styles.get_colour(info.algorithm_label)
                rows[info.configuration] = ConfigurationRow(info, colour, control=control)
            row = by_index[info.index] = rows[info.configuration]
            row.seeds[info.index] = info.seed
        self.rows += rows.values()
        return by_index

    def refit_hypervolume_boxes(self) -> None:
        """Fit each problem's hypervolume box to its current fronts.

        A new box requires recomputing every hypervolume, so this is rate-limited.
        """
        if (start_time := time.monotonic()) < self._next_refit_time:
            return
        multi_objective_rows = (row for row in self.rows if row.info.objectives)
        for rows in group_by(multi_objective_rows, lambda row: row.info.problem_label).values():
            box = ReferenceBox.from_fronts(
                update.front for row in rows for update in row.get_updates()
            )
            box = next((row.box for row in rows if row.box and row.box.has_same_bounds(box)), box)
            for row in (row for row in rows if row.box is not box):
                row.box, row.version = box, row.version + 1
                row.make_run_views()
        self._next_refit_time = start_time + _REFIT_INTERVAL_FACTOR * (
            time.monotonic() - start_time
        )

    def get_same_problem_rows(self, row: ConfigurationRow) -> list[ConfigurationRow]:
        return [r for r in self.rows if r.info.problem_label == row.info.problem_label]

    def get_results(self) -> list[Result]:
        return [result for row in self.rows for result in row.results.values()]
