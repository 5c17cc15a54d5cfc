"""Forms that are generated from the parameter declarations of plugins."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input, Select, Static

from rofw.engine.run_job import format_error
from rofw.frontends.tui.dialogs import CLOSE_BINDINGS, apply_dialog_style
from rofw.frontends.tui.fields import ParameterField
from rofw.frontends.tui.parameter_probe import ParameterProbe
from rofw.host import get_host
from rofw.study.planning.notation import format_entry, parse_entry
from rofw.study.planning.schema import infer_problem_name, parse_file_reference
from rofw.study.planning.sweeps import SWEEP_KEYS
from rofw.utils.containers import Item
from rofw.utils.errors import InputError
from rofw.utils.formatting import printable
from rofw.utils.params import Parameter

_USER_FILE_OPTION = "your own file…"
_USER_FILE_HELP = "An instance such as berlin52.tsp, or mine.py:problem, or mine.py:make:n=60."
_USER_FILE_PARAMETER = Parameter("file", str, "", _USER_FILE_HELP, file=True)


class EntryForm(ModalScreen[Item | None]):
    """A form that edits a study `entry`: a problem or an algorithm (`kind`), and its parameters.

    On submission it calls `accept` with the entry, and is dismissed with the return value.
    """

    BINDINGS: ClassVar[list[BindingType]] = [*CLOSE_BINDINGS, Binding("ctrl+r", "submit", "Accept")]

    def __init__(
        self,
        kind: str,
        entry: Mapping[str, Any],
        accept: Callable[[dict[str, object]], Item],
        button_label: str = "OK",
        probe: ParameterProbe | None = None,
    ) -> None:
        super().__init__()
        self._kind = kind
        self._accept = accept
        self._button_label = button_label
        self._probe = probe or ParameterProbe()
        self._catalog, self._entry = get_host().catalog[kind], dict(entry)
        is_registered = entry.get("name") in self._catalog
        if parse_file_reference(entry.get("name")):
            self._entry = {
                "name": _USER_FILE_OPTION,
                "file": format_entry(self._entry.pop("name"), self._entry),
            }
        elif not is_registered:
            self._entry = {"name": min(self._catalog)}
        self.AUTO_FOCUS = "#kind" if not entry else ""  # type: ignore[misc]

    def compose(self) -> ComposeResult:
        hint = "tab moves · enter or ^r accepts · esc cancels"
        with apply_dialog_style(Vertical(id="form"), self._kind.capitalize(), hint):
            names = sorted(self._catalog)
            if self._kind == "problem":
                names.insert(0, _USER_FILE_OPTION)
            options = [(Content(name), name) for name in names]
            yield Select(
                options, value=self._entry["name"], allow_blank=False, compact=True, id="kind"
            )
            yield VerticalScroll(*self._make_fields(), id="fields", can_focus=False)
            yield Static(id="error")
            yield Button(self._button_label, "primary", compact=True)

    def on_mount(self) -> None:
        self._hide_inapplicable_fields()
        self._show_error("")
        if not self.AUTO_FOCUS:
            visible_inputs = (field.input for field in self.query(ParameterField) if field.display)
            next(visible_inputs, self.query_one(Button)).focus()

    def on_resize(self) -> None:
        # Reserve lines for the border, the name, an error message and the button.
        self.query_one("#fields").styles.max_height = max(self.size.height - 7, 3)

    def _make_fields(self) -> list[Static | ParameterField]:
        if (entry := self._entry)["name"] == _USER_FILE_OPTION:
            return [ParameterField(_USER_FILE_PARAMETER, entry.get("file")).add_class("wide")]
        plugin_class, probe = self._catalog[entry["name"]], self._probe
        swept = {name for sweep in SWEEP_KEYS for name in entry.get(sweep, ())}
        fields = (
            ParameterField(
                p,
                entry.get(p.name),
                p.name in swept,
                probe.list_valid_choices(plugin_class, p),
                probe.calibrated.get(p.name),
            )
            for p in sorted(
                plugin_class.get_parameters().values(), key=lambda p: p.name == "optimum"
            )
        )
        return [Static(Content(plugin_class.get_summary()), classes="summary"), *fields]

    def _collect_values(self) -> dict[str, object]:
        values = {}
        for field in self.query(ParameterField):
            try:
                values[field.parameter.name] = field.get_value()
            except InputError:  # incomplete input
                values[field.parameter.name] = ""
        return {name: value for name, value in values.items() if value is not None}

    def _hide_inapplicable_fields(self) -> None:
        if plugin_class := self._catalog.get(self._entry["name"]):
            swept = {n: "" for sweep in SWEEP_KEYS for n in self._entry.get(sweep, ())}
            hidden = self._probe.find_inapplicable_parameters(
                plugin_class, swept | self._collect_values()
            )
            for field in self.query(ParameterField):
                field.display = field.parameter.name not in hidden or field.has_focus_within

    async def on_select_changed(self, event: Select.Changed) -> None:
        if event.select.id == "kind" and event.value != self._entry["name"]:
            self._entry, self._probe = {"name": event.value}, self._probe._replace(calibrated={})
            container = self.query_one("#fields")
            await container.remove_children()
            await container.mount_all(self._make_fields())
            self._show_error("")
        self._hide_inapplicable_fields()

    def on_input_changed(self) -> None:
        self._hide_inapplicable_fields()

    def on_switch_changed(self) -> None:
        self._hide_inapplicable_fields()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.action_submit()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        event.stop()
        self.action_submit()

    def action_submit(self) -> None:
        fields = list(self.query(ParameterField))
        if invalid_fields := [field for field in fields if not field.validate_input()]:
            invalid_fields[0].input.focus()
            return
        entry = {**self._entry, **{field.parameter.name: field.get_value() for field in fields}}
        self._submit_entry({key: value for key, value in entry.items() if value is not None})

    @work(thread=True, exclusive=True)
    def _submit_entry(self, entry: dict[str, Any]) -> None:
        """Call `accept` in a thread, since building a problem can be slow, and show any error."""
        try:
            if entry["name"] == _USER_FILE_OPTION:
                if "file" not in entry:
                    raise InputError("file is required")
                entry = infer_problem_name(parse_entry(entry["file"]))
            self.app.call_from_thread(self._close_with_result, self._accept(entry))
        except Exception as error:
            text = str(error) if isinstance(error, InputError) else format_error(error)
            self.app.call_from_thread(self._show_error, text)

    def _close_with_result(self, result: Item) -> None:
        if self.is_current:
            self.dismiss(result)

    def _show_error(self, text: str) -> None:
        for error_label in self.query("#error").results(Static):
            error_label.update(Content(printable(text)))
            error_label.display = bool(text)
