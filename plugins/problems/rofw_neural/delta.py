"""Delta evaluation of a change to one weight, from cached pre-activations of all units and rows.

Only rows in which that weight's input is nonzero are propagated, and only while they change.
They are processed in blocks, so that the arithmetic is on short, dense vectors.
"""

import math
from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_neural.activations import apply_activation
from rofw_neural.losses import fill_losses
from rofw_neural.training import TrainingObjective

_BLOCK_SIZE = 256
# Each move adds a rounding error proportional to the loss at that time. The cache is rebuilt once
# the sum of those losses exceeds this multiple of the current loss.
_MAX_ACCUMULATED_LOSS_RATIO = 2.0**14
_RELATIVE_ERROR_TOLERANCE = 1e-13
_NO_PENDING_MOVE = -1


class SparseInputs(NamedTuple):
    """The input matrix in compressed sparse column format. The last column is the bias's 1."""

    starts: Array
    rows: Array
    values: Array


class BlockBuffers(NamedTuple):
    """Scratch buffers for one block of `rows`, with pre-activations `before` and `after` a move."""

    rows: Array
    before: Array  # units × rows
    after: Array
    inputs: Array
    y: Array
    losses: Array


class ForwardCache(NamedTuple):
    """The state of delta evaluation: the pre-activations (`sums`) and loss of every row.

    `tracker` is a mutable record with these fields:

    - `tracked_loss`: the loss as the search knows it, by summing deltas. NaN forces a rebuild.
    - `correction`: the rounding error of `tracked_loss`, which is added to the next delta.
    - `accumulated_loss`: the sum of the losses after each move since the last rebuild.
    - `pending_index`, `old_weight`: a committed move that the cache does not yet reflect.
    """

    columns: SparseInputs
    y: Array
    sample_weights: Array  # empty if the rows are unweighted
    activation: int
    output_kind: int
    l2_coefficients: Array
    weight_starts: Array  # for each layer, and one past the last
    unit_starts: Array  # likewise; units are numbered through all layers
    sums: Array  # units × rows
    losses: Array  # multiplied by `sample_weights`
    block: BlockBuffers
    tracker: rofw.Record


@rofw.kernel
def _add_scaled(target: Array, factor: float, source: Array, count: int) -> None:
    for k in range(count):
        target[k] += factor * source[k]


