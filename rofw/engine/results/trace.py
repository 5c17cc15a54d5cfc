"""The convergence trace: a few hundred rows sampled over a run."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from rofw.utils.containers import Array

if TYPE_CHECKING:
    import pandas as pd


class Trace:
    """A table of a run's progress. Read a column as `trace["best"]` or `trace.best`.

    Parameters
    ----------
    columns
        Arrays of equal length, by name. A missing value is NaN.
    """

    def __init__(self, columns: Mapping[str, Array]) -> None:
        self.columns = dict(columns)

    def __len__(self) -> int:
        return len(self.columns.get("evaluations", ()))

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __getattr__(self, name: str) -> Array:
        try:
            column: Array = vars(self)["columns"][name]
        except KeyError:
            raise AttributeError(name) from None
        return column

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __repr__(self) -> str:
        return f"<Trace of {len(self)} rows: {', '.join(self.columns)}>"

    def to_pandas(self) -> "pd.DataFrame":
        """Return the columns as a data frame."""
        import pandas as pd

        return pd.DataFrame(self.columns)
