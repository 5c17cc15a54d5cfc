"""The training loss as a function of the weights, with its derivatives."""

import numpy as np

import rofw
from rofw import Array
from rofw_neural import losses
from rofw_neural.inputs import LayerInputs, accumulate_category_gradient
from rofw_neural.network import ForwardPass, Network
from rofw_neural.row_weights import take_weights

# A diverging search may try weights that overflow. They get the worst value, without a warning.
ignore_overflow = np.errstate(over="ignore", invalid="ignore")


class TrainingObjective:
    """The mean loss over the rows, plus `l2`/2 times the sum of the squared non-bias weights.

    `sample_weights` have mean 1, so that the minibatch losses average to the full loss.
    """

    def __init__(
        self,
        network: Network,
        inputs: LayerInputs,
        y: Array,
        sample_weights: Array | None,
        l2: float,
    ) -> None:
        self.network = network
        self.inputs = inputs
        self.y = y
        self.sample_weights = sample_weights
        self.l2 = l2
        self.l2_coefficients = np.full(network.weight_count, l2)
        for layer in network.split_layers(self.l2_coefficients):
            layer[-1] = 0
        # Replaced atomically and never mutated, so runs in different threads can share it.
        self._cached_pass: tuple[bytes, ForwardPass] | None = None

    def __reduce__(self) -> tuple[type["TrainingObjective"], tuple[object, ...]]:
        return TrainingObjective, (self.network, self.inputs, self.y, self.sample_weights, self.l2)

    def run_forward(self, x: Array) -> ForwardPass:
        """Return the forward pass of `x`, cached because its gradient usually follows its loss."""
        key, cached = x.tobytes(), self._cached_pass
        if cached is None or cached[0] != key:
            cached = self._cached_pass = None  # free it first: its memory is still in the CPU cache
            cached = self._cached_pass = key, self.network.run_forward(x, self.inputs)
        return cached[1]

    @ignore_overflow
    def compute_loss(self, x: Array) -> float:
        x = _to_float_array(x)
        return self._compute_penalized_loss(x, self.run_forward(x), self.y, self.sample_weights)

    @ignore_overflow
    def compute_gradient(self, x: Array) -> Array:
        x = _to_float_array(x)
        return self._compute_backprop_gradient(x, self.run_forward(x), self.y, self.sample_weights)

    @ignore_overflow
    def evaluate_minibatch(self, x: Array, rows: Array) -> tuple[float, Array]:
        """Return the loss and the gradient of `x` on the training `rows`."""
        x = _to_float_array(x)
        forward_pass, y = self.network.run_forward(x, self.inputs.take_rows(rows)), self.y[rows]
        sample_weights = take_weights(self.sample_weights, rows)
        return self._compute_penalized_loss(
            x, forward_pass, y, sample_weights
        ), self._compute_backprop_gradient(x, forward_pass, y, sample_weights)

    @ignore_overflow
    def compute_residuals(self, x: Array) -> Array:
        """Return the residuals whose squares sum to the objective. Requires the squared loss."""
        x = _to_float_array(x)
        outputs = self.network.compute_outputs(self.run_forward(x).sums)
        output_errors = self._scale_residuals(
            outputs - losses.make_output_targets(self.y, len(outputs))
        )
        return np.concatenate(
            [
                output_errors.ravel(),
                (np.sqrt(self.l2_coefficients / 2) * x)[self.l2_coefficients > 0],
            ]
        )

    @ignore_overflow
    def compute_jacobian(self, x: Array) -> Array:
        """Return the Jacobian of `compute_residuals`, by one backward pass per output unit."""
        network, x, row_count = self.network, _to_float_array(x), len(self.y)
        penalized = np.flatnonzero(self.l2_coefficients)
        residual_count = row_count * network.widths[-1]
        rofw.check_memory("the network's Jacobian", 8 * (residual_count + len(penalized)) * x.size)
        jacobian = np.zeros((residual_count + len(penalized), x.size))
        forward_pass = self.run_forward(x)
        jacobian[residual_count + np.arange(len(penalized)), penalized] = np.sqrt(self.l2 / 2)
        derivatives = self._scale_residuals(
            self._compute_output_derivatives(network.compute_outputs(forward_pass.sums))
        )
        dense_inputs = [
            layer_inputs.to_dense(n)
            for layer_inputs, n in zip(forward_pass.inputs, network.widths, strict=False)
        ]
        with rofw.one_blas_thread:
            for unit, unit_rows in enumerate(np.split(jacobian[:residual_count], len(derivatives))):
                unit_errors = np.zeros_like(derivatives)
                unit_errors[unit] = derivatives[unit]
                for depth, errors in network.run_backward(x, forward_pass, unit_errors):
                    block = unit_rows[
                        :, network.layer_starts[depth] : network.layer_starts[depth + 1]
                    ]
                    units = network.widths[depth + 1]
                    products = block.reshape(row_count, -1, units)
                    np.einsum("ri,ru->riu", dense_inputs[depth], errors[:, :units], out=products)
        return jacobian

    def _scale_residuals(self, output_errors: Array) -> Array:
        """Scale `output_errors` so that their squares sum to the weighted mean squared error."""
        weighted = (
            output_errors
            if self.sample_weights is None
            else output_errors * np.sqrt(self.sample_weights)
        )
        return np.asarray(weighted / np.sqrt(len(self.y)))

    def _compute_penalized_loss(
        self, x: Array, forward_pass: ForwardPass, y: Array, sample_weights: Array | None
    ) -> float:
        penalty = float((self.l2_coefficients * x * x).sum()) / 2 if self.l2 else 0.0
        return self.network.compute_mean_loss(forward_pass.sums, y, sample_weights) + penalty

    def _compute_output_derivatives(self, outputs: Array) -> Array:
        linear = self.network.output_kind == losses.SQUARED_LINEAR
        return np.ones_like(outputs) if linear else outputs * (1 - outputs)

    def _compute_backprop_gradient(
        self, x: Array, forward_pass: ForwardPass, y: Array, sample_weights: Array | None
    ) -> Array:
        network, accumulate_gradient = self.network, rofw.compiled(accumulate_category_gradient)
        outputs = network.compute_outputs(forward_pass.sums)
        output_errors = (outputs - losses.make_output_targets(y, len(outputs))) / len(y)
        if sample_weights is not None:
            output_errors *= sample_weights
        if network.output_kind in (losses.SQUARED_SIGMOID, losses.SQUARED_LINEAR):
            output_errors *= 2 * self._compute_output_derivatives(outputs)
        gradient = np.zeros(x.size)
        layers = network.split_layers(gradient)
        with rofw.one_blas_thread:
            for depth, errors in network.run_backward(x, forward_pass, output_errors):
                numbers = forward_pass.inputs[depth].numbers
                codes = forward_pass.inputs[depth].codes
                numeric_gradient = layers[depth][:-1][: numbers.shape[1]]
                numeric_gradient[:] = np.dot(numbers.T, errors)[
                    : len(numeric_gradient), : numeric_gradient.shape[1]
                ]
                accumulate_gradient(errors, codes, layers[depth])
        return gradient + self.l2_coefficients * x if self.l2 else gradient


def _to_float_array(x: Array) -> Array:
    return np.ascontiguousarray(x, float)
