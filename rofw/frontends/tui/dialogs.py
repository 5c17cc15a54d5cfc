"""Modal dialogs."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from rich.cells import cell_len
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

from rofw.frontends.tui.study_state import ConfigurationRow
from rofw.study.planning.notation import format_value
from rofw.utils.formatting import printable

CLOSE_BINDINGS: list[BindingType] = [Binding("escape", "dismiss", "Close")]
_MAX_VALUE_LENGTH = 200
_MAX_DIALOG_WIDTH = 110


def apply_dialog_style(
    box: Vertical | VerticalScroll, title: str, hint: str
) -> Vertical | VerticalScroll:
    box.border_title, box.border_subtitle = Content(printable(title)), hint
    return box.add_class("dialog")


class MessageDialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        *CLOSE_BINDINGS,
        Binding("enter,q", "dismiss", "Close"),
    ]

    def __init__(self, title: str, body: str | Table) -> None:
        super().__init__()
        self.dialog_title, self.body = title, body

    def compose(self) -> ComposeResult:
        body = Text(printable(self.body)) if isinstance(self.body, str) else self.body
        with apply_dialog_style(VerticalScroll(), self.dialog_title, "esc closes") as box:
            body_width = self.app.console.measure(body).maximum
            box.styles.width = min(
                max(body_width, cell_len(self.dialog_title) + 2, 20) + 6, _MAX_DIALOG_WIDTH
            )
            yield Static(body)


def make_key_value_table(rows: Iterable[tuple[str, str]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold")
    table.add_column(overflow="fold")
    for name, text in rows:
        table.add_row(Text(printable(name)), Text(printable(text)))
    return table


def make_details_dialog(row: ConfigurationRow) -> MessageDialog:
    """Return a dialog with the error of the row's first failed run, or else its parameters."""
    results, title = list(row.results.values()), " · ".join(row.info.configuration)
    for result in results:
        if result.status == "failed":
            return MessageDialog(f"{title}: seed {result.seed} failed", result.message)
    first_run = results[0] if results else row.info
    values = {"seed": first_run.seed, **first_run.budget, **first_run.algorithm_params}
    if results:
        values |= {
            "stop": results[0].stop,
            **results[0].metrics,
            **results[0].contributions,
            "note": results[0].message or None,
        }
    known = {name: value for name, value in values.items() if value is not None}
    texts = (
        (k, v if isinstance(v, str) else format_value(v)[:_MAX_VALUE_LENGTH])
        for k, v in known.items()
    )
    return MessageDialog(title, make_key_value_table(texts))


class InputDialog(ModalScreen[str]):
    """A dialog that prompts for one line of text, and is dismissed with that text."""

    BINDINGS = CLOSE_BINDINGS

    def __init__(self, prompt: str, default_text: str) -> None:
        super().__init__()
        self._prompt, self._default_text = prompt, default_text

    def compose(self) -> ComposeResult:
        with apply_dialog_style(Vertical(), self._prompt, "enter accepts · esc cancels"):
            yield Input(self._default_text, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.dismiss(event.value)


class ChoiceDialog(ModalScreen[int]):
    """A dialog that lists `lines`, and is dismissed with the index of the selected one."""

    BINDINGS = CLOSE_BINDINGS

    def __init__(self, title: str, lines: Sequence[str], current: int = 0) -> None:
        super().__init__()
        self._title, self._lines, self._current = title, [*map(printable, lines)], current

    def compose(self) -> ComposeResult:
        hint = "enter selects · esc cancels"
        with apply_dialog_style(Vertical(), self._title, hint) as box:
            box.styles.width = max(map(cell_len, (*self._lines, self._title, hint))) + 8
            listing = OptionList(*(Text(line, no_wrap=True) for line in self._lines), compact=True)
            listing.highlighted = self._current if self._lines else None
            yield listing

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.dismiss(event.option_index)
