"""Extracting the source location and the cause from a Numba compile error."""

import linecache
import re
import traceback
from pathlib import Path

from rofw.jit._numba.source_errors import find_source_errors
from rofw.jit.decorator import DEBUG_VARIABLE, Kernel

_MAX_TYPE_LENGTH = 60
_MESSAGE_REWRITES = {
    r"No implementation of function Function\(.*?\) found for signature: >>> ": "Numba has no ",
    r"Cannot bind .* to signature '(.*?)' due to .*?TypeError: (.*?)\"": r"For \1: \2",
    r"Untyped global name (\S+): .*'function'>": r"Mark the helper \1 with @rofw.kernel too.",
    r"No definition for lowering .*\.(\w+) = .*": r"\1 cannot be replaced. Copy into it instead.",
    r"\(none\)$": "(None). Does a kernel lack its return?",
}


def explain_failure(error: Exception, user_functions: list[Kernel]) -> str:
    """Return the message for a compile error in a kernel that calls `user_functions`."""
    report = re.sub(r"\x1b\[\d+m", "", str(error))
    location, cause = _find_location(error, report), _extract_cause(error, report)
    source_errors = [each for function in user_functions for each in find_source_errors(function)]
    if location and any(_contains_line(function, location) for function in user_functions):
        # Numba ignores a mistake in a branch that it prunes, so its own location takes precedence.
        source_errors = [each for each in source_errors if _is_at(location, each.file, each.line)]
    elif len(user_functions) == 1:  # Numba names a line of the caller, which is not the user's
        code = user_functions[0].__code__
        location = code.co_filename, code.co_firstlineno
    if source_errors:
        first_error = source_errors[0]
        location, cause = (first_error.file, first_error.line), first_error.cause
    advice = f"Set {DEBUG_VARIABLE}=1 to run kernels as plain Python."
    return f"{_format_location(location)}{cause}\n{advice}"


def _contains_line(function: Kernel, location: tuple[str, int]) -> bool:
    code = function.__code__
    return any(_is_at(location, code.co_filename, line) for *_, line in code.co_lines())


def _is_at(location: tuple[str, int], file: str, line: int | None) -> bool:
    """Compare resolved paths, because Numba reports relative ones."""
    return location[1] == line and Path(location[0]).resolve() == Path(file).resolve()


def _extract_cause(error: Exception, report: str) -> str:
    """Return a one-line cause from Numba's `report`, with known messages reworded."""
    lines = [line.strip() for line in report.splitlines()]
    lines = [line for line in lines if line and not line.startswith("Failed in nopython")] or [""]
    cause = " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]
    # If a candidate overload raised its own error, that is the real cause.
    specific = re.search(r"raised a specific error:\s+\w+: (?!Failed in)(.*)", report)
    if isinstance(error, KeyError):
        cause = f"The record or random generator has no field {error}."
    for pattern, replacement in _MESSAGE_REWRITES.items():
        cause = re.sub(pattern, replacement, cause)
    return _strip_long_types(cause + (f": {specific[1]}" if specific else ""))


def _find_location(error: Exception, report: str) -> tuple[str, int] | None:
    """Return the innermost (file, line) outside Numba.

    If `report` names none, fall back on the `loc` of the compiler objects in the traceback.
    """
    locations = re.findall(r'File "([^"]+)", line (\d+):', report)
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        if location := getattr(frame.f_locals.get("self"), "loc", None):
            locations.append((location.filename, location.line))
    user_locations = (
        (file, int(line)) for file, line in locations if "numba" not in Path(file).parts
    )
    return next(user_locations, None)


def _format_location(location: tuple[str, int] | None) -> str:
    if location is None:
        return "A kernel does not compile. "
    file, line = location
    linecache.checkcache(file)  # the file may have been edited and loaded again
    source = linecache.getline(file, line).strip()
    return f"{Path(file).resolve()}, line {line}: this kernel does not compile.\n    {source}\n"


def _strip_long_types(text: str) -> str:
    """Remove the parenthesized members of long type names such as `Walk(...)` from `text`."""
    stack = [""]
    for token in re.split(r"([()])", text):
        if token == "(":
            stack.append("")
        elif token == ")" and len(stack) > 1:
            inner = stack.pop()
            is_long_type = len(inner) > _MAX_TYPE_LENGTH and re.search(r"[A-Z]\w*$", stack[-1])
            stack[-1] += "" if is_long_type else f"({inner})"
        else:
            stack[-1] += token
    return "(".join(stack)
