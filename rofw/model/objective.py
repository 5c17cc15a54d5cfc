"""The fields of a problem that evaluation needs."""

import functools
import numbers
from collections.abc import Callable
from typing import Any, Literal

import attrs
import numpy as np

from rofw.jit.decorator import is_kernel
from rofw.model.spaces.named import to_space
from rofw.model.spaces.space import Space
from rofw.model.terms.structure import TermStructure
from rofw.model.terms.terms import Terms, TermsByObjective, to_objective
from rofw.utils.errors import InputError
from rofw.utils.params import Validated, validate_argument

TOLERANCE = 1e-6
MAX_OBJECTIVES = 30
Sense = Literal["min", "max"]


def get_sign(sense: Sense) -> float:
    """Return the factor that converts a value to a cost, which is always minimized."""
    return 1.0 if sense == "min" else -1.0


@attrs.frozen(eq=False, repr=False, slots=False)
class ProblemBase(Validated):
    """The objective, the search space and the constraints.

    Parameters
    ----------
    objective
        `objective(x)` returns one real number for a solution of `space`. The objective, the
        constraint and the equality may each be `Terms`. With several objectives, it returns a
        number for each, or is a list with the `Terms` of each.
    space
        A `Space`, or a dict of variables, in which case every function receives a dict.
    sense
        "min" or "max". A multi-objective problem may give a list, which also sets the number of
        objectives.
    objectives
        The number or the names of the objectives, if `objective` returns more than one number.
    batch
        Whether the objective and the constraints take a matrix, and return a result for each row.
    data
        Passed as the first argument of the objective and the constraints. They then receive the
        search's own array (`int8` bits, `int32` integers), and must not modify it.
    constraint
        `constraint(x)` returns a number or a vector. Entries above 0 are violations.
    equality
        `equality(x)` returns a number or a vector that must be within `tolerance` of 0.
    tolerance
        The absolute tolerance of `equality`.
    penalty
        A fixed cost per unit of violation. By default the penalty weights are adaptive.
    infeasible_value
        The value that `evaluate` and the trace show for an infeasible solution.
    timeout
        The time in seconds after which a call is terminated.
    on_error
        "raise", or "skip" to continue the run after an exception, a NaN or a crash.
    """

    objective: Callable[..., Any] = attrs.field(converter=to_objective)
    space: Space = attrs.field(converter=to_space)
    sense: Any
    objectives: int | list[str] | None = attrs.field(default=None, kw_only=True)
    batch: bool = attrs.field(default=False, kw_only=True)
    data: Any = attrs.field(default=None, kw_only=True)
    constraint: Callable[..., Any] | None = attrs.field(default=None, kw_only=True)
    equality: Callable[..., Any] | None = attrs.field(default=None, kw_only=True)
    tolerance: float = attrs.field(default=TOLERANCE, kw_only=True)
    penalty: float | None = attrs.field(default=None, kw_only=True)
    infeasible_value: numbers.Real | float | None = attrs.field(default=None, kw_only=True)
    timeout: float | None = attrs.field(default=None, kw_only=True)
    on_error: Literal["raise", "skip"] = attrs.field(default="raise", kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not callable(self.objective):
            raise InputError(f"the objective must be a function, not {self.objective!r:.80}")
        if self.constraint is not None and not callable(self.constraint):
            raise InputError("the constraint must be one function, which may return a vector")
        if not isinstance(self.space, Space):
            raise InputError(f"space must be one such as rofw.Bits(10), not {self.space!r:.80}")
        super().__attrs_post_init__()

    def validate(self) -> None:
        is_list = isinstance(self.sense, list | tuple | np.ndarray) and len(self.sense)
        senses = [
            validate_argument("sense", s, Sense) for s in (self.sense if is_list else [self.sense])
        ]
        object.__setattr__(self, "sense", senses if len(senses) > 1 else senses[0])
        count = len(self.objective_senses) or 1
        if isinstance(self.objective, Terms) and self.objective.objective_count != count:
            raise InputError(f"there are {count} objectives, so give a list of {count} Terms")
        if self.terms and self.batch:
            raise InputError("a term gets one group's values, so Terms cannot be a batch")
        if self.data is not None and all(
            isinstance(f, Terms | None) for f in self.functions.values()
        ):
            raise InputError("terms get their own data, as in Terms(term, groups, data=...)")
        if self.data is None and is_kernel(self.objective):
            python_function = getattr(self.objective, "py_func", self.objective)
            if python_function.__code__.co_argcount - len(python_function.__defaults__ or ()) > 1:
                raise InputError(
                    f"{python_function.__name__} takes more than the solution, so give data="
                )
        if self.data is not None and self.space.variables:
            raise InputError("data applies to vectors, and not to named variables")
        validate_argument("timeout", self.timeout, float | None, above=0)
        validate_argument("on_error", self.on_error, Literal["raise", "skip"])
        validate_argument("tolerance", self.tolerance, float, low=0)
        if self.tolerance != TOLERANCE and not self.equality:
            raise InputError("tolerance needs an equality")
        validate_argument("penalty", self.penalty, float | None, low=0)
        for name, label in (("penalty", "a penalty"), ("infeasible_value", "infeasible_value")):
            if getattr(self, name) is not None and not self.constrained:
                raise InputError(f"{label} needs a constraint")

    @functools.cached_property
    def objective_senses(self) -> dict[str, Sense]:
        """The sense of each objective by name, or an empty dict if single-objective."""
        senses = self.sense if isinstance(self.sense, list) else [self.sense]
        names = self.objectives
        if names is None and isinstance(self.objective, TermsByObjective):
            names = self.objective.objective_count
        count = len(senses) if names is None else names if isinstance(names, int) else len(names)
        validate_argument("the number of objectives", count, int, low=1, high=MAX_OBJECTIVES)
        if len(senses) not in (1, count):
            raise InputError(f"there are {count} objectives, but {len(senses)} senses")
        names = names if isinstance(names, list) else [f"f{i + 1}" for i in range(count)]
        if len(set(names)) < count or not all(names):
            raise InputError(f"each objective needs a name of its own, not {names!r:.200}")
        return dict(zip(names, senses * count, strict=False)) if count > 1 else {}

    @functools.cached_property
    def signs(self) -> Any:
        """`sign`, or for a multi-objective problem a vector with the sign of each objective."""
        return (
            np.array([*map(get_sign, self.objective_senses.values())])
            if self.objective_senses
            else self.sign
        )

    @property
    def functions(self) -> dict[str, Any]:
        """The objective, the constraint and the equality, by those names. Some may be None."""
        return {role: getattr(self, role) for role in ("objective", "constraint", "equality")}

    @functools.cached_property
    def terms(self) -> TermStructure | None:
        """The `TermStructure` of the functions that are `Terms`, or None if none is."""
        has_terms = any(isinstance(function, Terms) for function in self.functions.values())
        return TermStructure(self.space, self.functions, self.tolerance) if has_terms else None

    @property
    def is_compiled(self) -> bool:
        """Whether the objective is evaluated without calling Python."""
        layout = self.terms and self.terms.layouts.get("objective")
        return not layout.calls_python if layout else is_kernel(self.objective)

    @property
    def sign(self) -> float:
        """1 if the problem is minimized, and -1 if it is maximized."""
        return -1.0 if self.sense == "max" else 1.0

    @property
    def constrained(self) -> bool:
        """Whether it has a constraint or an equality."""
        return self.constraint is not None or self.equality is not None

    @property
    def is_fault_tolerant(self) -> bool:
        """Whether a run must survive calls that fail or hang."""
        return self.on_error == "skip" or self.timeout is not None
