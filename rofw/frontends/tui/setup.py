"""The setup screen, which edits a study definition."""

import contextlib
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Button, Checkbox, Footer, Label, OptionList, Static

from rofw.engine.run_job import format_error
from rofw.frontends.tui.dialogs import InputDialog
from rofw.frontends.tui.fields import ParameterField
from rofw.frontends.tui.forms import EntryForm
from rofw.frontends.tui.parameter_probe import ParameterProbe
from rofw.model.problems.problem import Problem
from rofw.study.planning import entries
from rofw.study.planning.budgets import BUDGET_LIMIT_KEYS, get_budget_parameter
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.inline_grids import (
    expand_ranges,
    get_declared_parameters,
    move_inline_grids,
)
from rofw.study.planning.notation import format_entry
from rofw.study.planning.plan import Plan, make_plan
from rofw.study.planning.schema import StudyEntry, infer_problem_name
from rofw.utils.errors import InputError
from rofw.utils.files.output import write_file
from rofw.utils.formatting import printable
from rofw.utils.params import Parameter

_SEEDS_PARAMETER = Parameter(
    "seeds", int | list[int], 1, "Runs per configuration, or a list of seeds.", {"low": 0}
)


def make_untuned_plan(definition: StudyDefinition) -> Plan:
    """Return the plan of `definition`. Reject `tune`, since the monitor shows a single plan."""
    if "tune" in definition.values:
        raise InputError("the TUI cannot run a study with the key tune: use rofw run")
    return make_plan(definition)


