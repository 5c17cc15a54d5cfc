"""The batched forward pass of one layer.

A category adds one row of weights. Starting a loop over the units costs more than running it, so
one fused loop handles up to eight categorical and eight numeric columns. Any other numeric columns
use a matrix product.
"""

import functools

import numpy as np

import rofw
from rofw import Array
from rofw_neural.activations import IDENTITY, RELU, apply_activation, relu
from rofw_neural.inputs import LayerInputs

_COLUMNS_PER_LOOP = 8  # the maximum of each type, numeric and categorical
_CACHE_LINE_FLOATS = 8  # also the width of the widest SIMD vector
_ADDITIVE_IDENTITY = -0.0  # the compiler eliminates `x + -0.0`, but not `x + 0.0`

ColumnValues = tuple[float, np.uint64, int]


@functools.cache
def _make_fused_kernel(numeric_count: int, categorical_count: int) -> rofw.Kernel:
    """Return a kernel specialized to these column counts, so that unused terms are eliminated."""

    @rofw.kernel
    def load_column(
        numbers: Array, codes: Array, row: int, first: int, column: int
    ) -> ColumnValues:
        """Return (numeric value, row of `table`, offset from `first`) for `column` in `row`."""
        k = column - first  # a literal k would compile one specialization per value
        number = numbers[row, np.uint64(column)] if k < numeric_count else 0.0
        code = codes[row, np.uint64(column)] if k < categorical_count else 0
        return number, np.uint64(code + 1), k  # UNSEEN selects the table's zero row

    @rofw.kernel
    def compute_term(dense: Array, table: Array, column_values: ColumnValues, unit: int) -> float:
        number, table_row, k = column_values
        product = number * dense[k, unit] if k < numeric_count else _ADDITIVE_IDENTITY
        return float(
            product + (table[table_row, unit] if k < categorical_count else _ADDITIVE_IDENTITY)
        )

    @rofw.kernel
    def accumulate_columns(
        dense: Array,
        table: Array,
        numbers: Array,
        codes: Array,
        first: int,
        overwrite: bool,
        apply_relu: bool,
        sums: Array,
    ) -> None:
        """Add the terms of the columns from `first` to `sums`, or replace `sums` if `overwrite`.

        `dense` holds those numeric columns' weights, then the biases. `table` holds a zero row,
        then the whole layer.
        """
        for row in range(len(sums)):
            a = load_column(numbers, codes, row, first, first)
            b = load_column(numbers, codes, row, first, first + 1)
            c = load_column(numbers, codes, row, first, first + 2)
            d = load_column(numbers, codes, row, first, first + 3)
            e = load_column(numbers, codes, row, first, first + 4)
            f = load_column(numbers, codes, row, first, first + 5)
            g = load_column(numbers, codes, row, first, first + 6)
            h = load_column(numbers, codes, row, first, first + 7)
            for unit in range(sums.shape[1]):
                ab = compute_term(dense, table, a, unit) + compute_term(dense, table, b, unit)
                cd = compute_term(dense, table, c, unit) + compute_term(dense, table, d, unit)
                ef = compute_term(dense, table, e, unit) + compute_term(dense, table, f, unit)
                gh = compute_term(dense, table, g, unit) + compute_term(dense, table, h, unit)
                total = (ab + cd) + (ef + gh) + dense[numeric_count, unit]
                total = total if overwrite else total + sums[row, unit]
                sums[row, unit] = relu(total) if apply_relu else total

    return accumulate_columns


def _allocate_aligned(rows: int, columns: int) -> Array:
    """Return an uninitialized matrix that is aligned to a cache line."""
    buffer = np.empty(rows * columns + _CACHE_LINE_FLOATS)
    offset = -buffer.ctypes.data // buffer.itemsize % _CACHE_LINE_FLOATS
    return buffer[offset : offset + rows * columns].reshape(rows, columns)


def _compute_categorical_sums(layer: Array, inputs: LayerInputs, apply_relu: bool) -> Array:
    """Return the pre-activations of `layer`, or their ReLU if `apply_relu`.

    Padding units may follow the layer's own units, to fill the last SIMD vector.
    """
    numbers, codes, units = inputs.numbers, inputs.codes, layer.shape[1]
    width = units + (-units % _CACHE_LINE_FLOATS if units > _CACHE_LINE_FLOATS // 2 else 0)
    weights = _allocate_aligned(_COLUMNS_PER_LOOP + 2 + len(layer), width)
    sums = _allocate_aligned(len(codes), width)
    weights.fill(0)
    dense, table = weights[: _COLUMNS_PER_LOOP + 1], weights[_COLUMNS_PER_LOOP + 1 :]
    table[1:, :units] = layer
    numeric_weights = table[1 : 1 + numbers.shape[1]]
    group_starts = range(0, codes.shape[1], _COLUMNS_PER_LOOP)
    fused_count = _COLUMNS_PER_LOOP * len(group_starts)
    if has_remainder := len(numeric_weights) > fused_count:
        np.matmul(numbers[:, fused_count:], numeric_weights[fused_count:], out=sums)
    for first in group_starts:
        group_weights = numeric_weights[first : first + _COLUMNS_PER_LOOP]
        is_last = first == group_starts[-1]
        dense[: len(group_weights)] = group_weights
        dense[len(group_weights)] = table[-1 if is_last else 0]
        accumulate_columns = rofw.compiled(
            _make_fused_kernel(len(group_weights), min(_COLUMNS_PER_LOOP, codes.shape[1] - first))
        )
        accumulate_columns(
            dense,
            table,
            numbers,
            codes,
            first,
            not (first or has_remainder),
            apply_relu and is_last,
            sums,
        )
    return sums


def pad_weights(layer: Array, numbers: Array) -> Array:
    """Return `layer` without its biases, plus a zero row for each padding column of `numbers`."""
    padding_count = numbers.shape[1] - (len(layer) - 1)
    return (
        np.concatenate([layer[:-1], np.zeros((padding_count, layer.shape[1]))])
        if padding_count
        else layer[:-1]
    )


def compute_layer(layer: Array, inputs: LayerInputs, activation: int) -> Array:
    """Return the activations of `layer` as rows × units. Trailing units may be padding."""
    if inputs.codes.shape[1]:
        values = _compute_categorical_sums(layer, inputs, apply_relu=activation == RELU)
        activation = IDENTITY if activation == RELU else activation
    else:
        values = np.matmul(inputs.numbers, pad_weights(layer, inputs.numbers))
        values += layer[-1]
    if activation != IDENTITY:
        rofw.compiled(apply_activation)(activation, values.ravel())
    return values
