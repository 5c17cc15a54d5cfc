"""Formatting of solutions with the instance's names, or else with 1-based numbers."""

from collections.abc import Callable

from rofw import Array

SolutionFormatter = Callable[[Array], list[str]]


def _format_name(names: Array | None, index: int) -> str:
    """Return `names[index]` collapsed to one line, or `index + 1` if `names` is None."""
    return str(index + 1) if names is None else " ".join(names[index].split())


def make_permutation_formatter(names: Array | None = None) -> SolutionFormatter:
    """Return a function that lists the name of the item at each position of a permutation."""
    return lambda x: [_format_name(names, int(item)) for item in x]


def make_vector_formatter(names: Array | None = None) -> SolutionFormatter:
    """Return a function that lists `name: value` for each variable of a vector."""
    return lambda x: [f"{_format_name(names, i)}: {value}" for i, value in enumerate(x)]
