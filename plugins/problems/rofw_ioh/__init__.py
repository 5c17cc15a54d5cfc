"""The BBOB and PBO benchmark suites, from the `ioh` package."""

import rofw
from rofw_ioh.suites import IohProblemFamily


@rofw.hookimpl
def rofw_problems() -> list[type[rofw.ProblemFamily]]:
    return [IohProblemFamily]
