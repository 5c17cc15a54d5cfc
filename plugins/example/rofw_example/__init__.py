"""A template plugin. Each `@rofw.kernel` is optional: without it, the code runs as Python."""

from collections.abc import Sequence

import rofw
from rofw_example.allocation import Allocation
from rofw_example.differencing import DIFFERENCING
from rofw_example.partition import Partition
from rofw_example.pbil import Pbil
from rofw_example.records import Records
from rofw_example.spread import spread_chart
from rofw_example.threshold import Threshold


@rofw.hookimpl
def rofw_problems() -> list[type[rofw.ProblemFamily]]:
    return [Partition, Allocation]


@rofw.hookimpl
def rofw_algorithms() -> list[type[rofw.Algorithm]]:
    return [Threshold, Pbil]


@rofw.hookimpl
def rofw_strategies() -> list[rofw.Strategy]:
    return [DIFFERENCING]


@rofw.hookimpl
def rofw_observers() -> list[type[rofw.Observer]]:
    return [Records]


@rofw.hookimpl
def rofw_charts(runs: Sequence[rofw.Result]) -> list[rofw.Chart]:
    return [spread_chart(runs)] if runs[0].problem == Partition.name else []