@rofw.kernel
def _rebuild_cache(cache: ForwardCache, x: Array) -> float:
    """Fill the cache by a full forward pass with the weights `x`, and return the objective."""
    columns, sums, unit_starts = cache.columns, cache.sums, cache.unit_starts
    activations, row_count = cache.losses, len(cache.y)  # scratch until the losses are known
    for layer in range(len(unit_starts) - 1):
        low, high = unit_starts[layer], unit_starts[layer + 1]
        weight_index, end = cache.weight_starts[layer], cache.weight_starts[layer + 1]
        for unit in range(low, high):
            for row in range(row_count):
                sums[unit, row] = x[end - high + unit]
        for source in range((end - weight_index) // (high - low) - 1):
            if layer:
                rofw.copy(activations, sums[unit_starts[layer - 1] + source])
                apply_activation(cache.activation, activations)
            for unit in range(low, high):
                if layer:
                    _add_scaled(sums[unit], x[weight_index], activations, row_count)
                else:
                    for entry in range(columns.starts[source], columns.starts[source + 1]):
                        sums[unit, columns.rows[entry]] += x[weight_index] * columns.values[entry]
                weight_index += 1
    fill_losses(cache.output_kind, sums[unit_starts[len(unit_starts) - 2] :], cache.y, cache.losses)
    for row in range(len(cache.sample_weights)):
        cache.losses[row] *= cache.sample_weights[row]
    total = penalty = 0.0
    for row in range(row_count):
        total += cache.losses[row]
    for i in range(x.size):
        penalty += cache.l2_coefficients[i] * x[i] * x[i]
    return total / row_count + penalty / 2


@rofw.kernel
def _gather_sums(cache: ForwardCache, low: int, high: int, count: int) -> None:
    """Copy the cached sums of units `low` to `high` into the block's `before` and `after`."""
    block = cache.block
    for unit in range(low, high):
        sums, before, after = cache.sums[unit], block.before[unit], block.after[unit]
        for k in range(count):
            before[k] = after[k] = sums[block.rows[k]]


@rofw.kernel
def _store_sums(cache: ForwardCache, low: int, high: int, count: int) -> None:
    """Write the block's `after` sums of units `low` to `high` back to the cache."""
    for unit in range(low, high):
        sums, after = cache.sums[unit], cache.block.after[unit]
        for k in range(count):
            sums[cache.block.rows[k]] = after[k]


@rofw.kernel
def _drop_zeros(rows: Array, values: Array, count: int) -> int:
    """Compact the first `count` of `rows` and `values` to the nonzero values. Return how many."""
    kept_count = np.uint64(0)
    for k in range(count):
        value = values[k]
        rows[kept_count], values[kept_count] = rows[k], value
        kept_count += np.uint64(value != 0)
    return int(np.int64(kept_count))


@rofw.kernel
def _propagate_block(
    cache: ForwardCache, x: Array, layer: int, unit: int, count: int, update_cache: bool
) -> float:
    """Add the block's inputs to the sums of `unit`, and propagate the change to the output layer.

    Return the change in the total loss of the block's first `count` rows.
    """
    block, unit_starts, last = cache.block, cache.unit_starts, len(cache.unit_starts) - 2
    low, high = (unit_starts[last], unit_starts[last + 1]) if layer == last else (unit, unit + 1)
    _gather_sums(cache, low, high, count)
    _add_scaled(block.after[unit], 1.0, block.inputs, count)
    while True:
        if update_cache:
            _store_sums(cache, low, high, count)
        if layer == last:
            break
        for source in range(low, high):
            apply_activation(cache.activation, block.before[source, :count])
            apply_activation(cache.activation, block.after[source, :count])
            _add_scaled(block.after[source], -1.0, block.before[source], count)
        if high - low == 1:
            count = _drop_zeros(block.rows, block.after[low], count)
        first, end = unit_starts[layer + 1], unit_starts[layer + 2]
        _gather_sums(cache, first, end, count)
        weight_index = cache.weight_starts[layer + 1] + (low - unit_starts[layer]) * (end - first)
        for source in range(low, high):
            for target in range(first, end):
                _add_scaled(block.after[target], x[weight_index], block.after[source], count)
                weight_index += 1
        layer, low, high = layer + 1, first, end
    for k in range(count):
        block.y[k] = cache.y[block.rows[k]]
    fill_losses(cache.output_kind, block.after[low:], block.y, block.losses[:count])
    if len(cache.sample_weights):
        for k in range(count):
            block.losses[k] *= cache.sample_weights[block.rows[k]]
    loss_change = 0.0
    for k in range(count):
        loss_change += block.losses[k] - cache.losses[block.rows[k]]
        if update_cache:
            cache.losses[block.rows[k]] = block.losses[k]
    return loss_change


@rofw.kernel
def _compute_weight_delta(
    cache: ForwardCache, x: Array, i: int, old: float, new: float, update_cache: bool
) -> float:
    """Return the change in the objective when weight `i` changes from `old` to `new`."""
    columns, block, unit_starts = cache.columns, cache.block, cache.unit_starts
    layer = 0
    while i >= cache.weight_starts[layer + 1]:
        layer += 1
    offset, width = i - cache.weight_starts[layer], unit_starts[layer + 1] - unit_starts[layer]
    source, unit = offset // width, unit_starts[layer] + offset % width
    is_hidden_input = layer > 0 and unit_starts[layer - 1] + source < unit_starts[layer]
    column = len(columns.starts) - 2 if layer else source
    first, end = columns.starts[column], columns.starts[column + 1]
    values = (
        cache.sums[unit_starts[layer - 1] + source]
        if is_hidden_input
        else columns.values[first:end]
    )
    step, loss_change = new - old, 0.0
    for block_start in range(0, end - first, len(block.rows)):
        count = min(len(block.rows), end - first - block_start)
        rofw.copy(block.rows, columns.rows[first + block_start : first + block_start + count])
        rofw.copy(block.inputs, values[block_start : block_start + count])
        if is_hidden_input:
            apply_activation(cache.activation, block.inputs[:count])
            count = _drop_zeros(block.rows, block.inputs, count)
        for k in range(count):
            block.inputs[k] *= step
        loss_change += _propagate_block(cache, x, layer, unit, count, update_cache)
    penalty = cache.l2_coefficients[i] * step * (new + old) / 2
    total: float = loss_change / len(cache.y) + penalty + cache.tracker.correction
    return total if math.isfinite(total) else math.inf


@rofw.kernel
def _refresh_cache(cache: ForwardCache, x: Array) -> None:
    """Rebuild the cache, and set `correction` to the rounding error of `tracked_loss`."""
    tracker, exact_loss = cache.tracker, _rebuild_cache(cache, x)
    if math.isnan(tracker.tracked_loss):
        tracker.tracked_loss = exact_loss
    error = exact_loss - tracker.tracked_loss
    tracker.correction = error if abs(error) > _RELATIVE_ERROR_TOLERANCE * exact_loss else 0.0
    tracker.accumulated_loss = 0.0


@rofw.kernel
def reset_cache(cache: ForwardCache, x: Array) -> None:
    """Invalidate the cache, so that the next `compute_delta` rebuilds it."""
    cache.tracker.tracked_loss, cache.tracker.pending_index = math.nan, _NO_PENDING_MOVE


@rofw.kernel
def commit_move(cache: ForwardCache, x: Array, move: rofw.Move) -> None:
    """Apply `move` to `x`, and defer the cache update to the next `compute_delta`."""
    cache.tracker.pending_index, cache.tracker.old_weight = move.i, x[move.i]
    x[move.i] = move.value


@rofw.kernel
def compute_delta(cache: ForwardCache, x: Array, move: rofw.Move) -> float:
    """Return the change in the objective that `move` would cause.

    First do the work that `reset_cache` and `commit_move` deferred. The loop has one call site for
    the propagation code, so that it is compiled only once.
    """
    tracker = cache.tracker
    while True:
        if not tracker.accumulated_loss <= _MAX_ACCUMULATED_LOSS_RATIO * abs(tracker.tracked_loss):
            _refresh_cache(cache, x)
        update_cache = tracker.pending_index != _NO_PENDING_MOVE
        i = tracker.pending_index if update_cache else move.i
        old, new = (tracker.old_weight, x[i]) if update_cache else (x[i], move.value)
        delta = _compute_weight_delta(cache, x, i, old, new, update_cache)
        if not update_cache:
            return delta
        tracker.tracked_loss += delta
        tracker.accumulated_loss += abs(tracker.tracked_loss)
        tracker.pending_index, tracker.correction = _NO_PENDING_MOVE, 0.0


def _build_sparse_inputs(training: TrainingObjective) -> SparseInputs:
    numbers, codes = training.inputs.numbers, training.inputs.codes
    width = training.network.widths[0]
    row_count, numeric_count = numbers.shape
    sizes = np.bincount(codes.ravel(), minlength=width + 1)
    sizes[:numeric_count] = sizes[width] = row_count
    all_rows = np.arange(row_count, dtype=np.uint32)
    by_code = np.argsort(codes.ravel(), kind="stable") // max(1, codes.shape[1])
    rows = np.concatenate([np.tile(all_rows, numeric_count), by_code.astype(np.uint32), all_rows])
    values = np.concatenate([numbers.T.ravel(), np.ones(codes.size + row_count)])
    return SparseInputs(np.concatenate([[0], np.cumsum(sizes)]), rows, values)


def make_weight_delta(training: TrainingObjective) -> rofw.Delta:
    """Return the delta evaluator for moves that set one weight."""
    network, row_count = training.network, len(training.y)
    unit_starts, block_size = np.cumsum([0, *network.widths[1:]]), min(_BLOCK_SIZE, row_count)

    def make_cache() -> ForwardCache:
        before, after = np.zeros((2, unit_starts[-1], block_size))
        return ForwardCache(
            columns=_build_sparse_inputs(training),
            y=training.y,
            sample_weights=np.zeros(0)
            if training.sample_weights is None
            else training.sample_weights,
            activation=network.activation,
            output_kind=network.output_kind,
            l2_coefficients=training.l2_coefficients,
            weight_starts=np.array(network.layer_starts),
            unit_starts=unit_starts,
            sums=np.zeros((unit_starts[-1], row_count)),
            losses=np.zeros(row_count),
            block=BlockBuffers(
                np.zeros(block_size, np.uint32), before, after, *np.zeros((3, block_size))
            ),
            tracker=rofw.record(
                tracked_loss=math.nan,
                correction=0.0,
                accumulated_loss=0.0,
                pending_index=_NO_PENDING_MOVE,
                old_weight=0.0,
            ),
        )

    return rofw.Delta(compute_delta, reset=reset_cache, commit=commit_move, state=make_cache)
