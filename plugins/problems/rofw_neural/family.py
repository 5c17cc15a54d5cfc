"""The `network` problem family: its parameters, and the construction of its problems."""

import os
from typing import Any

import numpy as np

import rofw
from rofw import Array
from rofw_neural import column_types, columns, matching, tables, targets
from rofw_neural.activations import Activation
from rofw_neural.dataset import Dataset
from rofw_neural.delta import make_weight_delta
from rofw_neural.losses import Loss
from rofw_neural.metrics import DECLARED_METRICS, NetworkMetrics
from rofw_neural.model import Model, NetworkProblem
from rofw_neural.row_weights import drop_zero_weight_rows, normalize_weights
from rofw_neural.splits import StratifiedSplit
from rofw_neural.targets import ClassLabels, Task
from rofw_neural.training import TrainingObjective

MAX_CLASSES = 1000
# A full pass is expensive, so the usual 1,000 evaluations per variable would be far too many.
DEFAULT_EVALS = 20_000


class NetworkWeights(rofw.ProblemFamily, name="network", reproducible=True):
    """The weights of a neural network that learns one column of a table from the others."""

    objective_label = "training loss"
    libraries = ("scikit-learn",)  # its data sets
    declared_metrics = DECLARED_METRICS

    data: Any = rofw.param(
        "breast_cancer",
        file=True,
        help="A table file, a data frame, an array, a pair (X, y), or one of scikit-learn's "
        f"{', '.join(tables.BUNDLED_DATASETS)}.",
    )
    target: Any = rofw.param(
        None, help="The column to predict, by name or number, or its values. By default the last."
    )
    features: list[str | int] | None = rofw.param(
        None, help="The feature columns. By default all but the target."
    )
    ignore: list[str | int] | None = rofw.param(None, help="Columns to exclude, such as ids.")
    categorical: list[str | int] | None = rofw.param(
        None, help="Numeric columns to treat as categorical."
    )
    sample_weight: Any = rofw.param(
        None, help="The weight of each row: 2 equals a duplicated row, and 0 a dropped row."
    )
    header: bool | None = rofw.param(
        None, help="Whether a file's first row names its columns. By default it is detected."
    )
    task: Task | None = rofw.param(
        None, help="By default classification if the target is text or a few integers."
    )
    positive: str | bool | int | float | None = rofw.param(
        None,
        help="The class for precision, recall and F1. By default the minority of two classes, and "
        "the macro average over three or more.",
    )
    hidden: list[int] | int = rofw.param(
        10,
        low=1,
        high=100_000,
        tune=[3, 10, 30, 100],
        help="The units in each hidden layer. [] gives logistic or linear regression.",
    )
    activation: Activation = rofw.param(
        "relu", tune=["relu", "sigmoid", "tanh"], help="The activation function of hidden units."
    )
    loss: Loss | None = rofw.param(
        None, help="By default log for classification. A regression's is always squared."
    )
    l2: float = rofw.param(
        0.0,
        low=0,
        tune=(1e-6, 1e-1),
        help="L2 penalty: adds l2/2 times the sum of the squared weights, excluding biases.",
    )
    test: float = rofw.param(0.25, low=0, under=1, help="The fraction of rows in the test set.")
    test_data: Any = rofw.param(
        None, file=True, help="A table of test rows, instead of a fraction."
    )
    validation: float = rofw.param(
        0.0, low=0, under=1, help="The fraction of the non-test rows in the validation set."
    )
    folds: int | None = rofw.param(
        None, low=2, help="The number of cross-validation folds of the non-test rows."
    )
    fold: int = rofw.param(
        0, ordered=False, low=0, help="The fold, from 0, that is the validation set."
    )
    train_size: int | float | None = rofw.param(
        None, above=0, help="The number of training rows to use, or a fraction if at most 1."
    )
    instance: int = rofw.param(0, ordered=False, low=0, help="The seed of the random split.")

    def validate(self) -> None:
        is_file = isinstance(self.data, str | os.PathLike)
        size, folds = self.train_size or 1, self.folds
        for is_invalid, message in (
            (self.features is not None and self.ignore, "give features or ignore, not both"),
            (self.task == "regression" and self.loss == "log", "log loss is for classification"),
            (
                self.test_data is not None and self.test and "test" in self.changed,
                "give test or test_data, not both",
            ),
            (folds and self.validation, "give validation or folds, not both"),
            (self.fold and not folds, "fold needs folds"),
            (folds and self.fold >= folds, f"fold counts from 0, so it must be under {folds}"),
            (size > 1 and size % 1, "train_size must be a fraction up to 1, or an integer"),
            (
                tables.is_pair(self.data) and self.target is not None,
                "the pair (X, y) already has its target",
            ),
            (is_file and self._has_separate_target, "target must be one column's name or number"),
        ):
            if is_invalid:
                raise rofw.InputError(message)

    def held_out(self, fold: int, folds: int) -> dict[str, object]:
        return {"folds": folds, "fold": fold, "validation": 0.0}

    @property
    def _target_values(self) -> object:
        """`target` if it holds the target values, or None if it identifies a column."""
        return None if isinstance(self.target, str | int | np.integer) else self.target

    @property
    def _has_separate_target(self) -> bool:
        """Whether the target is given separately, so that every column of X is a feature."""
        return tables.is_pair(self.data) or self._target_values is not None

    def _load_table(self) -> tuple[rofw.Table, Array | None]:
        """Return the table without its zero-weight rows, and the remaining rows' weights."""
        table = tables.load_table(self.data, "data", self.header, self._target_values)
        if self.header is not None and isinstance(table, tables.InMemoryTable):
            raise rofw.InputError("header only applies to a file")
        return drop_zero_weight_rows(table, self.sample_weight)

    def _find_target_column(self, table: rofw.Table, non_data_columns: set[int]) -> int:
        name = self.target.item() if isinstance(self.target, np.generic) else self.target
        if name is None or self._has_separate_target:
            column = max(set(range(len(table.names))) - non_data_columns, default=0)
        else:
            column = columns.find_column(table, name, "target")
        targets.reject_missing_targets(table, column)
        return column

    def _select_features(
        self, table: rofw.Table, target: int, non_data_columns: set[int]
    ) -> dict[int, bool]:
        """Return whether each feature is numeric, keyed by column index."""
        chosen = columns.choose_features(
            table, target, self.features, self.ignore, non_data_columns
        )
        categorical_columns = {
            columns.find_column(table, name, "categorical column")
            for name in self.categorical or ()
        }
        if unused := categorical_columns - set(chosen) - non_data_columns:
            raise rofw.InputError(
                f"{table.names[min(unused)]!r} is in categorical, but is not a feature"
            )
        are_features_explicit = self.features or self._has_separate_target
        hint = "Correct it, or list the column in categorical."
        if isinstance(table, tables.InMemoryTable):  # the estimators have no `categorical`
            hint += " In a data frame, the type category does the same."
        is_numeric_by_column = {}
        for column in chosen:
            is_numeric_by_column[column] = (
                column not in categorical_columns
                and column_types.is_numeric_column(table, column, hint, is_feature=True)
            )
            if column not in categorical_columns:
                columns.reject_id_column(
                    table, column, check_numeric=not are_features_explicit and len(chosen) > 1
                )
        return is_numeric_by_column

    def _build_dataset(self) -> Dataset:
        table, row_weights = self._load_table()
        non_data_columns = (
            set() if self._has_separate_target else columns.find_non_data_columns(table)
        )
        target = self._find_target_column(table, non_data_columns)
        is_classification = self.loss == "log" or (self.positive is not None and not self.task)
        task = (
            "classification"
            if is_classification
            else self.task or targets.infer_task(table, target)
        )
        test = self.test if self.test_data is None else 0.0
        split = StratifiedSplit(
            test, self.validation, self.folds, self.fold, self.train_size, self.instance
        )
        dataset = Dataset.from_table(
            table,
            target,
            self._select_features(table, target, non_data_columns),
            task,
            split,
            row_weights,
        )
        if dataset.class_count > MAX_CLASSES:
            cause = f"has {dataset.class_count:,} classes, and the limit is {MAX_CLASSES:,}"
            raise rofw.InputError(f"the target {table.names[target]!r} {cause}")
        if self.test_data is None:
            return dataset
        return dataset.replace_test_set(
            matching.load_matching_table(dataset.encoding, self.test_data, "test_data", self.header)
        )

    def _find_positive_class(self, dataset: Dataset) -> int | None:
        """Return the class index for precision, recall and F1, or None for macro averaging."""
        if self.positive is None:
            return dataset.minority_class if dataset.class_count == 2 else None
        if not isinstance(dataset.target, ClassLabels):
            raise rofw.InputError("positive names a class, and a regression has none")
        return dataset.target.find_index(self.positive, "positive class")

    def build(self) -> rofw.Problem:
        dataset = self._build_dataset()
        encoding, train = dataset.encoding, dataset.subsets["train"]
        hidden = [self.hidden] if isinstance(self.hidden, int) else self.hidden
        loss = self.loss or ("log" if dataset.class_count else "squared")
        untrained = Model(encoding, dataset.target, hidden, self.activation, loss)
        network = untrained.network
        if network.weight_count > rofw.MOST_VARIABLES:
            limit = f"{rofw.MOST_VARIABLES:,}"
            raise rofw.InputError(f"{network.weight_count:,} weights are over the limit of {limit}")
        max_row_count = max(len(part.y) for part in dataset.subsets.values())
        # 8 bytes each for the forward pass, the backward pass and the delta cache.
        rofw.check_memory(
            "the activations of all rows", 24 * max_row_count * sum(network.widths[1:])
        )
        training = TrainingObjective(
            network, train.inputs, train.y, normalize_weights(train.row_weights), self.l2
        )

        def make_picture(x: Array) -> rofw.Picture:
            """Return a bar chart of the root mean square of each feature's first-layer weights."""
            squares = (network.split_layers(x)[0][:-1] ** 2).mean(axis=1)
            feature = np.repeat(np.arange(len(encoding.input_counts)), encoding.input_counts)
            heights = np.sqrt(np.bincount(feature, squares) / encoding.input_counts)
            return rofw.Bars(heights, encoding.features, "RMS weight of each feature")

        return NetworkProblem(
            training.compute_loss,
            rofw.Reals(
                network.weight_count, scale=network.compute_initial_scales(len(encoding.features))
            ),
            "min",
            evals=DEFAULT_EVALS,
            deltas={"set": make_weight_delta(training)},
            gradient=training.compute_gradient,
            residuals=training.compute_residuals if loss == "squared" else None,
            jacobian=training.compute_jacobian if loss == "squared" else None,
            minibatch=training.evaluate_minibatch,
            samples=len(train.y),
            metrics=NetworkMetrics(dataset, training, self._find_positive_class(dataset)),
            picture=make_picture,
            untrained=untrained,
        )
