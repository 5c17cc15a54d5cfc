"""Detection of total and subtotal rows in a table of items."""

import re

import numpy as np

import rofw
from rofw import Array, Table

_STEMS = ("total", "sum")
_POSSIBLE_TOTAL = re.compile(r"\b(sub)?(totals?|totale|sums?)\b|summe\b", re.IGNORECASE)
# "Total Recall" and "Dim sum" may be items, but these are not.
_CERTAIN_TOTAL = re.compile(r".*\bsub[- ]?total.*|((.* )?totals?|sum)\W*", re.IGNORECASE)


def find_item_rows(table: Table, label_columns: list[Array], quantities: Array) -> Array:
    """Return a mask of the rows that are items.

    A row is excluded if its `quantities` equal the sum of the items above it, and it is unnamed or
    labelled as a total in one of `label_columns`.
    """
    texts = [cells for cells in label_columns if not rofw.is_number(cells[0])]
    labels = dict.fromkeys(_find_unnamed_rows(texts), "") | _find_total_labels(label_columns)
    kept, start, previous_total = np.ones(len(table), bool), 0, np.zeros(quantities.shape[1])
    cumulative = quantities.cumsum(axis=0)
    for row, label in sorted(labels.items()):
        group = (
            cumulative[row - 1] - (cumulative[start - 1] if start else 0)
            if row
            else np.zeros(quantities.shape[1])
        )
        sums = (group, previous_total + group)
        tolerance = 1e-3 + 1e-9 if label else 1e-9
        adds_up = any(np.allclose(quantities[row], total, rtol=tolerance) for total in sums)
        # A row that equals the single item above it is a total only if its label is certain.
        if row and adds_up and (row - start != 1 or _CERTAIN_TOTAL.fullmatch(label)):
            kept[row], start, previous_total = False, row + 1, previous_total + group
        elif _CERTAIN_TOTAL.fullmatch(label):
            cause = (
                f"{label!r:.40} could be a name or a sum, but the rows above do not add up to it"
            )
            raise table.error(row, f"{cause}. Rename it, or drop it.")
    return kept


def _find_unnamed_rows(texts: list[Array]) -> list[int]:
    names = next((cells for cells in texts if 2 * (cells != "").sum() > len(cells)), None)
    return [] if names is None else list(np.flatnonzero(names == "").tolist())


def _find_total_labels(columns: list[Array]) -> dict[int, str]:
    found: dict[int, str] = {}
    for cells in columns:
        # Without its first letter, a stem is the same in "total" and "Total".
        parts = [part for stem in _STEMS for part in (stem[1:], stem.upper())]
        likely = np.any([np.strings.find(cells, part) >= 0 for part in parts], axis=0)
        rows = np.flatnonzero(likely).tolist()
        found |= {row: cells[row] for row in rows if _POSSIBLE_TOTAL.search(cells[row])}
    return found
