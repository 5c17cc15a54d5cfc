"""Plugin discovery and lookup. A plugin that fails to load does not affect the others."""

import functools
import importlib.metadata
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import pluggy

import rofw.hookspecs
from rofw.engine.protocol.algorithm import Algorithm
from rofw.engine.protocol.strategy import Strategy
from rofw.engine.results.chart import Chart
from rofw.engine.results.events import Iteration, Observer, Stopper
from rofw.engine.results.result import Result, RunInfo
from rofw.model.problems.problem import Problem, ProblemFamily
from rofw.utils.errors import InputError, format_error_location, make_unknown_name_error
from rofw.utils.files.text import FilePath, read_bytes, uncompressed_name
from rofw.utils.files.user_code import UserCode, digest_package

_BASE_CLASSES: dict[str, Any] = {
    "problem": ProblemFamily,
    "algorithm": Algorithm,
    "observer": (Observer, Stopper),
}
ENTRY_KEYS = ("name", "label", "problems", "budget", "seeds", "grid", "vary", "random")
_HOOK_BY_KIND = {
    **{kind: f"rofw_{kind}s" for kind in _BASE_CLASSES},
    "study": "rofw_studies",
    "strategy": "rofw_strategies",
}
_NO_HOOK_HINT = (
    "because it has no hook. Return its classes from a function such as rofw_algorithms() or "
    "rofw_problems(), and mark that with @rofw.hookimpl."
)
_EVENT_HOOKS = ("rofw_run_started", "rofw_iteration", "rofw_run_finished")


def _format_error(error: BaseException) -> str:
    """Format `error` on one line, with its type and its location in user code."""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{format_error_location(error)}"


def _make_plugin_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("rofw")
    manager.add_hookspecs(rofw.hookspecs)
    return manager


@attrs.define(eq=False)
class Plugin:
    """One plugin, and the problems, algorithms and other items that it provides.

    Each has its own pluggy manager, because one exception aborts a manager's whole hook call.
    """

    name: str
    version: str = ""
    is_built_in: bool = False
    code: UserCode | None = None  # if it is a single file
    digest: str = ""  # of an installed plugin's source, as it was loaded
    load_error: str = ""  # empty if the plugin was loaded
    items_by_kind: dict[str, dict[str, Any]] = attrs.field(factory=dict)  # by kind, then by name
    manager: pluggy.PluginManager = attrs.field(factory=_make_plugin_manager)

    @property
    def provided_names(self) -> list[str]:
        return [name for items in self.items_by_kind.values() for name in items]

    @functools.cached_property
    def has_event_hooks(self) -> bool:
        return any(getattr(self.manager.hook, name).get_hookimpls() for name in _EVENT_HOOKS)

    def call_hook(self, hook: str, **arguments: Any) -> list[Any]:
        """Return the results of the plugin's implementations of `hook`, in registration order."""
        return list(reversed(getattr(self.manager.hook, hook)(**arguments)))


