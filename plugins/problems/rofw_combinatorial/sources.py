"""Validation for problem families whose instance can come from one of several parameters."""

import math

import numpy as np

import rofw
from rofw_combinatorial.tokens import MAX_MAGNITUDE


def select_source(family: rofw.ProblemFamily) -> str:
    """Return the one given parameter of `family.sources`. Reject options of the other sources."""
    sources = family.sources
    given = [name for name in sources if getattr(family, name) is not None]
    if len(given) != 1:
        found = f", not {' and '.join(given)}" if given else ""
        raise rofw.InputError(f"give one of {', '.join(sources)}{found}")
    optional = {name for companions in sources.values() for name in companions}
    if inapplicable := optional & family.changed.keys() - set(sources[given[0]]):
        raise rofw.InputError(f"{min(inapplicable)} has no meaning with {given[0]}")
    return given[0]


def check_optimum(family: rofw.ProblemFamily, known: float | None, source: str) -> float | None:
    """Return `known`, the optimum from `source`. Raise if `family.optimum` differs from it."""
    given = family.optimum
    if given is not None and known is not None and not math.isclose(given, known, rel_tol=1e-9):
        raise rofw.InputError(
            f"optimum is {given:.15g}, but {source} gives {known:.15g}. Drop one."
        )
    return known


def to_finite_array(name: str, given: object, dimensions: int) -> rofw.Array:
    """Return the parameter `name` as a float array. Reject values beyond ±`MAX_MAGNITUDE`."""
    array = to_float_array(name, given, dimensions)
    check_magnitudes(name, array, MAX_MAGNITUDE)
    return array


def to_float_array(name: str, given: object, dimensions: int) -> rofw.Array:
    """Return a float copy of the parameter `name`. Masked entries become NaN."""
    shape = "a list of numbers" if dimensions == 1 else "rows of numbers, all of one length"
    try:
        array = np.array(given, dtype=float, order="C")
    except (TypeError, ValueError, OverflowError):
        raise rofw.InputError(f"{name} must be {shape}") from None
    if array.ndim != dimensions or not array.size:
        raise rofw.InputError(f"{name} must be {shape}")
    if isinstance(given, np.ma.MaskedArray):
        array[np.ma.getmaskarray(given)] = np.nan
    return array


def check_magnitudes(name: str, array: rofw.Array, limit: float, advice: str = "") -> None:
    if len(invalid_indices := np.argwhere(~(np.abs(array) <= limit))):
        index = invalid_indices[0].tolist()
        cause = f"{name}{index} is not a finite number within ±{limit:g}"
        raise rofw.InputError(f"{cause}. {advice}" if advice else cause)


def has_exact_sums(values: rofw.Array, max_sum: float) -> bool:
    """Return whether `values` are integers whose sums, up to `max_sum`, are exact in float64."""
    return bool(max_sum < 2**53 and (values == np.floor(values)).all())
