"""A table that is split into training, validation and test sets, and encoded for a network."""

from typing import NamedTuple

import attrs
import numpy as np

import rofw
from rofw import Array
from rofw_neural import matching
from rofw_neural.encoding import Encoding, StandardizedColumn
from rofw_neural.inputs import LayerInputs
from rofw_neural.row_weights import take_weights
from rofw_neural.splits import StratifiedSplit
from rofw_neural.targets import ClassLabels, Task, reject_missing_targets


class Subset(NamedTuple):
    """The encoded inputs, targets and optional weights of a set of rows."""

    inputs: LayerInputs
    y: Array
    row_weights: Array | None = None

    def take_rows(self, rows: Array) -> "Subset":
        """Return the subset `rows`, sorted by category, which is the fastest order for a pass."""
        rows = rows[self.inputs.take_rows(rows).order_by_category()]
        return Subset(
            self.inputs.take_rows(rows), self.y[rows], take_weights(self.row_weights, rows)
        )


@attrs.frozen(eq=False)
class Dataset:
    encoding: Encoding
    target: ClassLabels | StandardizedColumn
    subsets: dict[str, Subset]  # train, and validation and test if they have rows
    minority_class: (
        int  # counted on all non-test rows, so it is the same for every fold and `train_size`
    )

    @classmethod
    def from_table(
        cls,
        table: rofw.Table,
        target_column: int,
        is_numeric_by_column: dict[int, bool],
        task: Task,
        split: StratifiedSplit,
        row_weights: Array | None,
    ) -> "Dataset":
        """Split `table`, fit the encoding on the training rows, and encode all rows.

        The keys of `is_numeric_by_column` are the feature columns.
        """
        name = table.names[target_column]
        target = (
            ClassLabels.from_column(table, target_column)
            if task == "classification"
            else StandardizedColumn(name, 0, 1)
        )
        y = target.encode_column(table, target_column)
        groups = (
            y.astype(np.int64) if isinstance(target, ClassLabels) else np.zeros(len(y), np.int64)
        )
        rows, non_test_rows = split.split_rows(groups)
        train, train_weights = rows["train"], take_weights(row_weights, rows["train"])
        if isinstance(target, StandardizedColumn):
            target = StandardizedColumn.from_values(name, y[train], train_weights)
            y = target.encode_column(table, target_column)
        elif np.ptp(groups[train]) == 0:
            raise rofw.InputError("the training set has only one class")
        encoding = Encoding.from_table(
            table, train, target_column, is_numeric_by_column, train_weights
        )
        columns_by_name = {table.names[feature]: feature for feature in is_numeric_by_column}
        inputs = encoding.encode_table(table, [columns_by_name[name] for name in encoding.features])
        all_rows = Subset(inputs, y, row_weights)
        counts = np.bincount(groups[non_test_rows], take_weights(row_weights, non_test_rows))
        # A tie selects the last class.
        minority_class = len(counts) - 1 - int(counts[::-1].argmin())
        return cls(
            encoding,
            target,
            {name: all_rows.take_rows(subset_rows) for name, subset_rows in rows.items()},
            minority_class,
        )

    def replace_test_set(self, table: rofw.Table) -> "Dataset":
        """Return a copy whose test set is `table`, encoded like the training set."""
        encoding = self.encoding
        *feature_columns, target_column = matching.match_columns(
            encoding, table, [*encoding.features, encoding.target]
        )
        reject_missing_targets(table, target_column)
        test = Subset(
            encoding.encode_table(table, feature_columns),
            self.target.encode_column(table, target_column),
        )
        return attrs.evolve(
            self, subsets={**self.subsets, "test": test.take_rows(np.arange(len(table)))}
        )

    @property
    def class_count(self) -> int:
        """The number of classes, or 0 for regression."""
        return len(self.target.labels) if isinstance(self.target, ClassLabels) else 0
