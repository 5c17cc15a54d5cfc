"""A pandas data frame as the cells of the file that it would be saved as."""

import itertools
import re
from typing import TYPE_CHECKING

import numpy as np

from rofw.utils.containers import Array
from rofw.utils.files.cells import find_dotted_text, format_cell
from rofw.utils.files.text import Line

if TYPE_CHECKING:
    import pandas as pd

_TEXT = np.dtypes.StringDType()
_UNNAMED = re.compile(r"^Unnamed: \d+$")  # what pandas calls a blank header cell


class FrameRow(Line):
    """A row of data in memory. `number` counts from 0, and is -1 for the column labels."""

    @property
    def location(self) -> str:
        return "header" if self.number < 0 else f"row {self.number}"


def format_frame(frame: "pd.DataFrame") -> tuple[list[Array], frozenset[str]]:
    """Return each column as text below its label, and the frame's `find_dotted_text`.

    The index comes first, unless it is unnamed integers that only number the rows.
    """
    index = frame.index
    is_row_number = index.dtype.kind in "iu" and index.name is None
    has_index = not is_row_number or (len(index) == frame.shape[1] and {*index} == {*frame.columns})
    levels = [index.get_level_values(i) for i in range(index.nlevels if has_index else 0)]
    columns = [*levels, *(column for _, column in frame.items())]
    untyped = (column for column in columns if column.dtype.kind not in "iuf")
    dotted_text = find_dotted_text(itertools.chain.from_iterable(untyped))
    return [_format_column(column) for column in columns], dotted_text


def _format_column(column: "pd.Series | pd.Index") -> Array:
    parts = column.name if isinstance(column.name, tuple) else [column.name]
    label = " ".join(format_cell(part) for part in parts if part is not None).strip()
    is_filled = ~np.asarray(column.isna())
    cells = np.full(len(column) + 1, "", _TEXT)
    cells[0] = _UNNAMED.sub("", label)
    cells[1:][is_filled] = list(map(format_cell, column[is_filled].tolist()))
    return cells
