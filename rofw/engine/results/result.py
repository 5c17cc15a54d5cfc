"""The description and the result of a run."""

import html
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import attrs

from rofw.engine.results.front import Front
from rofw.engine.results.history import History
from rofw.engine.results.trace import Trace
from rofw.model.objective import Sense
from rofw.model.problems.metrics import Metric
from rofw.model.spaces.variables import copy_solution
from rofw.utils.containers import Array
from rofw.utils.formatting import duration, numeral, printable
from rofw.utils.json_values import to_json_value
from rofw.utils.literals import export_solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Status = Literal["ok", "failed", "interrupted"]
_FIELDS_OMITTED_FROM_DICT = (
    "trace",
    "history",
    "improvements",
    "index",
    "design",
    "declared_metrics",
    "objective_label",
    "snapshots",
    "given_params",
    "start_label",
)


class Design(NamedTuple):
    """The study entries that a run comes from, and its values of their varied parameters.

    The keys are digests of the code, files and parameters of the problem and of the algorithm.
    """

    problem_entry: str = ""
    problem_varied: Mapping[str, object] = {}
    algorithm_entry: str = ""
    algorithm_varied: Mapping[str, object] = {}
    problem_key: str = ""
    algorithm_key: str = ""
    is_random_sweep: bool = False  # of the algorithm's parameters


