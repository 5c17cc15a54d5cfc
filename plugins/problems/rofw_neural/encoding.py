"""Encoding of table columns as network inputs, fitted on the training rows only.

The field names of these classes are the keys of the saved JSON format, and must not change.
"""

import contextlib
import unicodedata
from collections.abc import Sequence

import attrs
import numpy as np

import rofw
from rofw import Array
from rofw_neural import column_types, columns, tables
from rofw_neural.inputs import UNSEEN, LayerInputs
from rofw_neural.row_weights import compute_mean_and_variance, take_weights
from rofw_neural.typed_cells import parse_typed_cell


@attrs.frozen
class StandardizedColumn:
    """A numeric column, standardized to mean 0 and deviation 1, with mean imputation."""

    name: str = attrs.field(converter=str)
    mean: float = attrs.field(converter=float)
    deviation: float = attrs.field(converter=float, validator=attrs.validators.gt(0))

    @classmethod
    def from_values(
        cls, name: str, values: Array, row_weights: Array | None
    ) -> "StandardizedColumn":
        is_present = ~np.isnan(values)
        present_values = values[is_present]
        if not len(present_values) or present_values.min() == present_values.max():
            return cls(name, present_values[0] if len(present_values) else 0.0, 1.0)
        mean, variance = compute_mean_and_variance(
            present_values, take_weights(row_weights, is_present)
        )
        return cls(name, mean, np.sqrt(variance) or 1.0)

    def encode_column(self, table: rofw.Table, column: int) -> Array:
        values = tables.read_feature_numbers(table, column)
        if values is None:
            raise column_types.make_non_numeric_error(table, column)
        return np.where(np.isnan(values), 0.0, (values - self.mean) / self.deviation)


@attrs.frozen
class OneHotColumn:
    """A one-hot encoded column whose categories are `words`. A missing value is a category too."""

    name: str = attrs.field(converter=str)
    words: list[str]

    @classmethod
    def from_cells(cls, name: str, cells: set[str], is_exact: bool) -> "OneHotColumn":
        """Collect the categories in `cells`, merging variant spellings unless `is_exact`.

        Numbers such as the versions 1.1 and 1.10 are never merged.
        """
        # In a short code, such as the genotypes Aa and aa, case may well matter.
        spellings = {
            (cell,) if is_exact or len(cell) <= 2 else _normalize_spelling(cell): cell
            for cell in sorted(cells)
        }
        return cls(name, sorted(spellings.values()))

    def encode_column(self, table: rofw.Table, column: int) -> Array:
        return find_category_indices(tables.format_column(table, column), self.words)


def _normalize_spelling(category: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", category).split()).casefold().rstrip(".")


def normalize_category(category: str) -> str:
    """Return `category` normalized for case, whitespace, a trailing dot and number format."""
    category = unicodedata.normalize("NFKC", category)
    # Only plain numbers are unified. As categories, $5 and €5 differ.
    with contextlib.suppress(ValueError):
        if "_" not in category:
            return tables.format_cell(float(category.replace(",", ".")))
    return _normalize_spelling(category)


def _normalize_value(category: str) -> str:
    """Return the same text for True and 1, and for one date in any unit."""
    value = parse_typed_cell(category)
    return normalize_category(category) if value is None else tables.format_cell(value)


def find_category_indices(cells: list[str], categories: Sequence[str]) -> Array:
    """Return the index of each cell in `categories`, or `UNSEEN`.

    Try an exact match first, then the normalized spelling, then the boolean or date value.
    """
    indices = {category: index for index, category in enumerate(categories)}
    if unmatched := set(cells) - indices.keys():
        by_spelling = {normalize_category(category): index for category, index in indices.items()}
        by_value = {_normalize_value(category): index for index, category in enumerate(categories)}
        for cell in unmatched:
            indices[cell] = by_spelling.get(
                normalize_category(cell), by_value.get(_normalize_value(cell), UNSEEN)
            )
    return np.array([indices[cell] for cell in cells], np.int32)


@attrs.frozen
class Encoding:
    """The mapping from columns to inputs: the `scaled` columns, then the one-hot `categories`.

    `named` is whether the training table has column names.
    """

    # All columns of the training table, for matching by position. Those without data are blank.
    names: list[str]
    named: bool
    target: str
    scaled: list[StandardizedColumn]
    categories: list[OneHotColumn]

    @classmethod
    def from_table(
        cls,
        table: rofw.Table,
        rows: Array,
        target: int,
        is_numeric_by_column: dict[int, bool],
        row_weights: Array | None,
    ) -> "Encoding":
        """Fit the encoding on `rows` of `table`, whose weights are `row_weights`.

        The keys of `is_numeric_by_column` are the feature columns.
        """
        scaled, categories = [], []
        for column, is_numeric in is_numeric_by_column.items():
            values = tables.read_feature_numbers(table, column) if is_numeric else None
            if values is not None:
                scaled.append(
                    StandardizedColumn.from_values(table.names[column], values[rows], row_weights)
                )
            else:
                cells = tables.format_column(table, column)
                seen = {cells[row] for row in rows.tolist()}
                is_exact = tables.is_categorical(table, column)
                categories.append(OneHotColumn.from_cells(table.names[column], seen, is_exact))
        used = {table.names[column] for column in (*is_numeric_by_column, target)}
        blank = (
            set()
            if "" in used
            else columns.find_non_data_columns(table) - {*is_numeric_by_column, target}
        )
        names = ["" if column in blank else name for column, name in enumerate(table.names)]
        return cls(names, columns.has_column_names(table), table.names[target], scaled, categories)

    @property
    def features(self) -> list[str]:
        return [feature.name for group in (self.scaled, self.categories) for feature in group]

    @property
    def input_counts(self) -> list[int]:
        """The number of inputs for each feature."""
        return [1] * len(self.scaled) + [len(feature.words) for feature in self.categories]

    def encode_table(self, table: rofw.Table, feature_columns: list[int]) -> LayerInputs:
        """Return the inputs for `table`, in which `features` are at `feature_columns`."""
        numbers = np.empty((len(table), len(self.scaled)))
        for i, scaled in enumerate(self.scaled):
            numbers[:, i] = scaled.encode_column(table, feature_columns[i])
        codes = np.empty((len(table), len(self.categories)), np.int32)
        first_input = len(self.scaled)
        for i, feature in enumerate(self.categories):
            category_indices = feature.encode_column(table, feature_columns[len(self.scaled) + i])
            codes[:, i] = np.where(
                category_indices == UNSEEN, UNSEEN, first_input + category_indices
            )
            first_input += len(feature.words)
        return LayerInputs(numbers, codes)
