"""Knapsack items as a plain table, whose header says which column is which."""

from collections.abc import Sequence

import numpy as np

import rofw
from rofw_combinatorial import headers, tables
from rofw_combinatorial.headers import ColumnSpec
from rofw_combinatorial.knapsack.items import Items
from rofw_combinatorial.knapsack.subtotals import find_item_rows

_WEIGHT = ColumnSpec("weight weights mass wt w", headers.MASSES)
_VALUE = ColumnSpec("value values profit profits worth v", headers.MONEY)
_QUANTITY = ColumnSpec("copies quantity qty count", "available stock pcs")


def _find_named_column(cells: rofw.Table, name: str) -> int:
    known = [header.casefold() for header in headers.get_headers(cells)]
    if known.count(name.casefold()) != 1:
        raise rofw.make_unknown_name_error("column", name, headers.get_headers(cells))
    return known.index(name.casefold())


def read_table_items(
    cells: rofw.Table, capacity: float | None, objectives: Sequence[str] = ()
) -> Items:
    """Return the items in `cells`. If multi-objective, `objectives` names the value columns."""
    weight, quantity = (headers.find_column(cells, spec) for spec in (_WEIGHT, _QUANTITY))
    found: list[int | None] = [_find_named_column(cells, name) for name in objectives]
    found = found or [headers.find_column(cells, _VALUE)]
    value = [column for column in found if column is not None]
    if weight is None or not value or weight in value:
        first = ", ".join(map(repr, headers.get_headers(cells)))
        cause = "a table of items needs a header with the columns weight and value"
        raise cells.error(0, f"{cause}, and numbers below both. It starts {first:.100}")
    if quantity is not None:
        header = headers.get_headers(cells)[quantity]
        cause = f"the column {header!r} is not supported. Repeat the rows, or give copies for all."
        raise cells.error(0, cause)
    if capacity is None:
        raise rofw.InputError(f"{cells.path} is a table of items, so give the capacity too")
    table = headers.apply_headers(cells)
    values = np.column_stack([tables.read_numbers(table, v, "a value", low=0) for v in value])
    weights = tables.read_numbers(table, weight, "a weight", low=0)
    others = [column for i, column in enumerate(table.columns) if i not in (weight, *value)]
    kept = find_item_rows(table, others, np.column_stack([values, weights]))
    if not kept.all():
        table = tables.select_rows(table, kept)
    names = tables.find_row_names(table, (weight, *value))
    return Items(
        values[kept].T if objectives else values[kept, 0], weights[kept], capacity, names=names
    )
