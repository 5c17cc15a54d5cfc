"""Parsing numbers with a decimal point or comma, thousands separators, or a currency sign."""

import math
import re
from typing import Literal

import numpy as np

from rofw.utils.containers import Array

DecimalMark = Literal[".", ","]

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a"})
UNIT_SYMBOL = re.compile(r"[$€£¥₹%]")
_LOOKALIKES = str.maketrans("−–\u00a0\u202f\u2009’", "--   '")
_PROBE_CELL_COUNT = 50


def _compile_number_pattern(decimal_mark: DecimalMark) -> re.Pattern[str]:
    group = "[, ']" if decimal_mark == "." else "[. ']"
    # The last group has three digits. In India those before it have two.
    integer_part = (
        rf"\d+|[1-9]\d{{0,2}}(?P<group>{group})(?:(?:\d{{3}}(?P=group))*|(?:\d\d,)+)\d{{3}}"
    )
    return re.compile(
        rf"[-+]?(?:(?:{integer_part})(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)(?:[eE][-+]?\d+)?|[-+]?inf"
    )


_PATTERNS = {decimal_mark: _compile_number_pattern(decimal_mark) for decimal_mark in (".", ",")}
_NUMBER_WITH_SYMBOLS = re.compile(r"(?P<sign>[-+]?)[$€£¥₹]? ?(?P<digits>.+?) ?(?P<after>[$€£¥₹%]?)")


def parse_number(cell: str, decimal_mark: DecimalMark) -> float | None:
    """Parse `cell` with `decimal_mark`. Return NaN for a missing value, and None for other text."""
    text = cell.translate(_LOOKALIKES).lower()
    if text in MISSING:
        return math.nan
    if text[0] + text[-1] == "()":  # accounting notation for a negative number
        text = f"-{text[1:-1]}"
    parts = _NUMBER_WITH_SYMBOLS.fullmatch(text)
    number = parts and _PATTERNS[decimal_mark].fullmatch(parts["sign"] + parts["digits"])
    if not (parts and number):
        return None
    digits = number[0].replace(number["group"], "") if number["group"] else number[0]
    return float(digits.replace(decimal_mark, ".")) / (100 if parts["after"] == "%" else 1)


def is_number(cell: str) -> bool:
    """Return whether a table cell is a finite number, with a decimal point or a decimal comma.

    Parameters
    ----------
    cell
        The cell's stripped text. A missing value is not a number.
    """
    values = parse_number(cell, "."), parse_number(cell, ",")
    return any(value is not None and math.isfinite(value) for value in values)


def is_text(cell: str) -> bool:
    """Return whether `cell` is neither a number nor a missing value."""
    return parse_number(cell, ".") is None and parse_number(cell, ",") is None


def parse_column(cells: Array, decimal_mark: DecimalMark) -> Array | None:
    """Apply `parse_number` to all `cells`. Return None if any of them is not a number."""
    if any(parse_number(cell, decimal_mark) is None for cell in cells[:_PROBE_CELL_COUNT]):
        return None
    # NumPy converts plain numbers many times faster, but would also accept 1_000.
    excluded_characters = "_." if decimal_mark == "," else "_"
    if all((np.strings.find(cells, character) < 0).all() for character in excluded_characters):
        try:
            return (cells if decimal_mark == "." else np.strings.replace(cells, ",", ".")).astype(
                float
            )
        except ValueError:
            pass
    values, cache = np.empty(len(cells)), dict[str, float]()
    for row, cell in enumerate(cells):
        if (value := cache[cell] if cell in cache else parse_number(cell, decimal_mark)) is None:
            return None
        values[row] = value
        if len(cache) < 100_000:
            cache[cell] = value
    return values
