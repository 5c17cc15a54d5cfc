"""Encoded input rows. Categories are stored as indices instead of one-hot vectors."""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array

UNSEEN = -1  # a category absent from the training set: all inputs of its column are 0


class LayerInputs(NamedTuple):
    numbers: Array  # rows × numeric columns: the first inputs
    codes: Array  # rows × categorical columns: the index of the input that is 1

    def take_rows(self, rows: Array) -> "LayerInputs":
        return LayerInputs(self.numbers[rows], self.codes[rows])

    def order_by_category(self) -> Array:
        """Return the permutation that sorts the rows lexicographically by category."""
        return np.lexsort(self.codes.T[::-1]) if self.codes.size else np.arange(len(self.codes))

    def to_dense(self, width: int) -> Array:
        """Return the dense matrix of `width` inputs, followed by a column of ones for the bias."""
        matrix = np.zeros((len(self.numbers), width + 1))
        numbers = self.numbers[:, :width]  # without padding units
        matrix[:, : numbers.shape[1]] = numbers
        # UNSEEN selects the bias column
        matrix[np.arange(len(matrix))[:, np.newaxis], self.codes] = 1
        matrix[:, -1] = 1
        return matrix


@rofw.kernel
def _count_common_prefix(codes: Array, row: int, other_row: int) -> int:
    """Return the number of equal leading `codes` in `row` and `other_row` (0 if out of range)."""
    count = 0
    if 0 <= other_row < len(codes):
        while count < codes.shape[1] and codes[row, count] == codes[other_row, count]:
            count += 1
    return count


@rofw.kernel
def accumulate_category_gradient(errors: Array, codes: Array, gradient: Array) -> None:
    """Add `errors` (rows × units) to the category rows of `gradient`, and set its bias row.

    Consecutive rows with the same leading categories share partial sums, which saves writes.
    """
    column_count, unit_count = codes.shape[1], gradient.shape[1]
    partial_sums = np.zeros((column_count + 1, unit_count))
    for row in range(len(errors)):
        for unit in range(unit_count):
            partial_sums[column_count, unit] += errors[row, unit]
        for column in range(column_count - 1, _count_common_prefix(codes, row, row + 1) - 1, -1):
            code = codes[row, column]
            for unit in range(unit_count):
                total = partial_sums[column + 1, unit]
                gradient[code, unit] += total
                partial_sums[column, unit] += total
                partial_sums[column + 1, unit] = 0.0
    rofw.copy(gradient[len(gradient) - 1], partial_sums[0])
