"""Declarations of a problem's metrics, so that reports need not infer meaning from names."""

from typing import Literal

import attrs

from rofw.model.objective import Sense
from rofw.utils.params import Validated, validate_argument

Role = Literal["score", "headline", "detail", "baseline", "confusion"]
Split = Literal["train", "validation", "test"]


@attrs.frozen
class Metric(Validated):
    """The declaration of one entry of a problem's `metrics`. A run need not have every entry.

    Parameters
    ----------
    name
        The key in the dict that `metrics` returns.
    sense
        "min" or "max", if lower or higher values are better.
    role
        How reports use the metric. A "score" ranks runs instead of their best value. A "detail"
        gets a figure and a table row. A "headline" gets those, and a column in summaries. A
        "baseline" is the level of a trivial solution, drawn in the figure of its `quantity`. A
        "confusion" is a confusion matrix, with a row for each true class.
    quantity
        The axis label, by default `name`. Metrics with the same quantity share a figure.
    split
        The data split on which it is measured. `rofw tune` ranks by the first "validation" metric,
        and a "test" metric may not control a run.
    labels
        For a confusion matrix, the name of the metric that lists the classes.
    """

    name: str
    sense: Sense | None = None
    role: Role = "detail"
    quantity: str = attrs.field(default=attrs.Factory(lambda self: self.name, takes_self=True))
    split: Split | None = None
    labels: str | None = None

    def validate(self) -> None:
        if self.role == "score":
            validate_argument("sense", self.sense, Sense)
