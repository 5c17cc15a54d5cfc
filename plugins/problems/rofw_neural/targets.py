"""The target column: class labels, and inference of classification or regression."""

from typing import Literal

import attrs
import numpy as np

import rofw
from rofw import Array
from rofw_neural import column_types, columns, tables
from rofw_neural.encoding import find_category_indices, normalize_category
from rofw_neural.inputs import UNSEEN

Label = str | float  # or an integer or a boolean

Task = Literal["classification", "regression"]

_MAX_INTEGER_CLASSES = 20


@attrs.frozen
class ClassLabels:
    labels: list[Label]  # the name is a key of the saved JSON

    @classmethod
    def from_column(cls, table: rofw.Table, column: int) -> "ClassLabels":
        name, cells = table.names[column], tables.format_column(table, column)
        values = tables.read_finite_numbers(table, column)
        is_exact = tables.is_categorical(table, column)
        if is_exact and (values is None or len(np.unique(values)) < len(set(cells))):
            labels: list[Label] = sorted(set(cells))
        elif values is not None:
            labels = [int(v) if v.is_integer() else v for v in np.unique(values).tolist()]
        elif columns.is_id_like(cells):
            raise rofw.InputError(
                f"{table.path}: the target {name!r} holds unique ids, not classes"
            )
        else:
            labels = sorted(set(cells))
            _reject_variant_spellings(table, cells)
        if len(labels) == 1:
            cause = f"the target {name!r} has only one class, {labels[0]!r}"
            hint = "" if isinstance(table, tables.InMemoryTable) else ". Name another with target."
            raise rofw.InputError(
                f"{table.path}: {cause}, but classification needs at least two{hint}"
            )
        return cls(labels)

    @property
    def label_strings(self) -> list[str]:
        return [str(label) for label in self.labels]

    def find_index(self, label: object, role: str) -> int:
        index = int(find_category_indices([tables.format_cell(label)], self.label_strings)[0])
        if index == UNSEEN:
            raise rofw.make_unknown_name_error(role, label, self.label_strings)
        return index

    def encode_column(self, table: rofw.Table, column: int) -> Array:
        """Return each row's class index as a float. Raise `InputError` for an unknown label."""
        cells = tables.format_column(table, column)
        has_numeric_labels = not isinstance(self.labels[0], str | bool)
        values = table.numbers(column) if has_numeric_labels else None  # such as −1, or 1,000
        normalized_cells = cells if values is None else tables.format_cells(values)
        indices = find_category_indices(normalized_cells, self.label_strings)
        if (unseen := indices == UNSEEN).any():
            row = int(unseen.argmax())
            raise table.error(
                row, str(rofw.make_unknown_name_error("class", cells[row], self.label_strings))
            )
        return indices.astype(float)


def reject_missing_targets(table: rofw.Table, column: int) -> None:
    cells = tables.format_column(table, column)
    if missing_count := cells.count(""):
        others = f", as in {missing_count - 1:,} later rows" if missing_count > 1 else ""
        raise table.error(cells.index(""), f"the target {table.names[column]!r} is missing{others}")


def infer_task(table: rofw.Table, column: int) -> Task:
    """Infer classification for text, two values or a few repeated integers, else regression."""
    hint = 'Correct it, or give task="classification" if it is a class.'
    if not column_types.is_numeric_column(table, column, hint, is_feature=False):
        return "classification"
    distinct = np.unique(np.asarray(table.numbers(column)))
    has_few_values = len(distinct) <= min(_MAX_INTEGER_CLASSES, len(table) / 2)
    is_classification = len(distinct) <= 2 or (has_few_values and (distinct % 1 == 0).all())
    return "classification" if is_classification else "regression"


def _reject_variant_spellings(table: rofw.Table, cells: list[str]) -> None:
    """Raise `InputError` if two class labels in `cells` differ only in spelling."""
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(cells):
        first = spellings.setdefault(normalize_category(label), label)
        if first != label and len(label) > 1:  # single letters may well be classes in both cases
            cause = f"the class {label!r} is spelt {first!r} in an earlier row. Use one spelling."
            raise table.error(cells.index(label), cause)
