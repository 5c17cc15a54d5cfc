"""The base class of spaces."""

import abc
import functools
import inspect
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from rofw.jit.compile import compiled
from rofw.jit.decorator import Kernel, is_jit_disabled
from rofw.jit.random import make_rng
from rofw.model.spaces.capabilities import Domains, Enumeration, enumerate_domains
from rofw.model.spaces.crossovers import Crossover, copy_parent, make_vector_crossovers
from rofw.model.spaces.moves import Moves
from rofw.model.spaces.variables import Variable
from rofw.utils.containers import Array
from rofw.utils.digests import digest_content
from rofw.utils.errors import InputError
from rofw.utils.limits import MOST_VARIABLES
from rofw.utils.params import validate_argument

if TYPE_CHECKING:
    from rofw.model.spaces.reals import Reals


class Space(abc.ABC):
    """The base class of search spaces. Each solution is a vector of `n` numbers.

    A subclass sets `sample`, and defines `moves` and `describe_invalid`. It may also set or
    override the capabilities `domains`, `box`, `enumeration` and `is_permutation`, each of which
    admits more algorithms. A subclass of a built-in space that overrides `describe_invalid`
    inherits no capability, unless it has its own `repair`.

    Parameters
    ----------
    n
        The number of variables.

    Attributes
    ----------
    wide
        The dtype of the arrays that user functions receive: `int64` or `float64`.
    dtype
        The narrower dtype that algorithms' kernels, and objectives with `data`, receive.
    sample
        The kernel `sample(shape, x, rng)`, which fills `x` with a random solution.
    shape
        The constants that `sample` and `repair` receive.
    repair
        An optional kernel `repair(shape, x, base, rng)`. The engine applies it to each complete
        candidate before evaluating it.
    variables
        The `Real`, `Int` and `Choice` variables by name. Empty unless the variables are named.
    """

    wide: ClassVar[type[Any]] = np.int64
    _narrow_dtype: ClassVar[type[Any]] = np.int32
    sample: Kernel
    shape: Any = 0
    repair: Kernel | None = None
    variables: Mapping[str, Variable] = {}

    def __init_subclass__(cls) -> None:
        for name in ("sample", "repair"):  # kernels, which must not be bound as methods
            if inspect.isfunction(function := vars(cls).get(name)):
                setattr(cls, name, staticmethod(function))

    def __init__(self, n: int) -> None:
        self.n: int = validate_argument("n", n, int, low=1, high=MOST_VARIABLES)
        # NumPy's narrow integers overflow in plain Python, where compiled code widens them.
        is_narrow = self.wide is np.int64 and not is_jit_disabled()
        self.dtype = np.dtype(self._narrow_dtype if is_narrow else self.wide)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.digest_definition() == other.digest_definition()

    def __hash__(self) -> int:
        return hash((type(self), self.n))

    def digest_definition(self) -> str:
        """Return the digest that identifies the space. For a subclass it covers all attributes."""
        is_built_in = type(self).__module__.startswith("rofw.")
        return digest_content(self._get_equality_key() if is_built_in else self)

    def _get_equality_key(self) -> tuple[ArrayLike, ...]:
        return (self.n,)

    @property
    @abc.abstractmethod
    def moves(self) -> Mapping[str, Moves]:
        """Neighbourhoods by name. The first is the default."""

    @property
    def crossovers(self) -> Mapping[str, Crossover]:
        """Crossover operators by name. The first is the default."""
        crossovers = self._make_crossovers()
        if self.domains or self.box or self.is_permutation or self._has_own_repair:
            return crossovers
        return {"copy": Crossover(copy_parent), **crossovers}  # the others may leave the space

    def _make_crossovers(self) -> dict[str, Crossover]:
        return make_vector_crossovers(self.n)

    @functools.cached_property
    def domains(self) -> Domains | None:
        """The variables' `Domains`, if every combination of finitely many values is a solution."""
        return None

    @functools.cached_property
    def box(self) -> "Reals | None":
        """A `Reals` space, if every vector within its bounds is a solution, after `repair`."""
        return None

    @functools.cached_property
    def enumeration(self) -> Enumeration | None:
        """An `Enumeration` of the solutions. By default that of `domains`, without a `repair`."""
        return enumerate_domains(self.domains) if self.domains and not self.repair else None

    @functools.cached_property
    def is_permutation(self) -> bool:
        """Whether every permutation of 0 to `n - 1` is a solution, after `repair`."""
        return False

    @functools.cached_property
    def is_finite(self) -> bool:
        """Whether `log_size` is finite."""
        return math.isfinite(self.log_size)

    @property
    def log_size(self) -> float:
        """The natural logarithm of the number of solutions, or of an upper bound on it."""
        if self.domains:
            return float(np.log(self.domains.sizes).sum())
        return self.n * math.log(2**64) if self.dtype.kind == "i" else math.inf

    @abc.abstractmethod
    def describe_invalid(self, x: Array) -> str | None:
        """Return why the vector `x` of `n` numbers is not in the space, or None if it is."""

    @property
    def is_restricted(self) -> bool:
        """Whether a plugin defines `describe_invalid`, so generic operators may leave the space."""
        return not _is_built_in(self.describe_invalid)

    @property
    def _has_own_repair(self) -> bool:
        return self.repair is not None and not _is_built_in(self.repair)

    @property
    def _inherits_capabilities(self) -> bool:
        """Whether each solution of the built-in base class is valid, or can be repaired."""
        return not self.is_restricted or self._has_own_repair

    def any_solution(self) -> Any:
        """Return a fixed valid solution, in decoded (user-facing) form."""
        x = np.zeros(self.n, self.dtype)
        compiled(self.sample)(self.shape, x, make_rng(0))
        return self.shown(x)

    def around(self, start: Array) -> "Space":
        """Return the space to use for a run whose initial solution is `start`."""
        return self

    def shown(self, x: Array) -> Any:
        """Return a decoded (user-facing) copy of the internal vector `x`."""
        return x.astype(self.wide)

    def shown_rows(self, rows: Array) -> Any:
        """Return a decoded (user-facing) copy of each internal vector in `rows`."""
        return rows.astype(self.wide)

    def check(self, solution: Any) -> Array:
        """Validate a user's `solution` and return its internal vector, or raise `InputError`."""
        return self.check_vector(solution)

    def check_vector(self, solution: ArrayLike) -> Array:
        """Validate an algorithm's `solution`, which is always a vector, and cast it to `dtype`."""
        try:
            x = np.asarray(solution, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"a solution of {self} is {self.n} numbers") from None
        if x.shape != (self.n,):
            raise InputError(f"a solution of {self} is {self.n} numbers, not shape {x.shape}")
        if reason := self.describe_invalid(x):
            raise InputError(f"not a solution of {self}: {reason}")
        return x.astype(self.dtype)


def _is_built_in(function: object) -> bool:
    return function.__module__.startswith("rofw.")


def describe_out_of_range(
    x: Array, low: Array | int, high: Array | int, is_integer: bool
) -> str | None:
    """Describe the first entry of `x` that is out of range or non-integer, or return None."""
    is_invalid = ~(
        (x >= low) & (x <= high) & np.isfinite(x) & ((x == np.floor(x)) | (not is_integer))
    )
    if not is_invalid.any():
        return None
    i = int(is_invalid.argmax())
    lower_bound, upper_bound = (np.broadcast_to(bound, x.shape)[i] for bound in (low, high))
    expected = "an integer" if is_integer else "a number"
    return (
        f"position {i} holds {x[i]:g}, which is not {expected} from {lower_bound:g} to "
        f"{upper_bound:g}"
    )


def expand_per_variable(name: str, value: ArrayLike, n: int) -> Array:
    """Return `value`, a scalar or `n` numbers, as `n` floats. Errors refer to it as `name`."""
    try:
        return np.broadcast_to(np.asarray(value, dtype=float), (n,)).copy()
    except (TypeError, ValueError):
        raise InputError(f"{name} must be one number, or one for each of {n} variables") from None
