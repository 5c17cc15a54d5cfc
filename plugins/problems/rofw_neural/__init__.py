"""Neural network training as an optimization problem, and scikit-learn estimators that use it."""

from typing import Any

import rofw
from rofw_neural.family import NetworkWeights
from rofw_neural.model import Model, load, trained

__all__ = ["Model", "load", "trained"]

rofw.trust_kernels(__name__)


@rofw.hookimpl
def rofw_problems() -> list[type[rofw.ProblemFamily]]:
    return [NetworkWeights]


def __getattr__(name: str) -> Any:
    """Import the estimators lazily, because importing scikit-learn is slow."""
    if name not in ("NetworkClassifier", "NetworkRegressor"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rofw_neural import estimators

    return getattr(estimators, name)
