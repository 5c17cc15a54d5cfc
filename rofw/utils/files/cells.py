"""Typed cells, from a workbook or a data frame, as the text that a `Table` holds."""

from collections.abc import Iterable


def format_cell(cell: object) -> str:
    """Return the cell as stripped text. A float keeps every digit, and 3.0 becomes `3`."""
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0")
    return str(cell).strip()


def find_dotted_text(cells: Iterable[object]) -> frozenset[str]:
    """Return the text cells that contain a point, except those that also occur as a float."""
    texts, floats = set[str](), set[float]()
    for cell in cells:
        if isinstance(cell, str) and "." in cell:
            texts.add(cell.strip())
        elif isinstance(cell, float):
            floats.add(cell)
    return frozenset(texts and texts - set(map(format_cell, floats)))
