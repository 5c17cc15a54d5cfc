"""The evaluations of a run, one per row."""

import json
from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from rofw.utils.containers import Array
from rofw.utils.literals import dump_json, load_json

if TYPE_CHECKING:
    import pandas as pd


def make_column(values: Sequence[object]) -> "pd.Series":
    """Return `values` as a series, of dtype object if their types differ. NaN means missing."""
    import pandas as pd

    types = {type(value) for value in values if value is not np.nan}
    is_uniform = len(types) == 1 and types <= {bool, int, float, str}
    return pd.Series(values, dtype=None if is_uniform else object)


def make_variables_frame(
    solutions: Array | Sequence[Mapping[str, object]],
    names: Sequence[str],
    reserved_names: Container[str],
) -> "pd.DataFrame":
    """Return one column per variable. Names in `reserved_names` get the prefix "variable."."""
    import pandas as pd

    if isinstance(solutions, np.ndarray):
        frame = pd.DataFrame(solutions, columns=names or None, copy=False)
    else:
        names = names or list(dict.fromkeys(name for solution in solutions for name in solution))
        columns = {name: [solution.get(name, np.nan) for solution in solutions] for name in names}
        frame = pd.DataFrame({name: make_column(values) for name, values in columns.items()})
    column_names = (f"x{name}" if isinstance(solutions, np.ndarray) else name for name in frame)
    frame.columns = [
        f"variable.{name}" if name in reserved_names else name for name in column_names
    ]
    return frame


@attrs.frozen(eq=False, repr=False)
class History:
    """The evaluations of a run, in order.

    Attributes
    ----------
    evaluations
        The evaluation numbers, from 1. They have gaps if the history is a sample.
    solutions
        A matrix, or a list of dicts for named variables. A matrix of over 8 million entries has the
        space's narrow `dtype`.
    values, violations, seconds
        The objective value, total violation and duration of each evaluation. A failed evaluation
        has the value NaN.
    statuses, causes
        "ok", "failed" or "timeout" for each evaluation, and the cause of each failure.
    variables
        The scale of each named variable: "linear", "log" or "choice".
    objectives
        The objective names of a multi-objective run. `values` then has a column for each.
    """

    evaluations: Array
    solutions: Any
    values: Array
    violations: Array
    statuses: Sequence[str]
    seconds: Array
    causes: Sequence[str]
    variables: Mapping[str, str] = attrs.field(factory=dict)
    objectives: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.evaluations)

    def __repr__(self) -> str:
        return f"<History of {len(self):,} evaluations>"

    def to_pandas(self) -> "pd.DataFrame":
        """Return one row per evaluation. The variables of a vector are named x0, x1 and so on."""
        import pandas as pd

        values = dict(zip(self.objectives or ["value"], np.atleast_2d(self.values.T), strict=True))
        outcome = {
            "violation": self.violations,
            "status": list(self.statuses),
            "seconds": self.seconds,
        }
        values = {
            f"objective.{n}" if n in outcome or n == "cause" else n: v for n, v in values.items()
        }
        reserved_names = (*values, *outcome, "cause", "evaluation")
        frame = make_variables_frame(self.solutions, list(self.variables), reserved_names)
        frame = pd.concat([frame, pd.DataFrame(values | outcome)], axis=1)
        frame.index = pd.Index(self.evaluations, name="evaluation")
        return frame.assign(cause=list(self.causes)) if any(self.causes) else frame

    def to_json(self) -> str:
        fields = attrs.asdict(self, recurse=False)
        named_solutions = fields.pop("solutions") if self.variables else None
        lists = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in fields.items()}
        if named_solutions is None:
            return json.dumps(lists)
        return dump_json(lists | {"solutions": named_solutions})

    @classmethod
    def from_json(cls, text: str | bytes) -> "History":
        fields = load_json(text)
        arrays = ["evaluations", "values", "violations", "seconds"]
        if not fields["variables"]:
            arrays.append("solutions")
        return cls(**fields | {name: np.array(fields[name]) for name in arrays})
