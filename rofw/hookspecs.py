"""The hooks that a plugin may implement. Mark each with `@rofw.hookimpl`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pluggy

from rofw.engine.protocol.algorithm import Algorithm
from rofw.engine.protocol.strategy import Strategy
from rofw.engine.results.chart import Chart
from rofw.engine.results.events import Iteration, Observer, Stopper
from rofw.engine.results.result import Result, RunInfo
from rofw.model.problems.problem import ProblemFamily

hookspec = pluggy.HookspecMarker("rofw")
hookimpl = pluggy.HookimplMarker("rofw")


@hookspec
def rofw_problems() -> Iterable[type[ProblemFamily]]:
    """Return the problem families that this plugin provides."""


@hookspec
def rofw_algorithms() -> Iterable[type[Algorithm]]:
    """Return the algorithms that this plugin provides."""


@hookspec
def rofw_strategies() -> Iterable[Strategy]:
    """Return the strategies that this plugin offers to the default algorithm."""


@hookspec
def rofw_observers() -> Iterable[type[Observer | Stopper]]:
    """Return the observers that users can select by name."""


@hookspec
def rofw_studies() -> Iterable[Path]:
    """Return study files. Each is named by its file name without `.toml`."""


@hookspec
def rofw_defaults() -> Mapping[str, str]:
    """Return default names under the keys "algorithm", "study" and "progress"."""


@hookspec
def rofw_charts(runs: Sequence[Result]) -> Iterable[Chart]:
    """Return additional report figures, if any, for the finished `runs` on one problem."""


@hookspec
def rofw_run_started(run: RunInfo) -> None:
    """Handle the start of any run. Unlike observers, event hooks need not be selected."""


@hookspec
def rofw_iteration(event: Iteration) -> None:
    """Handle a progress event of any run. It is called a few times per second."""


@hookspec
def rofw_run_finished(result: Result) -> None:
    """Handle the end of any run."""
