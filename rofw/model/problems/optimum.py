"""Comparison of costs with a target or an optimum, within rounding error. Lower is better."""

import numbers
from collections.abc import Iterable
from typing import Any, Protocol

from rofw.jit.primitives import LARGE_INTEGER_MESSAGE
from rofw.model.objective import Sense, get_sign
from rofw.utils.errors import InputError


def get_rounding_tolerance(value: float) -> float:
    """Return the difference near `value` that the order of summation alone can explain.

    The cap prevents a large offset, such as 1e15, from hiding real differences.
    """
    return min(1e-13 * abs(value), 1e-6)


def is_target_reached(cost: Any, target: float) -> Any:
    """Return whether `cost` (a number, or an array elementwise) is at most `target`."""
    return cost <= target + get_rounding_tolerance(target)


def is_optimum_disproved(cost: float, optimum: float) -> bool:
    """Return whether `cost` is below the claimed `optimum` by more than rounding error."""
    return cost < optimum - min(1e-9 * (abs(optimum) or 1.0), 1e-3)


class RunWithOptimum(Protocol):
    """The fields that `find_known_optimum` reads from a finished or running run."""

    @property
    def sense(self) -> Sense: ...
    @property
    def optimum(self) -> float | None: ...
    @property
    def best(self) -> float | None: ...


def find_known_optimum(results: Iterable[RunWithOptimum]) -> float | None:
    """Return the optimum that any of `results` knows, or None if another disproved it."""
    runs = list(results)
    optimum = next((run.optimum for run in runs if run.optimum is not None), None)
    if optimum is None:
        return None
    sign = get_sign(runs[0].sense)
    # A run that disproved the optimum reports it as None.
    best_values = (run.best for run in runs if run.optimum is None)
    is_disproved = any(
        best is not None and is_optimum_disproved(sign * best, sign * optimum)
        for best in best_values
    )
    return None if is_disproved else optimum


def reject_inexact_targets(**targets: object) -> None:
    """Reject integer `targets` beyond 2**53, which worse values would reach after rounding."""
    for name, value in targets.items():
        if isinstance(value, numbers.Integral) and abs(int(value)) > 2**53:
            raise InputError(f"{name} is {value}, and {LARGE_INTEGER_MESSAGE}")
