"""Formatting of numbers and user-supplied text for terminals, reports and CSV files."""

import math
import re

# Control characters but tab and newline, bidirectional overrides, and what UTF-8 or XML rejects.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# Spreadsheets in East Asian locales also accept the full-width forms of these operators.
_FORMULA_START = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
_SIGNED_NUMBER = re.compile(r"[-+](\d+(,\d{3})*\.?\d*|\.\d+)([eE][-+]?\d+)?%?", re.ASCII)


def printable(text: object) -> str:
    """Replace control characters, which a terminal would interpret, with U+FFFD.

    Parameters
    ----------
    text
        Any object. It is converted with `str`. Tabs and newlines are kept.
    """
    return _UNPRINTABLE.sub("\ufffd", str(text))


def spreadsheet_text(cell: object) -> object:
    """Escape a CSV cell against formula injection.

    Parameters
    ----------
    cell
        The cell's value.

    Returns
    -------
    object
        `cell` with a leading `'` if a spreadsheet would parse it as a formula, else unchanged.
    """
    if isinstance(cell, str) and _FORMULA_START.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def numeral(value: float | None, digits: int = 6) -> str:
    """Format a number with thousands separators.

    Parameters
    ----------
    value
        The number. None and NaN give a dash. An integer below 1e15 keeps all of its digits.
    digits
        The number of significant digits for other values.
    """
    if value is None or math.isnan(value):
        return "–"
    if abs(value) < 1e15 and (value % 1 == 0 or abs(value) >= 10 ** (digits - 1)):
        return f"{round(value):,}"
    return f"{value:,.{digits}g}"


def duration(seconds: float | None) -> str:
    """Format a duration in a suitable unit, such as `12.3 ms`.

    Parameters
    ----------
    seconds
        The duration. None and non-finite values give a dash.
    """
    if seconds is None or not math.isfinite(seconds):
        return "–"
    for unit, size, limit in (
        ("ns", 1e-9, 999.5),
        ("µs", 1e-6, 999.5),
        ("ms", 1e-3, 999.5),
        ("s", 1, 600),
    ):
        if seconds < size * limit:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def brief(count: float | None) -> str:
    """Format a count with three significant digits and an SI prefix, such as `12.3M`.

    Parameters
    ----------
    count
        The count. Below 10,000 it is written in full. None and non-finite values give a dash.
    """
    if count is None or not math.isfinite(count):
        return "–"
    for unit, size in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= 0.9995 * size and count >= 10_000:
            return f"{count / size:.3g}{unit}"
    return f"{count:,.0f}"


def format_variable_value(value: object) -> str:
    """Format a named variable's value: a float to 6 digits, a function or class by its name."""
    return f"{value:.6g}" if isinstance(value, float) else str(getattr(value, "__name__", value))
