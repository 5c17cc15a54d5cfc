"""The Pareto front that a multi-objective run returns."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from rofw.engine.results.history import make_variables_frame
from rofw.engine.results.hypervolume import compute_unit_hypervolume
from rofw.model.objective import Sense, get_sign
from rofw.utils.containers import Array
from rofw.utils.errors import InputError
from rofw.utils.formatting import numeral, printable
from rofw.utils.json_values import to_json_value
from rofw.utils.literals import dump_json, export_solution, load_json

if TYPE_CHECKING:
    import pandas as pd


@attrs.frozen(eq=False, repr=False)
class Front:
    """The non-dominated feasible solutions of a run, sorted by the first objective.

    Attributes
    ----------
    objectives
        The name and sense of each objective.
    values
        One row per solution and one column per objective, in the objective's own units.
    solutions
        A matrix, or a list of dicts for named variables.
    earlier
        For each row of the trace but the last, up to 200 value rows of the front at that time.
    known
        Values along the true Pareto front, if the problem provides them.
    """

    objectives: Mapping[str, Sense]
    values: Array
    solutions: Any
    earlier: Sequence[Array] = ()
    known: Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return printable(f"<Front of {len(self):,} solutions: {', '.join(self.objectives)}>")

    @property
    def signs(self) -> Array:
        """The factors that turn values into costs, which are always minimized."""
        return np.array([get_sign(sense) for sense in self.objectives.values()])

    def _compute_costs(self) -> Array:
        if not len(self):
            raise InputError("the front is empty: see the result's message for the cause")
        return np.asarray(self.signs * self.values)

    @property
    def extremes(self) -> dict[str, int]:
        """For each objective, the row with its best value."""
        return dict(
            zip(self.objectives, self._compute_costs().argmin(axis=0).tolist(), strict=True)
        )

    @property
    def compromise(self) -> int:
        """The row whose worst objective is best, after normalizing each by its range."""
        costs = self._compute_costs()
        excess = costs - costs.min(axis=0)
        fractions = excess / np.maximum(excess.max(axis=0), 1e-300)
        return int(np.lexsort([fractions.sum(axis=1), fractions.max(axis=1)])[0])

    @property
    def landmarks(self) -> dict[str, int]:
        """The rows of `extremes` and `compromise`, keyed by a display label."""
        if not len(self):
            return {}
        extreme_rows = {f"best {name}": row for name, row in self.extremes.items()}
        return extreme_rows | {"compromise": self.compromise}

    def describe(self, row: int) -> str:
        """Return the objective names and values of `row` as text."""
        pairs = zip(self.objectives, self.values[row].tolist(), strict=True)
        return printable(", ".join(f"{name} {numeral(value, 4)}" for name, value in pairs))

    def hypervolume(self, reference: ArrayLike) -> float:
        """Return the volume that the front dominates. Above four objectives, it is an estimate.

        Parameters
        ----------
        reference
            The reference point that bounds the volume, with one value per objective.
        """
        if np.shape(reference) != (len(self.objectives),):
            raise InputError(f"a reference point is {len(self.objectives)} numbers")
        costs, worst = self.signs * self.values, self.signs * np.asarray(reference)
        sides = worst - costs.min(axis=0, initial=np.inf)
        return (
            float(sides.prod() * compute_unit_hypervolume(1 - (worst - costs) / sides))
            if (sides > 0).all()
            else 0.0
        )

    def to_pandas(self) -> "pd.DataFrame":
        """Return a data frame with one row per solution: its values, then its variables."""
        frame = make_variables_frame(self.solutions, (), self.objectives)
        for index, name in enumerate(self.objectives):
            frame.insert(index, name, self.values[:, index])
        return frame

    def to_dict(self) -> dict[str, Any]:
        """Return the objectives, values and solutions as JSON-compatible data."""
        solutions = export_solution(self.solutions)
        return {
            "objectives": dict(self.objectives),
            "values": to_json_value(self.values),
            "solutions": solutions,
        }

    def to_json(self) -> str:
        """Serialize all fields, for `from_json`."""
        fields = self.to_dict() | {
            "earlier": to_json_value(self.earlier),
            "known": to_json_value(self.known),
        }
        if isinstance(self.solutions, list):
            return dump_json(fields | {"solutions": self.solutions})
        return json.dumps(fields)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Front":
        """Deserialize the output of `to_json`."""
        fields = load_json(text)
        objectives, values, solutions = fields["objectives"], fields["values"], fields["solutions"]
        earlier, known = fields["earlier"], fields["known"]

        def to_matrix(rows: ArrayLike) -> Array:
            return np.array(rows, float).reshape(-1, len(objectives))

        solutions = (
            solutions if solutions and isinstance(solutions[0], dict) else np.array(solutions)
        )
        return cls(
            objectives,
            to_matrix(values),
            solutions,
            [*map(to_matrix, earlier)],
            known and to_matrix(known),
        )
