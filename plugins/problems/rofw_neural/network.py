"""The architecture of a fully connected network, and its batched forward and backward passes."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

import rofw
from rofw import Array
from rofw_neural import activations, losses
from rofw_neural.inputs import LayerInputs
from rofw_neural.layers import compute_layer, pad_weights


class ForwardPass(NamedTuple):
    inputs: list[LayerInputs]  # each layer's inputs, including the previous layer's padding
    sums: Array  # pre-activations of the output layer: units × rows


@attrs.frozen(slots=False)
class Network:
    """A network architecture. Its weight vector holds each layer's inputs × units, then biases."""

    widths: tuple[int, ...]  # the inputs, the hidden layers and the outputs
    activation: int
    output_kind: int  # one of the kinds in `losses`

    @functools.cached_property
    def layer_starts(self) -> list[int]:
        """The offset of each layer in the weight vector, followed by the total length."""
        sizes = ((inputs + 1) * units for inputs, units in itertools.pairwise(self.widths))
        return [0, *itertools.accumulate(sizes)]

    @property
    def weight_count(self) -> int:
        return self.layer_starts[-1]

    def split_layers(self, weights: Array) -> list[Array]:
        """Return a view of `weights` for each layer, as a matrix whose last row is the biases."""
        spans = zip(itertools.pairwise(self.layer_starts), self.widths[1:], strict=True)
        return [weights[start:end].reshape(-1, units) for (start, end), units in spans]

    def compute_initial_scales(self, feature_count: int) -> Array:
        """Return each weight's initial standard deviation, 1/sqrt(fan-in) (LeCun et al., 1998).

        A one-hot feature has only one nonzero input, so the first layer uses `feature_count`.
        """
        return np.repeat(
            1 / np.sqrt(np.add([feature_count, *self.widths[1:-1]], 1)), np.diff(self.layer_starts)
        )

    def run_forward(self, weights: Array, inputs: LayerInputs) -> ForwardPass:
        *hidden, last = self.split_layers(weights)
        no_codes, layer_inputs = np.empty((len(inputs.codes), 0), inputs.codes.dtype), [inputs]
        with rofw.one_blas_thread:
            for layer in hidden:
                layer_inputs.append(
                    LayerInputs(compute_layer(layer, layer_inputs[-1], self.activation), no_codes)
                )
            sums = compute_layer(last, layer_inputs[-1], activations.IDENTITY)[:, : self.widths[-1]]
        return ForwardPass(layer_inputs, np.ascontiguousarray(sums.T))

    def run_backward(
        self, weights: Array, forward_pass: ForwardPass, errors: Array
    ) -> Iterator[tuple[int, Array]]:
        """Backpropagate `errors`, yielding (layer index, rows × units) from the last layer down.

        The first layer's errors include those of its padding units.
        """
        scale_errors = rofw.compiled(activations.scale_by_derivative)
        layers = self.split_layers(weights)
        errors = np.ascontiguousarray(errors.T)
        for depth in range(len(layers) - 1, 0, -1):
            yield depth, errors
            values = forward_pass.inputs[depth].numbers
            errors = np.dot(errors, pad_weights(layers[depth], values).T)
            scale_errors(self.activation, values.ravel(), errors.ravel())
        yield 0, errors

    def compute_mean_loss(self, sums: Array, y: Array, sample_weights: Array | None) -> float:
        """Return the weighted mean loss, or infinity if `sums` overflowed."""
        row_losses = np.empty(len(y))
        rofw.compiled(losses.fill_losses)(self.output_kind, sums, y, row_losses)
        mean = float(
            (row_losses if sample_weights is None else row_losses * sample_weights).sum()
        ) / len(y)
        return np.inf if np.isnan(mean) else mean

    def compute_outputs(self, sums: Array) -> Array:
        """Return the output activation (softmax, sigmoid or identity) of `sums`."""
        if self.output_kind == losses.SOFTMAX:
            exponentials = np.exp(sums - sums.max(axis=0))
            return np.asarray(exponentials / exponentials.sum(axis=0))
        outputs = sums.copy()
        if self.output_kind != losses.SQUARED_LINEAR:
            rofw.compiled(activations.apply_activation)(activations.SIGMOID, outputs.ravel())
        return outputs


def predict_classes(sums: Array) -> Array:
    """Return the predicted class index of each row, from the output pre-activations `sums`."""
    return np.asarray((sums[0] > 0).astype(np.int64) if len(sums) == 1 else sums.argmax(axis=0))
