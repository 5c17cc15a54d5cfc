"""A study as plain values, from a TOML file, the command line or Python."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from rofw.host import ENTRY_KEYS, get_host
from rofw.study.planning.budgets import BUDGET_LIMIT_KEYS
from rofw.study.planning.notation import resolve_path
from rofw.study.planning.schema import (
    ENTRY_LIST_KEYS,
    STUDY_KEYS,
    select_entries,
)
from rofw.study.planning.sweeps import SWEEP_KEYS
from rofw.utils.errors import InputError, make_unknown_name_error, prefix_errors
from rofw.utils.files.text import read_text
from rofw.utils.params import validate_argument


@attrs.frozen(eq=False)
class StudyDefinition:
    """An unvalidated study. `values` has the structure of a study file.

    Its paths are relative to `directory`. `origin` names the study in error messages.
    """

    values: dict[str, Any]
    directory: Path = attrs.field(factory=Path.cwd)
    origin: str = ""
    file: Path | None = None

    @classmethod
    def from_source(cls, study: str | os.PathLike[str] | Mapping[str, object]) -> "StudyDefinition":
        """Load `study`, which is a mapping, a path, or the name of a bundled study."""
        if isinstance(study, Mapping):
            return cls(_normalize_values(study))
        path = Path(study)
        if not path.is_file() and not path.suffix and len(path.parts) == 1:
            path = Path(get_host().find_item("study", path.name))
        try:
            values = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path}: {error}") from None
        with prefix_errors(study):
            values = _normalize_values({"name": path.stem, **_lowercase_keys(values)})
        return cls(values, path.resolve().parent, os.fspath(study), path.resolve())

    def load_plugins(self) -> None:
        for plugin in validate_argument("plugins", self.values.get("plugins", []), list[str]):
            get_host().add_file(resolve_path(plugin, self.directory).resolve())

    def replace_values(self, **values: object) -> "StudyDefinition":
        return attrs.evolve(self, values=_normalize_values({**self.values, **values}))

    def override_budget_and_seeds(
        self, budget: Mapping[str, object], seeds: object
    ) -> "StudyDefinition":
        """Return a copy in which `budget` and `seeds` override the study's and every entry's."""
        values = _copy_containers(self.values)
        for table in (values, *values.get("problems", ()), *values.get("algorithms", ())):
            if seeds is not None:
                table.pop("seeds", None)
            if budget and isinstance(table_budget := table.get("budget"), dict):
                replaced = {
                    *budget,
                    *(BUDGET_LIMIT_KEYS if budget.keys() & set(BUDGET_LIMIT_KEYS) else ()),
                }
                table["budget"] = {
                    key: table_budget[key] for key in table_budget if key not in replaced
                }
        for key, value in budget.items():
            _set_nested_value(values, ["budget", key], value)
        return attrs.evolve(self, values=values if seeds is None else {**values, "seeds": seeds})

    def override_key(self, key: str, value: object) -> "StudyDefinition":
        """Return a copy with `key` set, such as `seeds`, `budget.evals` or `problems.tsp.n`.

        Entries are selected by name or label, as in `sa.t0`. A bare parameter name applies to all
        entries that accept it. A parameter that is set is removed from its sweep.
        """
        self.load_plugins()
        if key == "seeds":
            return self.override_budget_and_seeds({}, value)
        values = _copy_containers(self.values)
        path = ["budget", key] if key in BUDGET_LIMIT_KEYS else key.split(".")
        lists = [path.pop(0)] if path[0] in ENTRY_LIST_KEYS and path[1:] else ENTRY_LIST_KEYS
        entries = [(name, entry) for name in lists for entry in values.get(name, ())]
        if path[0] in STUDY_KEYS and lists is ENTRY_LIST_KEYS:
            budgeted = [entry for _, entry in entries if path[0] == "budget" and "budget" in entry]
            for table in (values, *budgeted):
                _set_nested_value(table, path, value)
            return attrs.evolve(self, values=_normalize_values(values))
        if path[1:]:
            chosen = select_entries([entry for _, entry in entries], path.pop(0))
        else:
            chosen = [entry for name, entry in entries if _has_parameter(name[:-1], entry, path[0])]
        if not chosen:
            names = {entry["name"] for _, entry in entries if isinstance(entry["name"], str)}
            raise make_unknown_name_error(
                "key to set", key, [*STUDY_KEYS, *(f"{name}.PARAMETER" for name in names)]
            )
        for entry in chosen:
            for sweep in SWEEP_KEYS:
                if isinstance(entry.get(sweep), dict):
                    entry[sweep].pop(path[0], None)
                    if not entry[sweep].keys() - {"draws"}:
                        del entry[sweep]
            _set_nested_value(entry, path, value)
        return attrs.evolve(self, values=values)


def _has_parameter(kind: str, entry: Mapping[str, object], parameter: str) -> bool:
    """Return whether the plugin class that `entry` names declares `parameter`."""
    name = str(entry["name"])
    declared = get_host().catalog[kind].get(name) or get_host().find_family_for_file(Path(name))
    return bool(declared and parameter in declared.get_parameters())


def _set_nested_value(table: dict[str, Any], keys: list[str], value: object) -> None:
    for key in keys[:-1]:
        table = table.setdefault(key, {})
        if not isinstance(table, dict):
            raise InputError(f"cannot set {'.'.join(keys)}: {key} is not a table")
    table[keys[-1]] = value


def _copy_containers(value: object) -> Any:
    """Copy nested mappings and lists, but not the other objects in them."""
    if isinstance(value, Mapping):
        return {key: _copy_containers(item) for key, item in value.items()}
    return [_copy_containers(item) for item in value] if isinstance(value, list) else value


def _lowercase_keys(value: object) -> Any:
    """Recursively lowercase the reserved keys, except in a table where two would collide."""
    if isinstance(value, dict):
        # A parameter's case is matched later, against its declaration.
        reserved_keys = {
            *STUDY_KEYS,
            *ENTRY_KEYS,
            *BUDGET_LIMIT_KEYS,
            "target",
            "draws",
            "low",
            "high",
            "log",
        }
        lowered = {
            k.lower() if k.lower() in reserved_keys else k: _lowercase_keys(v)
            for k, v in value.items()
        }
        return lowered if len(lowered) == len(value) else value
    return [_lowercase_keys(item) for item in value] if isinstance(value, list) else value


def _normalize_values(given: Mapping[str, Any]) -> dict[str, Any]:
    """Reject unknown keys in `given`, and convert every entry to a table with a `name`."""
    if unknown_keys := given.keys() - set(STUDY_KEYS):
        raise make_unknown_name_error("key", next(iter(unknown_keys)), STUDY_KEYS)
    values = dict(given)
    for key in values.keys() & set(ENTRY_LIST_KEYS):
        if not isinstance(values[key], list | tuple):
            raise InputError(f"{key} must be a list: write each as [[{key}]]")
        values[key] = [dict(e) if isinstance(e, Mapping) else {"name": e} for e in values[key]]
        for number, entry in enumerate(values[key], start=1):
            if "name" not in entry:
                raise InputError(f"{key}[{number}] has no name")
    return values
