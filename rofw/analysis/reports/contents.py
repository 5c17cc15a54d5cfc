"""The contents of a report, independent of the output format."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from rofw.engine.results.chart import Chart


class ReportTable(NamedTuple):
    """A table. A cell is addressed as (row, column), where row 0 is the first after the header."""

    name: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    bold_cells: Collection[tuple[int, int]] = ()
    superscripts: Mapping[tuple[int, int], str] = {}
    footer_row_count: int = 0  # the last rows, which summarize the others
    is_folded: bool = False


class ReportSection(NamedTuple):
    title: str
    findings: Sequence[str] = ()
    caveats: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    tables: Sequence[ReportTable] = ()
    is_folded: bool = False

    def get_qualified_name(self, part: Chart | ReportTable) -> str:
        """Return the name by which `--only` selects the figure or table `part`."""
        suffix = " table" if isinstance(part, ReportTable) else ""
        return f"{self.title}: {part.name}{suffix}"

    @property
    def names(self) -> list[str]:
        return [
            *map(self.get_qualified_name, self.charts),
            *map(self.get_qualified_name, self.tables),
        ]
