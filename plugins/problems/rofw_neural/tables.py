"""Conversion of files, arrays, data frames and scikit-learn's data sets to a `rofw.Table`."""

import math
import numbers
import os
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import rofw
from rofw import Array
from rofw_neural.typed_cells import parse_typed_column

BUNDLED_DATASETS = ("breast_cancer", "diabetes", "digits", "iris", "wine")


@attrs.frozen(eq=False)
class InMemoryTable(rofw.Table):
    """A table built from in-memory data. Its numeric columns remain float arrays."""

    categorical: frozenset[int] = frozenset()  # columns with a categorical dtype

    def numbers(self, column: int, low: float = -math.inf, high: float = math.inf) -> Array | None:
        cells = self.columns[column]
        return cells if cells.dtype == float else super().numbers(column, low, high)


def load_table(
    source: Any,
    source_name: str,
    header: bool | None = None,
    y: object = None,
    keep_empty_columns: bool = False,
) -> rofw.Table:
    """Return `source` as a table, with `y` appended as the last column if given.

    `source_name` identifies the source in error messages.
    """
    if isinstance(source, str) and source in BUNDLED_DATASETS:
        return _load_bundled_dataset(source)
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if not path.exists() and not path.suffix and len(path.parts) == 1:
            choices = rofw.make_unknown_name_error("data set", str(path), BUNDLED_DATASETS)
            raise rofw.InputError(f"{path}: no such file, and {choices}")
        return rofw.read_table(path, header, gaps=keep_empty_columns)
    if is_pair(source):
        source, y = source
    return _make_table(source, source_name, y)


def is_pair(source: object) -> bool:
    """Return whether `source` is a pair (X, y), as opposed to a table of two rows."""
    if not isinstance(source, tuple | list) or len(source) != 2:
        return False
    try:
        return isinstance(source[0], dict) or np.ndim(source[0]) == 2
    except ValueError:
        return True  # a ragged X, which `load_table` rejects


def format_cell(cell: object) -> str:
    """Return `cell` as a category label: "" if it is missing, and an integer without ".0"."""
    if isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Integral):
        number = float(cell)
        return "" if math.isnan(number) else repr(number + 0.0).removesuffix(".0")
    stripped = "" if cell is None else str(cell).strip()
    return "" if stripped.lower() in rofw.MISSING or stripped in ("<NA>", "NaT") else stripped


def format_column(table: rofw.Table, column: int) -> list[str]:
    return format_cells(table.columns[column])


def format_cells(column: Array) -> list[str]:
    cells = column.tolist()
    text_by_cell = {cell: format_cell(cell) for cell in set(cells)}
    return [text_by_cell.get(cell, "") for cell in cells]  # NaN is not equal to itself


def read_finite_numbers(table: rofw.Table, column: int) -> Array | None:
    """Return `table.numbers(column)`, but raise `InputError` for a magnitude above 1e150."""
    values = table.numbers(column)
    if values is not None and (is_too_large := np.abs(values) > 1e150).any():
        row = int(is_too_large.argmax())
        raise table.error(row, f"{values[row]:g} in column {table.names[column]!r} is too large")
    return values


def read_feature_numbers(table: rofw.Table, column: int) -> Array | None:
    """Like `read_finite_numbers`, but also convert booleans, dates and durations to numbers."""
    values = read_finite_numbers(table, column)
    return parse_typed_column(table.columns[column]) if values is None else values


def is_categorical(table: rofw.Table, column: int) -> bool:
    """Return whether the column's type says that each distinct value is a category."""
    return isinstance(table, InMemoryTable) and column in table.categorical


def _load_bundled_dataset(name: str) -> InMemoryTable:
    with rofw.exclude_from_timing():
        from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    y = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    frame = _make_table(bunch.data, name, y)
    return attrs.evolve(frame, names=[*map(str, bunch.feature_names), "target"], has_header=True)


def _make_table(source: Any, source_name: str, y: object) -> InMemoryTable:
    if hasattr(source, "columns") or isinstance(source, dict):
        keys = list(getattr(source, "columns", source))
        names, raw_columns = [str(key) for key in keys], [source[key] for key in keys]
        has_header = keys != list(range(len(keys)))
    else:
        matrix = _to_array(source.toarray() if _is_small_sparse(source) else source)
        if matrix.ndim != 2:
            shapes = "a file, a data frame, rows of one length, or a pair (X, y)"
            raise rofw.InputError(f"{source_name} must be {shapes}, not {source!r:.60}")
        names = [str(i) for i in range(matrix.shape[1])]
        raw_columns = list(matrix.T)
        has_header = False
    if y is not None:
        names.append(next(n for n in ("target", "y", "(target)") if n not in names))
        raw_columns.append(y)
    columns = [
        _convert_column(cells, f"{source_name}: column {name!r}")
        for name, cells in zip(names, raw_columns, strict=True)
    ]
    if not columns or not len(columns[0]):
        raise rofw.InputError(f"{source_name} is empty")
    row_count = len(columns[0])
    for name, column in zip(names, columns, strict=True):
        if len(column) != row_count:
            raise rofw.InputError(
                f"{source_name} has {row_count:,} rows, but {name!r} has {len(column):,}"
            )
    categorical = frozenset(i for i, cells in enumerate(raw_columns) if _has_category_type(cells))
    untyped = (cells for cells in map(_to_array, raw_columns) if cells.dtype.kind in "OUT")
    dotted_text = {
        cell.strip() for cells in untyped for cell in cells.flat if _is_dotted_text(cell)
    }
    frame = InMemoryTable(
        source_name,
        names,
        columns,
        np.arange(row_count),
        has_header,
        ",",
        categorical,
        is_frame=True,
    )
    return attrs.evolve(frame, dotted_text=frozenset(dotted_text))


def _is_dotted_text(cell: object) -> bool:
    return isinstance(cell, str) and "." in cell


def _has_category_type(cells: object) -> bool:
    return str(getattr(cells, "dtype", "")).lower().startswith("categor")


def _is_small_sparse(source: Any) -> bool:
    """Return whether `source` is sparse. Raise if its dense form exceeds the memory limit."""
    if sparse := hasattr(source, "toarray"):
        # The table, the scaled inputs and the training rows each hold every cell.
        rofw.check_memory("the sparse matrix, made dense,", 24 * math.prod(source.shape))
    return sparse


def _to_array(values: object) -> Array:
    # Without dtype=object, NumPy converts a mixed list to strings and rejects a ragged list.
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def _convert_column(values: object, source_name: str) -> Array:
    """Return `values` as a one-dimensional array of floats or of strings."""
    cells = _to_array(values)
    cells = cells[:, 0] if cells.shape[1:] == (1,) else cells
    if cells.ndim != 1 or cells.dtype.kind == "c":
        raise rofw.InputError(f"{source_name} must hold one real number or one string for each row")
    if cells.dtype.kind == "b":
        return np.asarray(np.array(["False", "True"], np.dtypes.StringDType())[cells.astype(int)])
    # As floats, integer categories beyond 2**53 would merge.
    if cells.dtype.kind == "f" or (cells.dtype.kind in "iu" and not _has_category_type(values)):
        return cells.astype(float)
    return np.array([format_cell(cell) for cell in cells.tolist()], np.dtypes.StringDType())
