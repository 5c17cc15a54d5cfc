"""The command-line syntax of values and entries, such as `sa:t0=0.9,decay=0.999`."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rofw.utils.errors import InputError, prefix_errors


class CommandLineText(str):
    """Text from the command line. As a path, it is relative to the working directory."""


def resolve_path(path: str | os.PathLike[str], directory: Path) -> Path:
    """Resolve `path` against `directory`, or the working directory for `CommandLineText`."""
    return (Path.cwd() if isinstance(path, CommandLineText) else directory) / Path(
        path
    ).expanduser()


def parse_entry(text: str) -> dict[str, object]:
    """Parse text such as `sa:t0=0.9,decay=0.999` into the table of a study's entry."""
    name, *params = re.split(r":(?=\s*[A-Za-z_][\w-]*\s*=)", text, maxsplit=1)
    with prefix_errors(text):
        table = _parse_table(params[0]) if params else {}
        if "name" in table:
            raise InputError("the name comes before the colon; to rename it, use label")
    return {"name": CommandLineText(name.strip()), **table}


def parse_value(text: str) -> Any:
    """Parse `text` as a TOML value in which bare words are strings."""
    text = text.strip()
    if text[:1] + text[-1:] == "[]":
        return [parse_value(item) for item in _split_at_commas(text[1:-1])]
    if text[:1] + text[-1:] == "{}":
        return _parse_table(text[1:-1])
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        value = tomllib.loads("value = " + re.sub(r"^([-+]?)\.(?=\d)", r"\g<1>0.", text))["value"]
    except tomllib.TOMLDecodeError:
        return CommandLineText(text)
    if isinstance(value, int | float) and "#" not in text:
        return value
    return CommandLineText(value if isinstance(value, str) else text)


def _parse_table(text: str) -> dict[str, object]:
    table: dict[str, object] = {}
    for pair in _split_at_commas(text):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or not value:
            raise InputError(f"{pair!r} is not KEY=VALUE. Lists go in brackets, as in [1,2].")
        if key in table:
            raise InputError(f"{key} is given twice")
        table[key] = parse_value(value)
    return table


def _split_at_commas(text: str) -> list[str]:
    """Split `text` at the commas that are outside brackets and quotes."""
    parts, depth = [""], 0
    for token in re.findall(r"""(?<!\w)"(?:\\.|[^"\\])*"|(?<!\w)'[^']*'|.""", text, re.DOTALL):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise InputError(f"the brackets in {text!r} do not match")
    return [part for part in parts if part.strip()]


def format_value(value: object) -> str:
    """Return the text that `parse_value` parses as `value`."""
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}={format_value(v)}" for key, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(format_value, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | os.PathLike):
        return str(value)
    text = os.fspath(value)
    bare = re.fullmatch(r"[\w./\\:~*^-]+", text) and parse_value(text) == text
    return text if bare else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def format_entry(name: str, params: Mapping[str, object]) -> str:
    return f"{name}:{format_value(params)[1:-1]}" if params else name
