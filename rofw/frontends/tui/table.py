"""The results table, with one row per configuration."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len
from rich.text import Text
from textual.content import Content
from textual.widgets import DataTable

from rofw.frontends.tui.columns import (
    EMPTY_CELL,
    LABEL_COLUMNS,
    Cell,
    fit_column_widths,
    get_column_header,
    make_cells,
    make_label_cells,
)
from rofw.frontends.tui.study_state import ConfigurationRow
from rofw.utils.formatting import printable

_MAX_ROW_UPDATES_PER_FRAME = 40
_STATE_STYLES = {"failed": "bold red", "running": "bold", "queued": "dim", "waiting": "dim"}
_TEXT_COLUMNS = (*LABEL_COLUMNS, "state")


class ResultsTable(DataTable[Text]):
    def __init__(self) -> None:
        super().__init__(
            cursor_type="row", fixed_columns=1, cursor_foreground_priority="renderable"
        )
        self._ordered_rows: list[ConfigurationRow] = []
        self._cell_cache: dict[ConfigurationRow, tuple[object, dict[str, Cell]]] = {}
        self._text_widths: dict[str, int] = {"state": 7}  # never shrink, for a stable layout
        self.widths: dict[str, int] = {}
        self.sort_column: str | None = None
        self._is_descending = False

    @property
    def selected_row(self) -> ConfigurationRow | None:
        return (
            self._ordered_rows[min(self.cursor_row, len(self._ordered_rows) - 1)]
            if self._ordered_rows
            else None
        )

    def sort_by(self, column: str | None) -> None:
        """Sort by `column`, or reverse the order if it is already the sort column."""
        self._is_descending = column == self.sort_column and not self._is_descending
        self.sort_column = column
        name = column and get_column_header(column, self._ordered_rows)
        self.border_subtitle = Content(
            printable(f"by {name} {'▼' if self._is_descending else '▲'}") if name else ""
        )

    def on_data_table_header_selected(self, event: DataTable.HeaderSelected) -> None:
        self.sort_by(event.column_key.value)

    def _get_cached_cell(self, row: ConfigurationRow, column: str) -> Cell:
        return self._cell_cache[row][1].get(column, EMPTY_CELL)

    def _render_cell_text(self, row: ConfigurationRow, column: str) -> Text:
        text = printable(self._get_cached_cell(row, column)[1])
        if column == "algorithm":
            return Text.assemble(("━ ", row.colour), text, overflow="ellipsis", no_wrap=True)
        if column in _TEXT_COLUMNS:
            style = _STATE_STYLES.get(text, "") if column == "state" else ""
            return Text(text, style, no_wrap=True, overflow="ellipsis")
        return Text(text, justify="right", no_wrap=True)

    def _cache_cells(self, row: ConfigurationRow, version: object, cells: dict[str, Cell]) -> None:
        self._cell_cache[row] = version, cells
        for column, (_, text) in cells.items():
            self._text_widths[column] = max(self._text_widths.get(column, 0), cell_len(text))

    def show_rows(
        self,
        rows: Sequence[ConfigurationRow],
        get_evaluation_limit: Callable[[ConfigurationRow], float],
    ) -> None:
        """Update the cells of the changed `rows`, and rebuild the table if its layout changed."""
        if not rows:
            return
        for row in rows[len(self._cell_cache) :]:
            self._cache_cells(row, None, make_label_cells(row) | {"state": ("", "")})
        versions = {row: (row.version, row.state, get_evaluation_limit(row)) for row in rows}
        stale = [row for row in rows if self._cell_cache[row][0] != versions[row]]
        changed = []
        # Update the least recently updated rows first, so a large study is served round-robin.
        cache_order = {row: index for index, row in enumerate(self._cell_cache)}
        for row in sorted(stale, key=cache_order.__getitem__)[:_MAX_ROW_UPDATES_PER_FRAME]:
            old_cells = self._cell_cache.pop(row)[1]
            self._cache_cells(row, versions[row], make_cells(row, get_evaluation_limit(row)))
            changed += [
                (row, c)
                for c in self.widths
                if self._get_cached_cell(row, c)[1] != old_cells.get(c, EMPTY_CELL)[1]
            ]
        available_width = self.screen.size.width - 3  # minus the border and the scroll bar
        if (
            widths := fit_column_widths(self._text_widths, rows, available_width)
        ) != self.widths or len(rows) != len(self._ordered_rows):
            self.widths, changed = widths, []
            self._rebuild_table(rows)
        for row, column in changed:
            self.update_cell(str(id(row)), column, self._render_cell_text(row, column))
        self._sort_rows(rows)

    def _rebuild_table(self, rows: Sequence[ConfigurationRow]) -> None:
        """Recreate all columns and rows. If rows were added, select the first new one."""
        selected = (
            rows[len(self._ordered_rows)]
            if len(rows) > len(self._ordered_rows)
            else self.selected_row
        )
        self.clear(columns=True)
        for column, width in self.widths.items():
            label = Text(
                printable(get_column_header(column, rows)),
                justify="left" if column in _TEXT_COLUMNS else "right",
            )
            self.add_column(label, width=width, key=column)
        for row in rows:
            self.add_row(
                *(self._render_cell_text(row, column) for column in self.widths), key=str(id(row))
            )
        self._ordered_rows = list(rows)
        self.move_cursor(row=self._ordered_rows.index(selected or rows[0]))

    def _sort_rows(self, rows: Sequence[ConfigurationRow]) -> None:
        order, column = list(rows), self.sort_column
        if column:
            order.sort(
                key=lambda row: self._get_cached_cell(row, column)[0], reverse=self._is_descending
            )
        if order != self._ordered_rows and (selected := self.selected_row):
            positions = {
                id(self.get_cell(str(id(row)), "algorithm")): i for i, row in enumerate(order)
            }
            self.sort("algorithm", key=lambda cell: positions[id(cell)])
            self._ordered_rows = order
            self.move_cursor(row=order.index(selected))
