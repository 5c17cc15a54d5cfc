"""A trained network with its preprocessing, and its JSON serialization."""

import json
import os
from collections.abc import Mapping
from typing import Any, TypeVar, get_args

import attrs
import numpy as np
from numpy.typing import ArrayLike

import rofw
from rofw import Array
from rofw_neural import matching
from rofw_neural.activations import ACTIVATIONS, Activation
from rofw_neural.encoding import Encoding, OneHotColumn, StandardizedColumn
from rofw_neural.losses import Loss, select_output_kind
from rofw_neural.network import Network, predict_classes
from rofw_neural.targets import ClassLabels

_Instance = TypeVar("_Instance", bound=attrs.AttrsInstance)

FORMAT, VERSION = "rofw network", 1


@attrs.frozen(eq=False, repr=False)
class Model:
    """A trained network with its preprocessing. Create one with `trained` or `load`.

    Attributes
    ----------
    encoding
        The mapping from the training table's columns to the network's inputs.
    target
        The class labels, or the standardization of a regression target.
    hidden, activation, loss
        As in the `network` problem.
    weights
        For each layer in turn, a row of weights for each input, and then the biases.
    """

    encoding: Encoding
    target: ClassLabels | StandardizedColumn
    hidden: list[int]
    activation: Activation
    loss: Loss
    weights: Array = attrs.field(factory=lambda: np.zeros(0))

    def __repr__(self) -> str:
        shape = "-".join(map(str, self.network.widths))
        return f"<Model of {self.encoding.target}: {shape}, {self.activation}>"

    @property
    def classes(self) -> list[Any]:
        """The class labels in the column order of `predict_proba`. Empty for regression."""
        return self.target.labels if isinstance(self.target, ClassLabels) else []

    @property
    def network(self) -> Network:
        class_count = len(self.classes)
        widths = (
            sum(self.encoding.input_counts),
            *self.hidden,
            class_count if class_count > 2 else 1,
        )
        return Network(
            widths, ACTIVATIONS.index(self.activation), select_output_kind(self.loss, class_count)
        )

    def predict(self, data: object, header: bool | None = None) -> Array:
        """Predict the target of each row.

        Parameters
        ----------
        data
            A file, a data frame or an array that has the training table's features.
        header
            Whether a file's first row is a header. By default it is detected.

        Returns
        -------
        numpy.ndarray
            A class label or a regression value for each row.
        """
        sums = self._compute_output_sums(data, header)
        if isinstance(self.target, StandardizedColumn):
            return np.asarray(sums[0] * self.target.deviation + self.target.mean)
        return np.asarray(np.array(self.classes)[predict_classes(sums)])

    def predict_proba(self, data: object, header: bool | None = None) -> Array:
        """Predict the class probabilities of each row.

        Parameters
        ----------
        data, header
            As for `predict`.

        Returns
        -------
        numpy.ndarray
            A matrix of rows × `classes`.
        """
        if not self.classes:
            raise rofw.InputError("a regression has no classes to give probabilities for")
        outputs = self.network.compute_outputs(self._compute_output_sums(data, header))
        probabilities = np.vstack([1 - outputs, outputs]) if len(outputs) == 1 else outputs
        return np.asarray((probabilities / probabilities.sum(axis=0)).T)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON.

        Parameters
        ----------
        path
            The output file. It is compressed if its extension is `.gz`, `.bz2` or `.xz`.
        """
        fields = attrs.asdict(self) | {"weights": self.weights.tolist()}
        try:
            content = json.dumps({"format": FORMAT, "version": VERSION, **fields}).encode()
        except TypeError:
            raise rofw.InputError("only classes that are text or numbers can be saved") from None
        rofw.write_file(path, content)

    def _compute_output_sums(self, data: object, header: bool | None) -> Array:
        encoding, network = self.encoding, self.network
        table = matching.load_matching_table(encoding, data, "data", header)
        rofw.check_memory("the activations", 8 * len(table) * sum(network.widths[1:]))
        inputs = encoding.encode_table(
            table, matching.match_columns(encoding, table, encoding.features)
        )
        return network.run_forward(self.weights, inputs).sums


@attrs.frozen(eq=False, repr=False, slots=False)
class NetworkProblem(rofw.Problem):
    # On the class, kw_only would reach the inherited fields too, in attrs before 25.4.
    untrained: Model = attrs.field(kw_only=True)


def trained(problem: rofw.Problem, solution: ArrayLike) -> Model:
    """Combine a solution with its problem's preprocessing.

    Parameters
    ----------
    problem
        A `network` problem.
    solution
        The weight vector, such as `result.solution`.

    Returns
    -------
    Model
        The network with those weights.
    """
    if not isinstance(problem, NetworkProblem):
        raise rofw.InputError(f"{problem!r:.80} is not a network problem")
    return attrs.evolve(problem.untrained, weights=problem.space.check(solution))


def load(path: str | os.PathLike[str]) -> Model:
    """Read and validate a saved network. Loading executes no code from the file.

    Parameters
    ----------
    path
        A file that `Model.save` wrote.

    Returns
    -------
    Model
        The saved network.
    """
    try:
        saved = json.loads(rofw.read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise rofw.InputError(f"{path}: this is not a saved network: {error}") from None
    if not isinstance(saved, dict) or saved.pop("format", None) != FORMAT:
        raise rofw.InputError(f"{path}: this is not a saved network")
    if (version := saved.pop("version", None)) != VERSION:
        cause = f"its format is version {version!r:.40}, and rofw reads {VERSION}"
        raise rofw.InputError(f"{path}: {cause}")
    try:
        return _validate_model(_deserialize_model(saved))
    except (TypeError, ValueError, KeyError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise rofw.InputError(f"{path}: the saved network is damaged: {cause}") from None


def _deserialize_model(saved: Any) -> Model:
    encoding, target = saved["encoding"], saved["target"]
    scaled = [_deserialize_fields(StandardizedColumn, feature) for feature in encoding["scaled"]]
    categories = [_deserialize_fields(OneHotColumn, feature) for feature in encoding["categories"]]
    parts = {
        "encoding": _deserialize_fields(
            Encoding, {**encoding, "scaled": scaled, "categories": categories}
        ),
        "target": _deserialize_fields(
            ClassLabels if "labels" in target else StandardizedColumn, target
        ),
        "hidden": [int(n) if n % 1 == 0 else n for n in saved["hidden"]],  # some tools write 3.0
        "weights": np.array(saved["weights"], float),
    }
    return _deserialize_fields(Model, saved | parts)


def _deserialize_fields(attrs_class: type[_Instance], saved: Mapping[str, object]) -> _Instance:
    """Instantiate `attrs_class` from the dictionary `saved`, ignoring unknown keys."""
    return attrs_class(**{field.name: saved[field.name] for field in attrs.fields(attrs_class)})


def _validate_model(model: Model) -> Model:
    """Return `model`, or raise `ValueError` if it is inconsistent. Kernels do not check bounds."""
    encoding, target = model.encoding, model.target
    lists = [encoding.names, *(feature.words for feature in encoding.categories)]
    if not all(_is_list_of(strings, str) for strings in lists):
        raise ValueError("its column names and categories must be lists of strings")
    if unknown_features := set(encoding.features) - set(encoding.names):
        raise ValueError(
            f"the feature {min(unknown_features)!r:.40} is not among its columns' names"
        )
    for scaled in [*encoding.scaled, target]:
        if (
            isinstance(scaled, StandardizedColumn)
            and not np.isfinite([scaled.mean, scaled.deviation]).all()
        ):
            raise ValueError(f"the mean and deviation of {scaled.name!r:.40} must be finite")
    if not _is_list_of(model.hidden, int) or min([*model.hidden, sum(encoding.input_counts)]) < 1:
        raise ValueError("each layer's width must be a positive integer")
    if model.loss not in (get_args(Loss) if model.classes else ["squared"]):
        raise ValueError(f"it cannot have the loss {model.loss!r:.40}")
    if isinstance(target, ClassLabels) and not (
        _is_list_of(target.labels, str, int, float, bool) and len(target.labels) > 1
    ):
        raise ValueError("its classes must be a list of at least two labels")
    if model.weights.shape != (model.network.weight_count,) or not np.isfinite(model.weights).all():
        raise ValueError(f"its layers need {model.network.weight_count:,} finite weights")
    return model


def _is_list_of(value: object, *types: type) -> bool:
    return isinstance(value, list) and all(type(item) in types for item in value)
