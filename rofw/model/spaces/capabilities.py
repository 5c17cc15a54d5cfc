"""The optional structure that a space can offer to algorithms."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, Literal

import attrs
import numpy as np
from numpy.typing import ArrayLike

from rofw.jit.compile import compiled
from rofw.jit.decorator import Kernel, kernel
from rofw.utils.containers import Array

# The attributes of `Space` that `Algorithm.requires` can name.
SpaceCapability = Literal["domains", "box", "enumeration", "is_permutation", "is_finite"]
MAX_SOLUTION_COUNT = 2**63 - 1
_DESCRIPTIONS: dict[SpaceCapability, str] = {
    "domains": "finite domains (Bits, Subset, Integers, discrete named variables)",
    "box": "a box (Reals, named variables)",
    "enumeration": "an enumeration (every finite built-in space)",
    "is_permutation": "all permutations (Permutation)",
    "is_finite": "finitely many solutions (no continuous variable)",
}


def describe_capabilities(capabilities: Iterable[SpaceCapability]) -> str:
    """Return a phrase for a space that has any one of `capabilities`."""
    return "a space with " + " or ".join(_DESCRIPTIONS[name] for name in capabilities)


@kernel
def get_entry(shape: object, x: Array, i: int) -> int:
    index: int = x[i]
    return index


@kernel
def set_entry(shape: object, x: Array, i: int, index: int) -> None:
    x[i] = index


def _convert_sizes(sizes: ArrayLike) -> Array:
    return np.asarray(sizes, np.int64)


@attrs.frozen(eq=False)
class Domains:
    """Declares that each variable takes one of finitely many values, which are numbered from 0.

    Any combination of values is a solution, after the space's `repair` if it has one. Variable `i`
    is stored in `x[i]`, by default as the index of its value.

    Parameters
    ----------
    sizes
        The number of values of each variable.
    get_index
        The kernel `get_index(shape, x, i)`, which returns the index of variable `i`'s value.
    set_index
        The kernel `set_index(shape, x, i, index)`, which sets variable `i` to the value at `index`.
    shape
        The constants that both kernels receive.
    """

    sizes: Array = attrs.field(converter=_convert_sizes)
    get_index: Callable[[Any, Array, int], int] = get_entry
    set_index: Callable[[Any, Array, int, int], None] = set_entry
    shape: Any = 0

    @property
    def stores_indices(self) -> bool:
        """Whether `x[i]` is the index of variable `i`'s value, as on `Integers`."""
        return self.get_index is get_entry

    def read_indices(self, rows: Array) -> Array:
        """Return the value indices of the solutions `rows`: `rows` itself if `stores_indices`."""
        if self.stores_indices:
            return rows
        indices = np.empty(rows.shape, np.int64)
        compiled(_make_converter(self.get_index, self.set_index))(self.shape, rows, indices, True)
        return indices

    def write_indices(self, rows: Array, indices: Array) -> None:
        """Set the solutions `rows` to the values whose indices are in the matrix `indices`."""
        if not self.stores_indices:
            convert = compiled(_make_converter(self.get_index, self.set_index))
            convert(self.shape, rows, indices, False)
        elif indices is not rows:
            rows[:] = indices


@functools.cache
def _make_converter(get_index: Kernel, set_index: Kernel) -> Kernel:
    @kernel
    def convert_rows(shape: object, rows: Array, indices: Array, should_read: bool) -> None:
        for row in range(len(rows)):
            for i in range(rows.shape[1]):
                if should_read:
                    indices[row, i] = get_index(shape, rows[row], i)
                else:
                    set_index(shape, rows[row], i, indices[row, i])

    return convert_rows


def _limit_count(count: int) -> int:
    return min(count, MAX_SOLUTION_COUNT)


@attrs.frozen(eq=False)
class Enumeration:
    """A cyclic order of all the solutions of a space.

    Parameters
    ----------
    advance
        The kernel `advance(shape, x)`, which replaces `x` with the next solution. The first
        solution follows the last.
    count
        The number of solutions. A number above 2⁶³ - 1 is stored as 2⁶³ - 1.
    shape
        The constants that `advance` receives.
    """

    advance: Callable[[Any, Array], None]
    count: int = attrs.field(converter=_limit_count)
    shape: Any = 0


@functools.cache
def _make_incrementer(get_index: Kernel, set_index: Kernel) -> Kernel:
    @kernel
    def increment_indices(constants: tuple[Array, object], x: Array) -> None:
        """Increment the value indices of `x` as a mixed-radix number, wrapping to 0."""
        sizes, shape = constants
        for i in range(x.size - 1, -1, -1):
            index = get_index(shape, x, i) + 1
            set_index(shape, x, i, index if index < sizes[i] else 0)
            if index < sizes[i]:
                break

    return increment_indices


def enumerate_domains(domains: Domains) -> Enumeration:
    """Return the lexicographic order of all combinations of values."""
    sizes = domains.sizes
    count = math.prod(sizes[sizes > 1][:64].tolist())  # 64 factors exceed `MAX_SOLUTION_COUNT`
    advance = _make_incrementer(domains.get_index, domains.set_index)
    return Enumeration(advance, count, (sizes, domains.shape))