class PluginHost:
    """The plugins of this process. `catalog[kind][name]` is an item that one provides."""

    def __init__(self) -> None:
        self.plugins: list[Plugin] = []
        self.catalog: dict[str, dict[str, Any]] = {kind: {} for kind in _HOOK_BY_KIND}
        self.defaults: dict[str, str] = {}
        self.rofw_digest = digest_package("rofw")
        # Built-in plugins are loaded first, so that no other plugin can take their names.
        entry_points = importlib.metadata.entry_points(group="rofw")
        for entry_point in sorted(
            entry_points, key=lambda p: (not p.dist or p.dist.name != "rofw", p.name)
        ):
            is_built_in = bool(entry_point.dist and entry_point.dist.name == "rofw")
            plugin = Plugin(
                entry_point.name, entry_point.dist.version if entry_point.dist else "", is_built_in
            )
            self._register_plugin(plugin, entry_point.load)
            if plugin.load_error:
                print(f"rofw: plugin {plugin.name} is off: {plugin.load_error}", file=sys.stderr)
            else:
                plugin.digest = digest_package(entry_point.module.partition(".")[0])

    def _register_plugin(self, plugin: Plugin, load: Callable[[], object]) -> None:
        """Register all items of the object that `load` returns, or none and set `load_error`."""
        self.plugins.append(plugin)
        try:
            plugin.manager.register(load(), plugin.name)
            plugin.manager.check_pending()
            items_by_kind = {kind: self._collect_items(plugin, kind) for kind in _HOOK_BY_KIND}
            for defaults in plugin.call_hook("rofw_defaults"):
                self.defaults = {**defaults, **self.defaults}
        except (Exception, SystemExit) as error:
            plugin.load_error = _format_error(error)
            return
        plugin.items_by_kind = items_by_kind
        self._rebuild_catalog()

    def _rebuild_catalog(self) -> None:
        for kind in _HOOK_BY_KIND:
            item_maps = (plugin.items_by_kind.get(kind, {}) for plugin in self.plugins)
            self.catalog[kind] = {name: item for items in item_maps for name, item in items.items()}

    @property
    def files(self) -> dict[Path, dict[Path, bytes]]:
        """The sources of each single-file plugin and its helper modules, by the plugin's path."""
        return {p.code.path: dict(p.code.sources) for p in self.plugins if p.code}

    def add_file(self, path: Path, sources: Mapping[Path, bytes] | None = None) -> None:
        """Load one Python file as a plugin, replacing an earlier version of that file.

        `sources` are file contents sent by another process. A load failure raises `InputError`,
        because the user named the file explicitly.
        """
        for previous in [
            plugin for plugin in self.plugins if plugin.code and plugin.code.path == path
        ]:
            assert previous.code
            if (
                previous.code.is_current()
                if sources is None
                else previous.code.is_consistent_with(sources)
            ):
                return
            self.plugins.remove(previous)
            self._rebuild_catalog()
        code = UserCode(path, "plugin", sources or {path: read_bytes(path)})
        self._register_plugin(plugin := Plugin(path.name, code=code), code.run_file)
        if plugin.load_error:
            self.plugins.pop()
            raise InputError(f"plugin {path}: {plugin.load_error}")
        hooks = vars(plugin.manager.hook).values()
        if sources is None and not any(hook.get_hookimpls() for hook in hooks):
            print(f"rofw: plugin {path} adds nothing, {_NO_HOOK_HINT}", file=sys.stderr)

    def _collect_items(self, plugin: Plugin, kind: str) -> dict[str, Any]:
        """Return the plugin's items of `kind` by name. Raise if one is invalid or a duplicate."""
        items_by_name: dict[str, Any] = {}
        for item in (item for items in plugin.call_hook(_HOOK_BY_KIND[kind]) for item in items):
            if kind in _BASE_CLASSES and not (
                isinstance(item, type) and issubclass(item, _BASE_CLASSES[kind])
            ):
                raise TypeError(
                    f"{_HOOK_BY_KIND[kind]} returned {item!r}, which is no {kind} class"
                )
            if kind == "strategy" and not (
                isinstance(item, Strategy) and 0 <= item.priority <= 100
            ):
                raise TypeError(
                    f"rofw_strategies returned {item!r}, which is no Strategy with a priority "
                    "from 0 to 100"
                )
            name = Path(item).stem if kind == "study" else item.name
            if kind in _BASE_CLASSES and (
                reserved_names := item.get_parameters().keys() & set(ENTRY_KEYS)
            ):
                raise ValueError(
                    f"{name} cannot have a parameter {min(reserved_names)!r}: studies use it"
                )
            # A single-file plugin may override an installed one: the user is probably editing it.
            precedent_plugins = (
                p for p in self.plugins if p.is_built_in or p.code or not plugin.code
            )
            if name in items_by_name or any(
                name in other.items_by_kind.get(kind, ()) for other in precedent_plugins
            ):
                raise ValueError(f"the {kind} name {name!r} is taken")
            items_by_name[name] = item
        return items_by_name

    def find_item(self, kind: str, name: str) -> Any:
        """Return the item of this `kind` and `name`, or raise `InputError` with suggestions."""
        if not isinstance(name, str) or name not in self.catalog[kind]:
            disabled_notes = [
                f"Plugin {p.name} is off: {p.load_error}" for p in self.plugins if p.load_error
            ]
            raise InputError(
                " ".join(
                    [
                        str(make_unknown_name_error(kind, name, self.catalog[kind])),
                        *disabled_notes,
                    ]
                )
            )
        return self.catalog[kind][name]

    def get_default(self, kind: str) -> str:
        """Return the name that a plugin declares as the default for `kind`."""
        if kind not in self.defaults:
            raise InputError(f"name the {kind}: no plugin declares a default")
        return self.defaults[kind]

    def find_family_for_file(self, path: Path) -> type[ProblemFamily] | None:
        """Return the problem family that reads files with the extension of `path`, if any."""
        name = uncompressed_name(path).name.lower()
        families = self.catalog["problem"].values()
        return next((family for family in families if name.endswith(family.extensions)), None)

    def collect_charts(self, runs: Sequence[Result]) -> list[Chart]:
        """Return every plugin's charts for `runs`. A plugin that raises is reported and skipped."""
        charts = []
        for plugin in (plugin for plugin in self.plugins if not plugin.load_error):
            try:
                charts += [
                    c
                    for hook_result in plugin.call_hook("rofw_charts", runs=runs)
                    for c in hook_result
                ]
            except Exception as error:
                print(
                    f"rofw: plugin {plugin.name} gave no figures: {_format_error(error)}",
                    file=sys.stderr,
                )
        return charts

    def make_hook_observers(self) -> list[Observer]:
        """Return one observer for each plugin that implements event hooks."""
        return [
            _HookObserver(hooks=p.manager.hook)
            for p in self.plugins
            if not p.load_error and p.has_event_hooks
        ]


