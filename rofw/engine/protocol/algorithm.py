"""The `Algorithm` base class, whose `search` generator yields requests to the engine."""

from collections.abc import Generator
from typing import Any, ClassVar

import attrs

from rofw.engine.protocol.budget import Budget
from rofw.engine.protocol.populations import Batch, ConstraintRequest, FirstCompleted, Generations
from rofw.engine.protocol.run import Run
from rofw.engine.protocol.walk import LocalSearch
from rofw.model.problems.problem import Problem
from rofw.model.spaces.capabilities import SpaceCapability, describe_capabilities
from rofw.model.spaces.space import Space
from rofw.utils.containers import Array
from rofw.utils.errors import InputError, prefix_errors
from rofw.utils.params import Parameterized

MAX_ALLOCATION_BYTES = 4 * 2**30


class Algorithm(Parameterized):
    """The base class of algorithms.

    An algorithm always minimizes costs. The engine combines an objective value, the problem's sense
    and any constraint violation into one cost. It also counts evaluations, tracks the best
    solution, records the trace and enforces the budget. On a constrained problem without a
    `penalty`, the penalty weights in the cost adapt during the run.

    Attributes
    ----------
    requires
        Names of capabilities of `Space`, of which a space needs any one: "domains", "box",
        "enumeration", "is_permutation" or "is_finite". By default, none is needed.
    spaces
        The space classes that the algorithm supports, if no capability expresses its need.
    several_objectives
        Whether it also accepts multi-objective problems. A cost is then a row with one entry per
        objective, and all entries of an infeasible candidate are above `WORST`.
    uses_strategies
        Whether it runs the plugins' strategies, so that a change to those makes stored runs stale.
    colour
        The colour of its curves in every study, such as "#0072B2".
    """

    requires: ClassVar[tuple[SpaceCapability, ...]] = ()
    spaces: ClassVar[tuple[type[Space], ...]] = (Space,)
    several_objectives: ClassVar[bool] = False
    uses_strategies: ClassVar[bool] = False
    colour: ClassVar[str | None] = None

    def search(self, run: Run) -> "Requests":
        """Yield requests to the engine, and receive their responses.

        | Request | Response |
        |---|---|
        | a matrix, one candidate per row | their costs. Each matrix but the first is an iteration |
        | `Batch` | the same, with options |
        | `ConstraintRequest` | the objective's costs and the constraint values, separately |
        | `FirstCompleted` | the index of the first candidate whose evaluation has completed |
        | `Generations` | None, once its kernel has returned False |
        | `LocalSearch` | the cost of the current solution, once a kernel has called `finish` |
        | `Stage` | its lowest feasible cost, or else a cost above `WORST` |

        The engine closes the generator when the budget is exhausted, so it may loop forever.
        Returning ends the run early.

        Parameters
        ----------
        run
            The problem, the budget and the random generator.
        """
        raise NotImplementedError

    def check(self, problem: Problem, budget: Budget) -> None:
        """Raise `InputError` if `problem` or `budget` is unsupported. Called before any run."""

    def fit(self, problem: Problem, budget: Budget) -> None:
        """Raise `InputError` unless the space, the objective count and `check` accept `problem`."""
        require_supported_space(self, problem)
        with prefix_errors(self.name):
            if problem.objective_senses and not self.several_objectives:
                names = {
                    subclass.name
                    for subclass in _list_subclasses(Algorithm)
                    if subclass.several_objectives
                    and subclass.name != subclass.__name__
                    and not subclass._describe_unsupported_space(problem.space)
                }
                count = len(problem.objective_senses)
                raise InputError(
                    f"supports only one objective, but {problem.name} has {count}. "
                    f"Multi-objective algorithms: {', '.join(sorted(names))}"
                )
            self.check(problem, budget)

    @classmethod
    def _describe_unsupported_space(cls, space: Space) -> str | None:
        """Return the requirement that `space` fails, or None."""
        if not isinstance(space, cls.spaces):
            return "works on " + " or ".join(supported.__name__ for supported in cls.spaces)
        if cls.requires and not any(getattr(space, name) for name in cls.requires):
            return f"requires {describe_capabilities(cls.requires)}"
        return None


def require_supported_space(algorithm: Algorithm, problem: Problem) -> None:
    if reason := algorithm._describe_unsupported_space(problem.space):
        raise InputError(f"{algorithm.name}: {reason}, but {problem.name} is on {problem.space}")


def _list_subclasses(base: type[Algorithm]) -> list[type[Algorithm]]:
    """Return all direct and indirect subclasses of `base`."""
    return [
        descendant
        for subclass in base.__subclasses__()
        for descendant in (subclass, *_list_subclasses(subclass))
    ]


@attrs.define(eq=False)
class Stage:
    """A request to run another algorithm on a part of the budget.

    Without `share` and `evals`, the stage gets the whole remaining budget.

    Parameters
    ----------
    algorithm
        The algorithm to run.
    share
        The stage's fraction of the requesting algorithm's total budget.
    evals
        The maximum number of evaluations.
    start
        The initial solution. By default, a random one.
    keeps_best
        Whether to store the best solution of the stage's local searches in `best`.
    is_listed
        Whether the result lists the stage in `algorithm_params["stages"]`.

    Attributes
    ----------
    best
        After the stage, its best solution, if `keeps_best` is set.
    used
        After the stage, its parameters and its `evaluations`.
    end
        After the stage, the current solution of its last local search. Under constraints, a
        population algorithm gives its lowest-cost individual, which may be slightly infeasible.
    """

    algorithm: Algorithm
    share: float | None = None
    evals: int | None = None
    start: Array | None = None
    keeps_best: bool = False
    is_listed: bool = True
    best: Array | None = attrs.field(default=None, init=False)
    used: dict[str, Any] = attrs.field(factory=dict, init=False)
    end: Array | None = attrs.field(default=None, init=False)


Request = Array | Batch | ConstraintRequest | FirstCompleted | Generations | LocalSearch | Stage
Requests = Generator[Request, Any, None]


def check_memory(what: str, size: float) -> None:
    """Raise `InputError` if an allocation would exceed the limit of 4 GiB.

    Parameters
    ----------
    what
        A description of the data, for the error message.
    size
        The size of the planned allocation, in bytes.
    """
    if size > MAX_ALLOCATION_BYTES:
        limit = MAX_ALLOCATION_BYTES // 2**30
        raise InputError(f"{what} would take {size / 2**30:,.1f} GiB, and the limit is {limit} GiB")
