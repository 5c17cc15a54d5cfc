"""Booleans, dates and durations as numbers, from their text in a file or a data frame."""

import datetime
import math
import re

import numpy as np

import rofw
from rofw import Array

_BOOLEANS = {"false": 0.0, "true": 1.0}
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].+)?")
_DURATION = re.compile(r"(-?\d+ days?,? \+?)?\d+:\d\d:\d\d(\.\d+)?|-?\d+ days?")
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def parse_typed_cell(cell: str) -> float | None:
    """Return a boolean as 0 or 1, an ISO 8601 date or a duration in nanoseconds, or else None.

    Nanoseconds are what NumPy gives for `datetime64[ns]`, so every unit yields the same number.
    """
    try:
        if _DATE.fullmatch(cell):
            moment = datetime.datetime.fromisoformat(cell)
            elapsed = moment.replace(tzinfo=moment.tzinfo or datetime.UTC) - _EPOCH
            return float(elapsed // datetime.timedelta(microseconds=1) * 1000)
        if _DURATION.fullmatch(cell):
            return float(rofw.late_import("pandas").Timedelta(cell).value)
    except (ValueError, OverflowError):
        return None
    return _BOOLEANS.get(cell.lower())


def parse_typed_column(cells: Array) -> Array | None:
    """Apply `parse_typed_cell` to `cells`, with NaN if missing. Return None if any cell fails."""
    values, parsed = np.empty(len(cells)), dict[str, float]()
    for row, cell in enumerate(cells):
        if cell not in parsed:
            value = math.nan if cell.lower() in rofw.MISSING else parse_typed_cell(cell)
            if value is None:
                return None
            parsed[cell] = value
        values[row] = parsed[cell]
    return values
