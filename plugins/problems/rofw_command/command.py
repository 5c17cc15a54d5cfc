"""An external program as the objective: it takes values as arguments and prints a number."""

import math
import os
import re
import shutil
import string
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

import rofw

_MAX_STDERR_CHARACTERS = 500  # quoted in the error message when the program fails


@attrs.frozen
class Program:
    """The objective that runs a command line and parses the last line of its output.

    Each of `arguments` is a list of (literal text, variable name or None) segments. An argument
    that names an inactive variable is omitted.
    """

    arguments: list[list[tuple[str, str | None]]]
    directory: Path
    objective_count: int

    def __call__(self, values: Mapping[str, object]) -> float | list[float]:
        command = [
            "".join(text + (_format_value(values[name]) if name else "") for text, name in segments)
            for segments in self.arguments
            if all(name in values for _, name in segments if name)
        ]
        completed = rofw.run_program(command, self.directory)
        last_line = (completed.output.strip().splitlines() or [""])[-1]
        try:
            words = (
                re.split(r"[\s,;]+", last_line.strip()) if self.objective_count > 1 else [last_line]
            )
            numbers = list(map(float, words))
        except ValueError:
            numbers = []
        if (
            completed.status
            or len(numbers) != self.objective_count
            or any(map(math.isnan, numbers))
        ):
            mismatch = (
                f"not {self.objective_count} numbers" if self.objective_count > 1 else "no number"
            )
            failure = (
                f"ended with status {completed.status}"
                if completed.status
                else f"printed {last_line!r:.80}, which is {mismatch}"
            )
            errors = "".join(
                c if c.isprintable() else " "
                for c in completed.errors.strip()[-_MAX_STDERR_CHARACTERS:]
            )
            detail = f": {errors}" if errors else ""
            raise rofw.ObjectiveError(f"the program {failure}{detail}")
        return numbers if self.objective_count > 1 else numbers[0]


def _format_value(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Command(rofw.ProblemFamily, name="command"):
    """Optimize an external program. The last line that it prints is the objective value."""

    objective_label = "objective value"

    run: list[str] = rofw.param(help="The program and its arguments. {name} is a variable's value.")
    variables: dict[str, Any] = rofw.param(help="A list or a range for each variable's name.")
    sense: Literal["min", "max"] | list[Literal["min", "max"]] = rofw.param(
        "min", help="Whether to minimize or maximize, or a list with one sense per objective."
    )
    objectives: int | list[str] | None = rofw.param(
        None, help="The number or names of the objectives, if the last line has several."
    )
    timeout: float | None = rofw.param(
        None, above=0, help="The time limit of one call, in seconds."
    )
    on_error: Literal["raise", "skip"] = rofw.param("skip", help="Whether a failure ends the run.")
    noisy: bool = rofw.param(False, help="Whether the same arguments give varying values.")
    folder: Path = rofw.param(
        Path(), help="The working directory. By default, that of the study file."
    )

    def build(self) -> rofw.Problem:
        space = {}
        for name, spec in self.variables.items():
            with rofw.prefix_errors(f"variables.{name}"):
                space[name] = rofw.parse_variable(spec)
        directory = Path(self.folder).resolve()
        arguments = [self._parse_argument(argument) for argument in self.run[1:]]
        if unused_names := space.keys() - {name for segments in arguments for _, name in segments}:
            name = next(iter(unused_names))
            raise rofw.InputError(f"no argument in run has {{{name}}}, so it could have no effect")
        senses = self.sense if isinstance(self.sense, list) else [self.sense]
        given = self.objectives or senses
        count = given if isinstance(given, int) else len(given)
        program = Program(
            [[(self._find_executable(directory), None)], *arguments], directory, count
        )
        options = {n: getattr(self, n) for n in ("timeout", "on_error", "noisy", "objectives")}
        return rofw.Problem(program, space, self.sense, evals=100, **options)

    def list_program_files(self) -> list[Path]:
        """Return the executable and each argument that names a file, such as a script."""
        directory = Path(self.folder).resolve()
        names = (argument.rpartition("=")[2] for argument in self.run[1:])
        paths = [Path(self._find_executable(directory)), *(directory / name for name in names)]
        return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 (takes any text)

    def _find_executable(self, directory: Path) -> str:
        """Return the absolute path of `run[0]`: from PATH, or relative to `directory`."""
        name = self.run[0] if self.run else ""
        if not directory.is_dir():
            raise rofw.InputError(f"there is no directory {directory}")
        if found := shutil.which(directory / name if Path(name).name != name else name):
            return str(Path(found).absolute())
        message = f"run: there is no program {name!r}."
        if (directory / name).is_file():
            advice = f" For the file in {directory}, write ./{name} and make it executable."
            message += advice.replace("././", "./")
        raise rofw.InputError(message)

    def _parse_argument(self, argument: str) -> list[tuple[str, str | None]]:
        """Split `argument` into (literal text, variable name or None) segments."""
        advice = "For a brace itself, write it twice."
        try:
            parsed = list(string.Formatter().parse(argument))
        except ValueError:
            raise rofw.InputError(f"run: {argument!r:.80} has a lone brace. {advice}") from None
        for _, name, format_spec, conversion in parsed:
            if name is not None and (name not in self.variables or format_spec or conversion):
                known = ", ".join(f"{{{known}}}" for known in self.variables)
                raise rofw.InputError(f"run: {argument!r:.80} may name only {known}. {advice}")
        return [(text, name) for text, name, _, _ in parsed]