class _HookObserver(Observer, name="from a plugin's event hooks"):
    """Forwards observer events to a plugin's event hooks."""

    hooks: pluggy.HookRelay

    def run_started(self, run: RunInfo) -> None:
        self.hooks.rofw_run_started(run=run)

    def iteration(self, event: Iteration) -> None:
        self.hooks.rofw_iteration(event=event)

    def run_finished(self, result: Result) -> None:
        self.hooks.rofw_run_finished(result=result)


@functools.cache
def get_host() -> PluginHost:
    """Return this process's `PluginHost`. The first call loads the installed plugins."""
    return PluginHost()


def _create_item(kind: str, name: str, params: Mapping[str, Any]) -> Any:
    return get_host().find_item(kind, name).create(params)


def get_problem(name: str, /, **params: Any) -> Problem:
    """Build a problem by name, such as `get_problem("tsp", n=50)`.

    Parameters
    ----------
    name
        The name of a problem family that a plugin provides.
    **params
        The family's parameters.
    """
    family: ProblemFamily = _create_item("problem", name, params)
    return family.problem()


def get_algorithm(name: str, /, **params: Any) -> Algorithm:
    """Create an algorithm by name. The instance can be used for any number of runs.

    Parameters
    ----------
    name
        The name of an algorithm that a plugin provides.
    **params
        The algorithm's parameters.
    """
    algorithm: Algorithm = _create_item("algorithm", name, params)
    return algorithm


def get_observer(name: str, /, **params: Any) -> Observer | Stopper:
    """Create an observer or a stopper by name.

    Parameters
    ----------
    name
        The name of an observer that a plugin provides.
    **params
        The observer's parameters.
    """
    observer: Observer | Stopper = _create_item("observer", name, params)
    return observer


def list_strategies() -> list[Strategy]:
    """Return the strategies of all plugins, by decreasing priority and then by name."""
    strategies: Iterable[Strategy] = get_host().catalog["strategy"].values()
    return sorted(strategies, key=lambda strategy: (-strategy.priority, strategy.name))


def load_plugin(path: FilePath) -> None:
    """Load one Python file as a plugin, in this process and in the workers of its studies.

    Parameters
    ----------
    path
        The file. If it has changed since an earlier call, it is loaded again.
    """
    get_host().add_file(Path(path).resolve())