@attrs.frozen(kw_only=True, eq=False)
class RunInfo:
    """The description of a run: its problem, algorithm, seed and budget.

    Attributes
    ----------
    problem, algorithm
        Their names.
    problem_params, algorithm_params
        Their parameters.
    problem_label, algorithm_label
        Labels that distinguish the configurations of one problem or algorithm in a study.
    seed, budget
        The random seed, and the limits that differ from the defaults.
    sense
        "min" or "max". On a multi-objective problem, the sense of the first objective.
    optimum
        The optimal value, if it is known.
    given_params
        The algorithm's parameters before it chose any itself.
    index
        The position of the run in its study.
    design
        The study entries that the run comes from, and their varied parameters.
    declared_metrics
        The problem's `Metric` declarations.
    objective_label
        The axis label of the objective value, or "" if the problem has none.
    objectives
        On a multi-objective problem, the name and sense of each objective.
    start_label
        A short identifier of the start, if one was given.
    """

    problem: str
    problem_params: Mapping[str, Any]
    problem_label: str
    algorithm: str
    algorithm_params: Mapping[str, Any]
    algorithm_label: str
    seed: int
    budget: Mapping[str, Any]
    sense: Sense
    optimum: float | None
    given_params: Mapping[str, object] = attrs.field(factory=dict)
    index: int = 0
    design: Design = attrs.field(factory=Design)
    declared_metrics: Sequence[Metric] = ()
    objective_label: str = ""
    objectives: Mapping[str, Sense] = attrs.field(factory=dict)
    start_label: str = ""

    @property
    def configuration(self) -> tuple[str, str]:
        """The problem and algorithm labels, shared by runs that differ only in their seed."""
        return self.problem_label, self.algorithm_label


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Result(RunInfo):
    """The outcome of a run. It also has the fields of `RunInfo`.

    Attributes
    ----------
    status
        "ok", "failed" or "interrupted".
    stop
        The limit or other reason that ended the run.
    best, solution
        The best feasible value and its solution, or None if there is none. A solution is an array,
        or a dict for named variables.
    front
        On a multi-objective problem, the `Front`. `best` and `solution` are then None.
    stderr
        On a noisy problem, the standard error of `best`.
    closest
        The least violating solution, if none is feasible.
    contributions
        The contribution of each kind of `Terms` to the value of `solution` or `closest`.
    broken
        For each kind of constraint `Terms` that `closest` violates, the violated groups.
    evaluations, iterations, seconds
        The budget used. `seconds` excludes compilation.
    objective_seconds
        The part of `seconds` spent in the objective, constraints, deltas and derivatives, or in
        waiting for them. None if the run was stored without it, or its worker was lost.
    algorithm_params
        The parameter values used, including those that the algorithm chose itself.
    metrics
        The problem's metrics for `solution`.
    trace
        The convergence `Trace`.
    message
        The traceback of a failure, or else any warnings, one per line.
    history
        Every evaluation, if requested. A run on named variables, or with a journal, a timeout or
        skipped failures, always has a sample that includes each improvement.
    improvements
        A `Trace` of `evaluations` and `best` at each new best value.
    reused
        Whether the result was loaded from the store.
    snapshots
        Earlier best solutions, keyed by evaluation count.
    """

    status: Status = "ok"
    stop: str
    best: float | None = None
    solution: Any = None
    front: Front | None = None
    stderr: float | None = None
    closest: Any = None
    contributions: Mapping[str, float] = attrs.field(factory=dict)
    broken: Mapping[str, Sequence[int]] = attrs.field(factory=dict)
    evaluations: int = 0
    iterations: int = 0
    seconds: float = 0.0
    objective_seconds: float | None = None
    metrics: Mapping[str, Any] = attrs.field(factory=dict)
    trace: Trace = attrs.field(factory=lambda: Trace({}))
    message: str = ""
    history: History | None = None
    improvements: Trace | None = None
    reused: bool = False
    snapshots: Mapping[int, Array] = attrs.field(factory=dict)

    @classmethod
    def from_run_info(cls, run: RunInfo, **outcome: object) -> "Result":
        """Return a result with the `RunInfo` fields of `run`, updated with `outcome`."""
        return cls(**{**{f.name: getattr(run, f.name) for f in attrs.fields(RunInfo)}, **outcome})

    def __repr__(self) -> str:
        best = "none" if self.best is None else f"{self.best:.12g}"
        best += "" if self.stderr is None else f" ± {self.stderr:.2g}"
        best = f"best {best}" if self.front is None else f"a front of {len(self.front):,}"
        last_message_line = self.message.strip().rpartition("\n")[2]
        suffix = f": {last_message_line}" if last_message_line else ""
        return printable(
            f"<Result of {self.algorithm} on {self.problem}: {best}, {self.evaluations:,} "
            f"evaluations, {self.seconds:.3g} s, stop {self.stop}{suffix}>"
        )

    def _repr_html_(self) -> str:
        """Return a summary table for notebooks."""
        error = "" if self.stderr is None else f" ± {numeral(self.stderr, 2)}"
        is_named = isinstance(self.solution, dict)
        solution_rows = self.solution.items() if is_named else [("solution", self.solution)]
        usage_text = f"{self.evaluations:,} evaluations in {duration(self.seconds)}"
        rows = [("best", numeral(self.best) + error), *solution_rows]
        if self.front is not None:
            rows = [(n, self.front.describe(row)) for n, row in self.front.landmarks.items()]
        rows += [("spent", usage_text), ("stop", self.stop)]
        rows += [(name, numeral(value)) for name, value in self.contributions.items()]
        if self.message:
            rows.append(("note", self.message))
        cells = (map(html.escape, (name, f"{value!s:.300}")) for name, value in rows)
        body = "".join("<tr><th>{}</th><td>{}</td></tr>".format(*pair) for pair in cells)
        caption = html.escape(f"{self.algorithm} on {self.problem}")
        return printable(f"<table><caption>{caption}</caption>{body}</table>")

    def copy(self) -> "Result":
        """Return a copy with its own solution, trace and metrics."""
        trace = Trace({name: self.trace[name].copy() for name in self.trace})
        solution = copy_solution(self.solution)
        return attrs.evolve(self, solution=solution, trace=trace, metrics=dict(self.metrics))

    @property
    def algorithm_seconds(self) -> float | None:
        """The rest of `seconds`, after `objective_seconds`."""
        return None if self.objective_seconds is None else self.seconds - self.objective_seconds

    @property
    def move(self) -> str | None:
        """The name of the moves that the search used, if it used any."""
        return self.algorithm_params.get("move")

    @property
    def chose(self) -> str | None:
        """The algorithm's explanation of what it chose, if it gave one."""
        return self.algorithm_params.get("chose")

    @property
    def gap(self) -> float | None:
        """The distance from `best` to the optimum, in the objective's units."""
        if self.best is None or self.optimum is None:
            return None
        return self.best - self.optimum if self.sense == "min" else self.optimum - self.best

    def at_best(self, column: str) -> float | None:
        """Return the budget used when `best` was first reached, or None if there is no best.

        Parameters
        ----------
        column
            "evaluations", "iteration" or "seconds".
        """
        if self.best is None or not len(self.trace):
            return None
        reached = self.trace["best"] == self.best
        return float(self.trace[column][reached.argmax() if reached.any() else -1])

    def to_dict(self) -> dict[str, Any]:
        """Return the main fields as JSON-compatible data, without the trace and the history."""
        names = (field.name for field in attrs.fields(Result))
        values: dict[str, object] = {
            name: to_json_value(getattr(self, name))
            for name in names
            if name not in _FIELDS_OMITTED_FROM_DICT
        }
        values |= {name: export_solution(getattr(self, name)) for name in ("solution", "closest")}
        values["algorithm_seconds"] = self.algorithm_seconds
        return values | {"front": None if self.front is None else self.front.to_dict()}

    def plot(self, x: str = "evaluations", y: str = "best", ax: "Axes | None" = None) -> "Axes":
        """Plot two columns of the trace. With `y="best"`, a multi-objective run plots its front.

        Parameters
        ----------
        x, y
            The names of the trace columns.
        ax
            The Matplotlib axes to draw on. By default, those of a new figure.
        """
        # The one upward import: the engine itself does not depend on plotting.
        from rofw.analysis.plotting.curves import plot_runs
        from rofw.analysis.plotting.fronts import draw_fronts
        from rofw.analysis.plotting.style import LineStyles, ensure_axes

        styles = LineStyles().assign_colours({self.algorithm_label: self.algorithm})
        if self.front is not None and y == "best":
            fronts = {self.algorithm_label: self.front}
            return draw_fronts(ensure_axes(ax), fronts, styles, self.problem_label)
        return plot_runs([self], x, y, ax, styles)


class Interrupted(KeyboardInterrupt):
    """Raised when Ctrl-C or SIGTERM ends a run.

    Attributes
    ----------
    result
        The partial result of the run.
    """

    def __init__(self, result: Result) -> None:
        super().__init__(repr(result))
        self.result = result
