"""Progress, logs, plots and early stopping."""

import rofw
from rofw_observers.early_stop import EarlyStop
from rofw_observers.log import Log
from rofw_observers.plot import Plot
from rofw_observers.progress import ProgressBar


@rofw.hookimpl
def rofw_observers() -> list[type[rofw.Observer | rofw.Stopper]]:
    return [ProgressBar, Log, EarlyStop, Plot]


@rofw.hookimpl
def rofw_defaults() -> dict[str, str]:
    return {"progress": ProgressBar.name}
