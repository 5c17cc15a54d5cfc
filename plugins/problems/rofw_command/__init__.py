"""An external program as the objective."""

import rofw
from rofw_command.command import Command


@rofw.hookimpl
def rofw_problems() -> list[type[rofw.ProblemFamily]]:
    return [Command]
