"""scikit-learn estimators that train a network with any rofw algorithm."""

import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

import rofw
from rofw import Array
from rofw_neural.model import Model, trained
from rofw_neural.targets import ClassLabels, Task

_DEFAULT_ALGORITHM, _DEFAULT_ITERATIONS = "lbfgs", 200


def _copy_with_params(algorithm: rofw.Algorithm, params: Mapping[str, object]) -> rofw.Algorithm:
    return type(algorithm)(**{**algorithm.changed, **params})


class _NetworkEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden: Sequence[int] | int = (10,),
        activation: str = "relu",
        *,
        loss: str | None = None,
        l2: float = 1e-4,
        algorithm: str | rofw.Algorithm | None = None,
        algorithm_params: Mapping[str, object] | None = None,
        evals: float | None = None,
        iterations: float | None = None,
        seconds: float | None = None,
        early_stopping: bool = False,
        validation: float = 0.1,
        patience: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.loss = loss
        self.l2 = l2
        self.algorithm = algorithm
        self.algorithm_params = algorithm_params
        self.evals = evals
        self.iterations = iterations
        self.seconds = seconds
        self.early_stopping = early_stopping
        self.validation = validation
        self.patience = patience
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """Return the parameters. `deep` adds `algorithm__<name>` and `algorithm_params__<name>`."""
        params: dict[str, object] = super().get_params(deep)
        if not deep:
            return params
        overrides = (
            dict(self.algorithm_params) if isinstance(self.algorithm_params, Mapping) else {}
        )
        algorithm_values = (
            self.algorithm.params if isinstance(self.algorithm, rofw.Algorithm) else {}
        )
        params |= {
            f"algorithm__{name}": value for name, value in (algorithm_values | overrides).items()
        }
        return params | {f"algorithm_params__{name}": value for name, value in overrides.items()}

    def set_params(self, **params: object) -> Self:
        """Set parameters. A nested one replaces the algorithm or dictionary with a changed copy."""
        nested = [key for key in params if key.startswith(("algorithm__", "algorithm_params__"))]
        super().set_params(**{key: value for key, value in params.items() if key not in nested})
        current_params = self.get_params()
        algorithm_changes: dict[str, object] = {}
        for key in nested:
            if key in current_params and current_params[key] is params[key]:
                continue
            group, _, name = key.partition("__")
            overrides = self.algorithm_params or {}
            # `algorithm_params` takes precedence, so a parameter that it holds must change there.
            if (
                group == "algorithm"
                and isinstance(self.algorithm, rofw.Algorithm)
                and name not in overrides
            ):
                algorithm_changes[name] = params[key]
            else:
                self.algorithm_params = {**overrides, name: params[key]}
        if algorithm_changes and isinstance(self.algorithm, rofw.Algorithm):
            self.algorithm = _copy_with_params(self.algorithm, algorithm_changes)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the trained network and its preprocessing, for `rofw_neural.load`.

        Parameters
        ----------
        path
            The output file, as for `Model.save`.
        """
        check_is_fitted(self)
        self.model_.save(path)

    def _validate_features(self, rows: object, reset: bool) -> object:
        """Validate `rows` as scikit-learn does, but allow categorical columns in a data frame."""
        if not hasattr(rows, "columns"):
            return validate_data(
                self, rows, reset=reset, accept_sparse=["csr", "csc"], ensure_all_finite="allow-nan"
            )
        frame = validate_data(self, rows, reset=reset, skip_check_array=True)
        # As in scikit-learn, columns are matched by position unless all labels are strings.
        has_names = all(isinstance(label, str) for label in frame.columns)
        return frame if has_names else frame.set_axis(range(frame.shape[1]), axis=1)

    def _validate_target(self, y: ArrayLike | None) -> Array:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        return np.asarray(column_or_1d(check_array(y, ensure_2d=False, dtype=None), warn=True))

    def _train_model(
        self, table: object, y: Array, sample_weight: ArrayLike | None, task: Task
    ) -> Model:
        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            rng = np.random.RandomState() if seed is None else check_random_state(seed)
            seed = rng.randint(2**31)
        problem = rofw.get_problem(
            "network",
            data=(table, y),
            sample_weight=sample_weight,
            task=task,
            hidden=self.hidden,
            activation=self.activation,
            loss=self.loss,
            l2=self.l2,
            test=0,
            validation=self.validation if self.early_stopping else 0,
            instance=seed,
        )
        limits: dict[str, Any] = {n: getattr(self, n) for n in ("evals", "iterations", "seconds")}
        if self.algorithm is None and all(limit is None for limit in limits.values()):
            limits["iterations"] = _DEFAULT_ITERATIONS
        stoppers = self._make_stopping_observers(limits["iterations"])
        result = rofw.optimize(
            problem, self._make_algorithm(), seed=seed, observers=stoppers, **limits
        )
        self.result_, self.n_iter_, self.loss_ = result, result.iterations, result.best
        return trained(problem, np.asarray(result.solution))

    def _make_algorithm(self) -> rofw.Algorithm:
        params = self.algorithm_params or {}
        if isinstance(self.algorithm, rofw.Algorithm):
            return _copy_with_params(self.algorithm, params)
        return rofw.get_algorithm(self.algorithm or _DEFAULT_ALGORITHM, **params)

    def _make_stopping_observers(
        self, iterations: float | None
    ) -> list[rofw.Observer | rofw.Stopper]:
        if not self.early_stopping:
            if self.patience is not None:
                raise rofw.InputError("patience needs early_stopping=True")
            return []
        if not self.validation:
            raise rofw.InputError("early_stopping needs a validation fraction above 0")
        patience = self.patience
        if patience is None and iterations:
            patience = max(10, int(iterations) // 10)
        observer_params = {} if patience is None else {"patience": patience}
        return [rofw.get_observer("early-stop", metric="validation_loss", **observer_params)]


class NetworkClassifier(ClassifierMixin, _NetworkEstimator):  # type: ignore[misc]
    """A neural network classifier that standardizes, one-hot encodes and imputes its inputs.

    In `fit`, a `sample_weight` of 2 equals a duplicated row, and 0 equals a dropped row.

    Parameters
    ----------
    hidden, activation, loss, l2
        As in the `network` problem.
    algorithm
        A name or a `rofw.Algorithm`. The default is `lbfgs`, for 200 iterations if no budget is
        given.
    algorithm_params
        Parameters of `algorithm`.
    evals, iterations, seconds
        The budget. The default is that of the `network` problem.
    early_stopping
        Whether to stop when the validation loss stalls, and keep the weights at its minimum.
    validation
        The fraction of rows that `early_stopping` holds out.
    patience
        The number of iterations without a lower validation loss after which to stop.
    random_state
        The seed of the run and of the validation split.

    Attributes
    ----------
    classes_
        The class labels, in the column order of `predict_proba`.
    model_
        The trained `Model`.
    result_
        The `rofw.Result` of the training run, with its trace.
    n_iter_, loss_
        The iteration count and the best objective value of that run.
    """

    def fit(self, X: object, y: ArrayLike | None, sample_weight: ArrayLike | None = None) -> Self:  # noqa: N803
        table, y = self._validate_features(X, reset=True), self._validate_target(y)
        check_classification_targets(y)
        classes, class_indices = np.unique(y, return_inverse=True)
        if len(classes) == 1:
            raise rofw.InputError(f"y has only one class, {classes.tolist()[0]!r}")
        # Pass class indices, because the table would read a label such as "NA" as missing.
        model = self._train_model(table, class_indices, sample_weight, "classification")
        classes = classes[model.classes]  # drop classes whose rows all have weight 0
        labels = [c.item() if isinstance(c, np.generic) else c for c in classes]
        self.classes_, self.model_ = classes, attrs.evolve(model, target=ClassLabels(labels))
        return self

    def predict_proba(self, X: object) -> Array:  # noqa: N803
        check_is_fitted(self)
        return self.model_.predict_proba(self._validate_features(X, reset=False))

    def predict(self, X: object) -> Array:  # noqa: N803
        class_indices = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])


class NetworkRegressor(RegressorMixin, _NetworkEstimator):  # type: ignore[misc]
    """A neural network regressor.

    It has the parameters and attributes of `NetworkClassifier`, except for `classes_`.
    """

    def fit(self, X: object, y: ArrayLike | None, sample_weight: ArrayLike | None = None) -> Self:  # noqa: N803
        table, y = self._validate_features(X, reset=True), self._validate_target(y).astype(float)
        self.model_ = self._train_model(table, y, sample_weight, "regression")
        return self

    def predict(self, X: object) -> Array:  # noqa: N803
        check_is_fitted(self)
        return self.model_.predict(self._validate_features(X, reset=False))
