"""A problem: a space, an objective, a sense, and optional capabilities for algorithms."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

from rofw.model.evaluators.factory import make_evaluator
from rofw.model.problems.capabilities import (
    DerivativeMixin,
    NeighbourhoodMixin,
    NoiseMixin,
    PresentationMixin,
)
from rofw.model.problems.metrics import Metric
from rofw.model.problems.optimum import reject_inexact_targets
from rofw.model.terms.terms import Terms
from rofw.utils.containers import Array
from rofw.utils.errors import InputError, prefix_errors
from rofw.utils.params import Parameterized, param

_SINGLE_OBJECTIVE_OPTIONS = (
    *("optimum", "bound", "infeasible_value", "recommend", "deltas", "chains"),
    *("gradient", "hessian", "residuals", "minibatch"),
)


@attrs.frozen(eq=False, repr=False, slots=False)
class Problem(PresentationMixin, NoiseMixin, DerivativeMixin, NeighbourhoodMixin):
    """An optimization problem. All arguments after the first three are optional keywords.

    Parameters
    ----------
    optimum
        The best possible value. A run stops when it reaches this value.
    bound
        A bound on the optimum: a solution that reaches it is proven optimal.
    known_front
        For a multi-objective problem, a matrix of values on the true Pareto front, for figures.
    start
        The default initial solution, or a list of them.
    name
        The problem's name in results.
    evals
        The default budget, in evaluations.
    for_run
        `for_run(seeds)` returns a copy for one run, with its own noise or counters.
    family
        The `ProblemFamily` that built the problem, which sets this field.
    """

    optimum: float | None = None
    bound: float | None = None
    known_front: Any = None
    start: Any = None
    name: str = ""
    evals: int | None = param(None, low=1)
    for_run: Callable[[np.random.SeedSequence], "Problem"] | None = None
    family: "ProblemFamily | None" = None

    def __attrs_post_init__(self) -> None:
        reject_inexact_targets(optimum=self.optimum, bound=self.bound)
        super().__attrs_post_init__()
        objective_count = len(self.objective_senses)  # 0 for a single-objective problem
        if objective_count:
            for option in _SINGLE_OBJECTIVE_OPTIONS:
                value = getattr(self, option)
                if value is not None and value is not False and value != {}:
                    raise InputError(
                        f"{option} applies to one objective, and there are {objective_count}"
                    )
        if self.known_front is not None and (
            not objective_count or np.shape(self.known_front)[1:] != (objective_count,)
        ):
            raise InputError("known_front needs multiple objectives, and a column for each")
        if not self.name:
            object.__setattr__(self, "name", self.default_name)

    def __repr__(self) -> str:
        return f"<Problem {self.name}: {self.sense} over {self.space}>"

    @property
    def default_name(self) -> str:
        """The name of the objective function, which is used if `name` is empty."""
        if isinstance(self.objective, Terms):
            return self.objective.kinds[0].name.strip("<>")
        return str(getattr(self.objective, "__name__", type(self.objective).__name__)).strip("<>")

    @property
    def params(self) -> dict[str, Any]:
        """The parameters that its family built it from."""
        return self.family.params if self.family else {}

    def evaluate(self, solution: object) -> Any:
        """Return the objective value of `solution`: a number, or a vector if multi-objective."""
        value, violation = make_evaluator(self).evaluate_solution(self.space.check(solution))
        substitute = self.infeasible_value if violation else None
        return value if substitute is None else float(substitute)

    def violation(self, solution: object) -> float:
        """Return the total constraint violation of `solution`, which is 0 if it is feasible."""
        return make_evaluator(self).evaluate_solution(self.space.check(solution))[1]


@attrs.frozen
class Benchmark:
    """A problem's identity in a published benchmark suite, for exports to other tools.

    Parameters
    ----------
    suite
        The name of the suite.
    number, name
        The function's number and name in the suite.
    instance
        The instance number.
    scale, offset
        The suite logs `scale * value + offset`, such as the distance to the optimum.
    """

    suite: str
    number: int
    name: str
    instance: int
    scale: float = 1.0
    offset: float = 0.0


class ProblemFamily(Parameterized):
    """The base class of a plugin's problems: parameters, and a method that builds a `Problem`.

    Attributes
    ----------
    extensions
        The file extensions that select this problem on the command line.
    declared_metrics
        A `Metric` for each metric that reports should interpret.
    objective_label
        The `objective_label` of its problems, unless `build` sets one.
    sources
        Mutually exclusive parameters, such as a file or a size, each mapped to the parameters that
        apply only with it. Forms hide the others.
    """

    extensions: ClassVar[tuple[str, ...]] = ()
    declared_metrics: ClassVar[Sequence[Metric]] = ()
    objective_label: ClassVar[str] = ""
    sources: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    optimum: float | None = param(None, help="The best possible value, if you know it.")

    def build(self) -> Problem:
        """Return the problem that these parameters describe."""
        raise NotImplementedError

    def held_out(self, fold: int, folds: int) -> dict[str, Any] | None:
        """Return parameters that hold out `fold` of `folds`, for validation in `rofw tune`."""
        return None

    def benchmark(self) -> Benchmark | None:
        """Return the problem's identity in a published suite, or None."""
        return None

    def solution_text(self, solution: Array, suffix: str) -> str | None:
        """Format `solution` for the file extension `suffix` (such as `.tour`), or return None."""
        return None

    def list_program_files(self) -> list[Path]:
        """Return the files that its objective runs or reads. An edit makes its results stale."""
        return []

    def problem(self) -> Problem:
        """Call `build`, and set the family's name, its metrics and any given `optimum`."""
        with prefix_errors(self.name):
            built = self.build()
        self.file_digests = self.digest_files()
        return attrs.evolve(
            built,
            name=self.name,
            family=self,
            optimum=built.optimum if self.optimum is None else self.optimum,
            declared_metrics=built.declared_metrics or list(self.declared_metrics),
            objective_label=built.objective_label or self.objective_label,
        )
