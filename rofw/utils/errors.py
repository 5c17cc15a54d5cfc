"""Exceptions that are shown to the user without a traceback, and helpers for their messages."""

import contextlib
import difflib
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path


class InputError(ValueError):
    """An invalid name, parameter or file. The message gives the cause and the location."""


class ObjectiveError(ValueError):
    """An objective or a constraint returned a value that is not a number."""


def make_unknown_name_error(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `choices`.

    Parameters
    ----------
    kind
        What the name refers to, such as "algorithm".
    name
        The invalid name.
    choices
        The valid names.

    Returns
    -------
    InputError
        An error whose message suggests the closest matches and lists all valid names.
    """
    sorted_choices = sorted(choices)
    close_matches = difflib.get_close_matches(str(name).lower(), sorted_choices, n=3, cutoff=0.6)
    hint = f" Did you mean {' or '.join(map(repr, close_matches))}?" if close_matches else ""
    return InputError(
        f"unknown {kind} {name!r}.{hint} Choices: {', '.join(sorted_choices) or 'none'}."
    )


@contextlib.contextmanager
def prefix_errors(prefix: object) -> Iterator[None]:
    """Return a context manager that prefixes the message of any `InputError` raised inside it.

    Parameters
    ----------
    prefix
        The location, such as a file name. If it is empty or None, the error is left unchanged.
    """
    try:
        yield
    except InputError as error:
        if not prefix:
            raise
        raise InputError(f"{prefix}: {error}") from None


def format_error_location(error: BaseException) -> str:
    """Return " (file, line N)" for the innermost traceback frame in user code, or "" if none."""
    internal_prefixes = (str(Path(__file__).parents[1] / "_")[:-1], "<")
    frames = traceback.extract_tb(error.__traceback__)
    user_frames = [
        f
        for f in frames
        if not f.filename.startswith(internal_prefixes) and "pluggy" not in f.filename
    ]
    return f" ({user_frames[-1].filename}, line {user_frames[-1].lineno})" if user_frames else ""
