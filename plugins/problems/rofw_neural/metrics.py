"""Metrics of a network on its training, validation and test sets.

They are computed for every trace row, and `sklearn.metrics` is too slow for that. On 20,000 rows
it takes about 80 times as long for classification (21 ms against 0.25 ms) and 20 times as long for
regression (3.1 ms against 0.13 ms). Importing it also takes seconds (3 s) in each worker.
"""

from collections.abc import Iterator
from typing import Literal

import attrs
import numpy as np

import rofw
from rofw import Array
from rofw_neural.dataset import Dataset
from rofw_neural.encoding import StandardizedColumn
from rofw_neural.network import predict_classes
from rofw_neural.row_weights import compute_mean_and_variance, normalize_weights
from rofw_neural.training import TrainingObjective, ignore_overflow

_SPLITS: tuple[Literal["train", "validation", "test"], ...] = ("train", "validation", "test")


def _generate_declarations() -> Iterator[rofw.Metric]:
    for split in _SPLITS:
        yield rofw.Metric(f"{split}_loss", "min", split=split, quantity="loss")
        for name, quantity in (("accuracy", "accuracy"), ("f1", "F1"), ("r2", "R²")):
            role: Literal["headline", "detail"] = "headline" if split == "test" else "detail"
            yield rofw.Metric(f"{split}_{name}", "max", role, quantity, split)
        for quantity in ("accuracy", "R²"):  # a run has only one of the two
            yield rofw.Metric(f"{split}_baseline", None, "baseline", quantity, split)
    yield rofw.Metric("test_confusion", role="confusion", split="test", labels="classes")


DECLARED_METRICS = tuple(_generate_declarations())


@attrs.frozen(eq=False)
class NetworkMetrics:
    """A callable that returns the metrics of the weights `x`, named "<split>_<metric>"."""

    dataset: Dataset
    training: TrainingObjective
    positive_class: int | None  # for precision, recall and F1; None selects macro averaging

    @ignore_overflow
    def __call__(self, x: Array) -> dict[str, object]:
        network, target, x = self.training.network, self.dataset.target, np.array(x, float)
        metrics: dict[str, object] = {}
        for split, subset in self.dataset.subsets.items():
            inputs, y, row_weights = subset.inputs, subset.y, subset.row_weights
            forward_pass = (
                self.training.run_forward(x) if split == "train" else network.run_forward(x, inputs)
            )
            sample_weights = normalize_weights(row_weights)
            loss = network.compute_mean_loss(forward_pass.sums, y, sample_weights)
            if isinstance(target, StandardizedColumn):
                scores = _compute_regression_metrics(loss, y, sample_weights, target.deviation)
            else:
                scores = self._compute_classification_metrics(
                    predict_classes(forward_pass.sums), y.astype(np.int64), row_weights
                )
            metrics |= {
                f"{split}_{name}": value for name, value in {"loss": loss, **scores}.items()
            }
        if not isinstance(target, StandardizedColumn):
            metrics["classes"] = target.label_strings
            if self.positive_class is not None:
                metrics["positive"] = target.label_strings[self.positive_class]
        return metrics

    def _compute_classification_metrics(
        self, y_predicted: Array, y_true: Array, row_weights: Array | None
    ) -> dict[str, object]:
        n = self.dataset.class_count
        confusion = np.bincount(y_true * n + y_predicted, row_weights, minlength=n * n).reshape(
            n, n
        )
        true_positives = confusion.diagonal()
        actual = confusion.sum(axis=1)
        predicted = confusion.sum(axis=0)
        averaged_classes = (
            actual + predicted > 0 if self.positive_class is None else [self.positive_class]
        )
        majority_class = np.bincount(
            self.training.y.astype(np.int64), self.training.sample_weights
        ).argmax()

        def compute_mean_ratio(numerators: Array, denominators: Array) -> float:
            return float(
                (numerators / np.where(denominators > 0, denominators, 1))[averaged_classes].mean()
            )

        return {
            "accuracy": float(true_positives.sum() / actual.sum()),
            "precision": compute_mean_ratio(true_positives, predicted),
            "recall": compute_mean_ratio(true_positives, actual),
            "f1": compute_mean_ratio(2 * true_positives, actual + predicted),
            "baseline": float(actual[majority_class] / actual.sum()),
            "confusion": confusion.tolist(),
        }


def _compute_regression_metrics(
    loss: float, y: Array, sample_weights: Array | None, deviation: float
) -> dict[str, object]:
    """Return R², RMSE and the baseline's R², from the mean squared `loss` on standardized `y`."""
    variance = (compute_mean_and_variance(y, sample_weights)[1] if np.ptp(y) else 0) or np.nan
    baseline_loss = float(np.average(y * y, weights=sample_weights))  # the training rows' mean is 0
    return {
        "r2": 1 - loss / variance,
        "rmse": deviation * loss**0.5,
        "baseline": 1 - baseline_loss / variance,
    }
