"""The Textual application: screen navigation, global key bindings and shutdown."""

import contextlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import attrs
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen, Screen

from rofw.frontends.tui.dialogs import ChoiceDialog, MessageDialog, make_key_value_table
from rofw.frontends.tui.feeds import Feed, LiveFeed, StoredFeed
from rofw.frontends.tui.monitor import MonitorScreen
from rofw.frontends.tui.setup import SetupScreen, make_untuned_plan
from rofw.parallel.signals import handle_termination_signals
from rofw.study.execution.execute import ExecutionOptions, check_files
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.plan import Plan
from rofw.study.store.store import Store, StudySummary
from rofw.utils.errors import InputError

_SHUTDOWN_TIMEOUT_SECONDS = 5.0


class RofwApp(App[None]):
    """The terminal UI. It starts `plan` if given, and otherwise shows the setup screen."""

    TITLE = "rofw"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "setup", "New", tooltip="Stop, and go to the setup screen", id="app.setup"),
        Binding("o", "open", "Open", tooltip="Open a study in the store", id="app.open"),
        Binding("t", "toggle_dark", "Theme", False, tooltip="Light or dark", id="app.theme"),
        Binding("question_mark,f1", "help", "Help", tooltip="List the key bindings", id="app.help"),
        Binding("ctrl+q", "quit", "Quit", priority=True, tooltip="Quit, keeping finished runs"),
        Binding("q,ctrl+c", "quit", "Quit", False),
    ]

    def __init__(
        self, definition: StudyDefinition, options: ExecutionOptions, plan: Plan | None = None
    ) -> None:
        super().__init__()
        self._definition, self._plan = definition, plan
        self._options = attrs.evolve(options, isolates_all_runs=True)
        self.feeds_by_screen: list[list[Feed]] = []

    def get_default_screen(self) -> SetupScreen:
        return SetupScreen(self._definition)

    def on_mount(self) -> None:
        if self._plan:
            self._show_feed(LiveFeed(self._plan, self._options))

    def _show_feed(self, feed: Feed, slow_motion: bool = False) -> None:
        """Replace any screens above the setup screen with a monitor screen for `feed`."""
        self.action_setup()
        screen = MonitorScreen(feed, self._options, slow_motion)
        self.feeds_by_screen.append(screen.feeds)
        self.push_screen(screen)

    def on_setup_screen_ready(self, message: SetupScreen.Ready) -> None:
        fresh_options = attrs.evolve(self._options, fresh=True, resume=False)
        self._show_feed(LiveFeed(message.plan, fresh_options), message.slow_motion)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "setup" or len(self.screen_stack) > 1

    def action_setup(self) -> None:
        while len(self.screen_stack) > 1:
            self.pop_screen()

    def action_open(self) -> None:
        try:
            if self._options.store is None:
                raise InputError("rofw was started with --no-store")
            with Store(self._options.store) as store:
                listings = store.list_studies()[::-1]
        except InputError as error:
            self.push_screen(MessageDialog("Nothing to open", str(error)))
            return
        lines = [
            f"{s.id:>4}  {s.started[:16].replace('T', ' ')}  "
            f"{f'{s.finished_count}/{s.planned_count}':>11}  {s.name}"
            for s in listings
        ]
        self.push_screen(
            ChoiceDialog("Studies in the store (times in UTC)", lines),
            partial(self._open_study, listings),
        )

    async def _open_study(self, listings: list[StudySummary], index: int | None) -> None:
        """Show the stored study `listings[index]`, and load it into the setup screen."""
        if index is None or (path := self._options.store) is None:
            return
        self._show_feed(StoredFeed(path, listings[index].id, listings[index].name))
        setup = self.screen_stack[0]
        with contextlib.suppress(InputError), Store(path) as store:  # the feed reports the error
            values = store.read_metadata(listings[index].id)[0]
            if isinstance(setup, SetupScreen):
                await setup.show_definition(
                    StudyDefinition({}, Path(path).resolve().parent).replace_values(**values)
                )

    def _get_documented_bindings(self, screen: Screen[Any]) -> list[Binding]:
        """Return the bindings of `screen` and of the application that have a tooltip."""
        bindings = (*screen.BINDINGS, *self.BINDINGS)
        return [binding for binding in bindings if isinstance(binding, Binding) and binding.tooltip]

    def action_help(self) -> None:
        def format_key(binding: Binding) -> str:
            return self.get_key_display(
                binding.with_key(binding.key.split(",")[0], binding.key_display)
            )

        rows = [
            (format_key(binding), binding.tooltip)
            for binding in self._get_documented_bindings(self.screen)
        ]
        self.push_screen(
            MessageDialog(
                "Keys",
                make_key_value_table([*rows, ("^p", "The command palette, with more themes")]),
            )
        )

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for binding in (
            () if isinstance(screen, ModalScreen) else self._get_documented_bindings(screen)
        ):
            owner = screen if binding in screen.BINDINGS else self
            if binding.action != "quit":
                action = partial(self.run_action, binding.action, owner)
                yield SystemCommand(binding.description, binding.tooltip, action)
        yield from super().get_system_commands(screen)

    def stop_feeds(self) -> None:
        """Stop all feeds, and wait for their active runs to be stored."""
        feeds = [feed for screen_feeds in self.feeds_by_screen for feed in screen_feeds]
        for feed in feeds:
            feed.request_stop()
        for feed in feeds:
            feed.join_thread(_SHUTDOWN_TIMEOUT_SECONDS)


def launch_tui(
    definition: StudyDefinition, options: ExecutionOptions, should_start: bool, is_study: bool
) -> int:
    """Run the TUI, and return its exit status.

    If `should_start`, run `definition` immediately. Stored runs are reused only if `is_study` or
    `options.resume` is set.
    """
    definition.load_plugins()
    plan = make_untuned_plan(definition) if should_start else None
    if plan:
        check_files(plan, options)
    if should_start and options.store is not None:
        Store(options.store, create=True).close()  # validate it before the TUI starts
    if not is_study and not options.resume:
        options = attrs.evolve(options, fresh=True)
    app = RofwApp(definition, options, plan)
    try:
        with handle_termination_signals(lambda number, frame: app.exit(return_code=128 + number)):
            app.run()
    finally:
        app.stop_feeds()
    return app.return_code or 0
