"""One parameter in a form: a switch, a dropdown, or a line of text."""

import glob
import os
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.suggester import Suggester, SuggestFromList
from textual.widgets import Input, Label, Select, Static, Switch

from rofw.study.planning.notation import CommandLineText, format_value, parse_value
from rofw.utils.errors import InputError
from rofw.utils.formatting import format_variable_value, printable
from rofw.utils.params import Parameter


class _PathSuggester(Suggester):
    async def get_suggestion(self, value: str) -> str | None:
        path = min(glob.iglob(glob.escape(value) + "*"), default=None)  # noqa: PTH207
        if path and os.path.isdir(path):  # noqa: PTH112
            return path + os.sep
        return path


class ParameterField(Horizontal):
    """An input for `parameter`, with its help text or validation error. Empty means the default.

    `choices` lists all valid values, if there are few. `calibrated_value` is the value that an
    algorithm calibrated when the parameter was left at its default.
    """

    def __init__(
        self,
        parameter: Parameter,
        value: object = None,
        is_swept: bool = False,
        choices: Sequence[object] = (),
        calibrated_value: object = None,
    ) -> None:
        super().__init__()
        self.parameter, self._initial_value, self._is_swept = parameter, value, is_swept
        is_text = parameter.annotation is str
        self._initial_text = "" if value is None else str(value) if is_text else format_value(value)
        default = "" if parameter.default is None else format_value(parameter.default)
        default = (
            default
            if calibrated_value is None
            else f"{format_variable_value(calibrated_value)} (calibrated)"
        )
        placeholder = printable(
            "swept" if is_swept else "required" if parameter.is_required else default
        )
        self.input: Input | Select[object] | Switch
        self._help = parameter.help
        if parameter.annotation is bool and not (is_swept or parameter.is_required):
            self.input = Switch(bool(parameter.default if value is None else value), animate=False)
        elif choices:
            listed_choices = list(choices)
            if value is not None and value not in choices:
                listed_choices.append(value)
            options = [(Content(printable(choice)), choice) for choice in listed_choices]
            selected = Select.NULL if value is None else value
            self.input = Select(
                options, prompt=placeholder or "default", value=selected, compact=True
            )
        else:
            suggestions = list(map(str, parameter.choices))
            suggester = (
                _PathSuggester(use_cache=False, case_sensitive=True)
                if parameter.file
                else SuggestFromList(suggestions)
            )
            self.input = Input(
                self._initial_text, placeholder=placeholder, suggester=suggester, compact=True
            )
            if suggestions:
                self._help += f" ({', '.join(suggestions)})"
        self.note = Static(Content(self._help), classes="note")

    def compose(self) -> ComposeResult:
        yield Label(Content(self.parameter.name))
        with Horizontal(classes="control"):
            yield self.input
            if isinstance(self.input, Switch):
                yield Static(f" {format_value(self.input.value)}", classes="setting")
        yield self.note

    def get_value(self) -> object:
        """Return the value as a study file would hold it, or None for the default."""
        if isinstance(self.input, Select):
            return self.input.selection
        if isinstance(self.input, Switch):
            return None if self.input.value == self.parameter.default else self.input.value
        if (text := self.input.value) == self._initial_text:
            return self._initial_value
        if not text.strip():
            return None
        return (
            CommandLineText(text.strip()) if self.parameter.annotation is str else parse_value(text)
        )

    def validate_input(self, enforce_required: bool = True) -> bool:
        """Return whether the input is valid, and show or clear the error message."""
        try:
            if (value := self.get_value()) is not None:
                self.parameter.validate_value(value)
            elif self.parameter.is_required and enforce_required and not self._is_swept:
                raise InputError(f"{self.parameter.name} is required")
        except InputError as error:
            self.show_error(str(error))
            return False
        self.show_error("")
        return True

    def show_error(self, text: str) -> None:
        """Show the error `text`, or restore the help text if `text` is empty."""
        self.note.update(Content(printable(text or self._help)))
        self.set_class(bool(text), "invalid")

    def on_switch_changed(self, event: Switch.Changed) -> None:
        self.query_one(".setting", Static).update(f" {format_value(event.value)}")

    def on_input_changed(self) -> None:
        self.validate_input(enforce_required=False)