class SetupScreen(Screen[None]):
    AUTO_FOCUS = "#start"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "start", "Start", tooltip="Run this study", id="setup.start"),
        Binding("p", "add('problems')", "Problem", tooltip="Add a problem", id="setup.problem"),
        Binding(
            "a", "add('algorithms')", "Algorithm", tooltip="Add an algorithm", id="setup.algorithm"
        ),
        Binding(
            "delete,backspace",
            "remove",
            "Remove",
            key_display="del",
            id="setup.remove",
            tooltip="Remove the selected entry; enter edits it",
        ),
        Binding("ctrl+s", "save", "Save", tooltip="Save as a study file", id="setup.save"),
    ]

    class Ready(Message):
        def __init__(self, plan: Plan, slow_motion: bool) -> None:
            super().__init__()
            self.plan, self.slow_motion = plan, slow_motion

    def __init__(self, definition: StudyDefinition) -> None:
        super().__init__()
        self._set_definition(definition)

    async def show_definition(self, definition: StudyDefinition) -> None:
        """Replace the displayed study with `definition`."""
        self._set_definition(definition)
        await self.recompose()
        self._refresh_entry_lists()
        self.query_one("#start").focus()

    def _set_definition(self, definition: StudyDefinition) -> None:
        self._definition = definition
        listed = {
            "problems": [infer_problem_name(e) for e in definition.values.get("problems", ())],
            "algorithms": list(definition.values.get("algorithms", ())),
        }
        self.entries = {
            key: [
                move_inline_grids(e, get_declared_parameters(key[:-1], e["name"])) for e in tables
            ]
            for key, tables in listed.items()
        }

    def compose(self) -> ComposeResult:
        values = self._definition.values
        yield Label(
            "[b]rofw[/b]  Press enter to start this comparison, or change it first.", id="title"
        )
        with VerticalScroll(can_focus=False):
            with Horizontal(id="lists"):
                for key in self.entries:
                    listing = OptionList(id=key)
                    listing.border_title = key.capitalize()
                    listing.border_subtitle = f"{key[0]} adds · enter edits · del removes"
                    yield listing
            with Vertical(id="budget") as budget:
                budget.border_title = "Budget of each run"
                for name in (*BUDGET_LIMIT_KEYS, "target"):
                    yield ParameterField(
                        get_budget_parameter(name), values.get("budget", {}).get(name)
                    )
                yield ParameterField(_SEEDS_PARAMETER, expand_ranges(values.get("seeds")))
            yield Static(id="error")
        with Horizontal(id="actions"):
            yield Button("Start", "primary", id="start", compact=True)
            yield Checkbox("Show it in slow motion", True, compact=True)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._refresh_entry_lists()

    def _refresh_entry_lists(self) -> None:
        for key, entry_list in self.entries.items():
            texts = (
                format_entry(e["name"], {k: v for k, v in e.items() if k != "name"})
                for e in entry_list
            )
            listing = self.query_one(f"#{key}", OptionList)
            listing.set_options(Content(printable(text)[:200]) for text in texts)
            listing.highlighted = len(entry_list) - 1 if entry_list else None
        self._show_error("")

    def _show_error(self, text: str) -> None:
        self.query_one("#error", Static).update(Content(printable(text)))

    @staticmethod
    def _get_first_configuration(entry: dict[str, object]) -> dict[str, object]:
        """Return the parameters of `entry`, with each swept one at its first value."""
        parsed = StudyEntry.from_table(entry)
        return {**parsed.sweep.list_configurations(0)[0], **parsed.params}

    def _build_problem(self, entry: dict[str, object]) -> Problem:
        builder = entries.ProblemBuilder(self._definition.directory)
        return builder.resolve_entry(entry["name"], self._get_first_configuration(entry)).problem

    def _validate_entry(self, key: str, entry: dict[str, object]) -> dict[str, object]:
        """Return `entry` after instantiating it, which raises if it is invalid."""
        if key == "problems":
            self._build_problem(entry)
        else:
            entries.create_component(
                "algorithm",
                entry["name"],
                self._get_first_configuration(entry),
                self._definition.directory,
            )
        return entry

    @work(thread=True, exclusive=True)
    def _edit_entry(self, key: str, index: int) -> None:
        """Open a form for `entries[key][index]`, or for a new entry if `index` is past the end.

        This runs in a thread, as an algorithm's form needs the problems, which can be slow to
        build.
        """

        def store_entry(entry: dict[str, object] | None) -> None:
            if entry:
                self.entries[key][index : index + 1] = [entry]
                self._refresh_entry_lists()

        def open_form() -> None:
            entry: dict[str, object] = next(iter(self.entries[key][index : index + 1]), {})
            form = EntryForm(
                key[:-1], entry, partial(self._validate_entry, key), probe=ParameterProbe(problems)
            )
            if self.is_current:
                self.app.push_screen(form, store_entry)

        problems = []
        with contextlib.suppress(Exception):  # starting the study reports the error
            problems = (
                [*map(self._build_problem, self.entries["problems"])] if key == "algorithms" else []
            )
        self.app.call_from_thread(open_form)

    def action_add(self, key: str) -> None:
        self._edit_entry(key, len(self.entries[key]))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._edit_entry(event.option_list.id or "", event.option_index)

    def action_remove(self) -> None:
        if isinstance(self.focused, OptionList) and self.focused.highlighted is not None:
            del self.entries[self.focused.id or ""][self.focused.highlighted]
            self._refresh_entry_lists()

    def build_definition(self) -> StudyDefinition | None:
        """Return the edited study, or focus the first invalid field and return None."""
        fields = list(self.query(ParameterField))
        if invalid_fields := [field for field in fields if not field.validate_input()]:
            invalid_fields[0].input.focus()
            return None
        field_values = {field.parameter.name: field.get_value() for field in fields}
        original = self._definition.values
        budget = {
            k: v for k, v in {**original.get("budget", {}), **field_values}.items() if v is not None
        }
        values = {**original, **self.entries, "seeds": budget.pop("seeds", 1), "budget": budget}
        if any(original.get(key) != entry_list for key, entry_list in self.entries.items()):
            values = {
                k: v for k, v in values.items() if k not in ("name", "description", "explain")
            }
        return StudyDefinition(values, self._definition.directory, file=self._definition.file)

    def on_button_pressed(self) -> None:
        self.action_start()

    def on_input_submitted(self) -> None:
        self.action_start()

    def action_start(self) -> None:
        if definition := self.build_definition():
            self._show_error("")
            self._post_plan(definition, self.query_one(Checkbox).value)

    @work(thread=True, exclusive=True)
    def _post_plan(self, definition: StudyDefinition, slow_motion: bool) -> None:
        """Plan `definition` in a thread and post `Ready`, or show the error."""
        try:
            self.post_message(self.Ready(make_untuned_plan(definition), slow_motion))
        except Exception as error:
            text = str(error) if isinstance(error, InputError) else format_error(error)
            self.app.call_from_thread(self._show_error, text)

    def action_save(self) -> None:
        if definition := self.build_definition():
            self.app.push_screen(
                InputDialog("Save as", "study.toml"), partial(self._save_study, definition)
            )

    def _save_study(self, definition: StudyDefinition, name: str | None) -> None:
        if not name:
            return
        path = Path(name).expanduser()
        try:
            text = entries.format_study_file(definition, path)
            if path.exists():
                raise InputError(f"{path} exists already: choose another name")
            write_file(path, text)
        except (OSError, InputError) as error:
            self._show_error(str(error))
        else:
            self.notify(printable(f"Saved. Run it with: rofw run {path}"), markup=False)
