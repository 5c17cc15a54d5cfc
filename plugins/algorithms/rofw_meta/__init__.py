"""Algorithms that run other algorithms."""

import rofw
from rofw_meta.auto import Auto
from rofw_meta.memetic import Memetic
from rofw_meta.sequence import Sequence


@rofw.hookimpl
def rofw_algorithms() -> list[type[rofw.Algorithm]]:
    return [Auto, Sequence, Memetic]


@rofw.hookimpl
def rofw_defaults() -> dict[str, str]:
    return {"algorithm": "auto"}
