"""Detection of adjacency lists, whose list of neighbours would otherwise become one vertex."""

import re

from rofw import Table

_DELIMITER = re.compile(r"\s*[,;|]\s*")
_INTEGER_WITH_DECIMAL_COMMA = re.compile(r"\d+,0")
_SAMPLED_ROWS = 1000


def reject_adjacency_lists(table: Table, ends: tuple[int, int]) -> None:
    """Raise if a cell in the columns `ends` lists several vertices."""
    columns = [table.columns[index][:_SAMPLED_ROWS].tolist() for index in ends]
    vertices = {*columns[0], *columns[1]}
    for cells, opposite in (columns, columns[::-1]):
        if (row := _find_list_row(cells, opposite, vertices)) is not None:
            cause = f"{cells[row]!r:.60} could be one vertex or an adjacency list"
            raise table.error(row, f"{cause}. List one edge in each row, or rename the vertex.")


def _find_list_row(cells: list[str], opposite: list[str], vertices: set[str]) -> int | None:
    """Return the first row whose cell looks like a list of vertices, or None.

    A name such as `Paris, Texas` also has a delimiter, but occurs in the `opposite` column too.
    """
    if all(map(_INTEGER_WITH_DECIMAL_COMMA.fullmatch, cells)):
        return None
    opposite_has_delimiter = any(map(_DELIMITER.search, opposite))
    opposite_has_space = any(" " in cell for cell in opposite)
    list_count = sum(bool(_DELIMITER.search(cell)) for cell in cells)
    has_row_per_vertex = len(set(opposite)) == len(opposite) and list_count > len(cells) / 2
    for row, cell in enumerate(cells):
        parts = [part.strip("[]{}()'\" ") for part in _DELIMITER.split(cell)]
        if len(parts) > 1:
            is_list = vertices.issuperset(parts)
            if not opposite_has_delimiter:
                is_list |= has_row_per_vertex or not vertices.isdisjoint(parts)
        else:
            words = parts[0].split()
            is_list = len(words) > 1 and not opposite_has_space
            is_list = is_list and all(word in vertices or word.isdecimal() for word in words)
        if is_list:
            return row
    return None
