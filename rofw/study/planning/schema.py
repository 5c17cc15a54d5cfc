"""The keys of a study, and the validated form that its values are parsed into."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import attrs

from rofw.host import ENTRY_KEYS, get_host
from rofw.study.planning.budgets import BUDGET_LIMIT_KEYS, validate_budget
from rofw.study.planning.inline_grids import expand_ranges, is_range, move_inline_grids
from rofw.study.planning.sweeps import Sweep
from rofw.utils.errors import InputError, make_unknown_name_error, prefix_errors
from rofw.utils.params import Parameter, validate_argument

EntryTable = TypeVar("EntryTable", bound=Mapping[str, object])
ParameterLookup = Callable[[str, object], Mapping[str, Parameter]]  # by kind and name
MAX_RUNS = 1_000_000
MAX_TUNING_CANDIDATES = 5000
ENTRY_LIST_KEYS = ("problems", "algorithms", "observers")
STUDY_KEYS = (
    "name",
    "description",
    "seeds",
    "budget",
    "start",
    "explain",
    "draw_seed",
    "tune",
    "plugins",
    *ENTRY_LIST_KEYS,
)


@attrs.frozen(eq=False)
class StudyEntry:
    """One of a study's problems, algorithms or observers. `location` prefixes its error messages.

    `name` may also be the object itself. `problems` are the entries that it applies to, or None for
    all. `budget` and `seeds` override those of the study.
    """

    name: Any
    location: str = ""
    params: Mapping[str, object] = attrs.field(factory=dict)
    sweep: Sweep = attrs.field(factory=Sweep)
    label: str | None = None
    budget: Mapping[str, object] = attrs.field(factory=dict)
    seeds: Sequence[int] | None = None
    problems: Sequence["StudyEntry"] | None = None

    @classmethod
    def from_table(cls, table: Mapping[str, object], location: str = "") -> "StudyEntry":
        return cls(
            table["name"],
            location,
            {key: value for key, value in table.items() if key not in ENTRY_KEYS},
            Sweep.from_entry(table),
            validate_argument("label", table.get("label"), str | None),
            _parse_budget(table),
            _parse_seeds(table["seeds"]) if "seeds" in table else None,
        )

    def is_applicable_to(self, problem: "StudyEntry") -> bool:
        return self.problems is None or problem in self.problems


@attrs.frozen(eq=False)
class ParsedStudy:
    """A study whose keys and structure are valid. Its entries have not been built yet."""

    name: str | None
    seeds: Sequence[int]
    budget: Mapping[str, object]
    start: object
    draw_seed: int
    tuning_candidate_count: int | None
    problems: list[StudyEntry]
    algorithms: list[StudyEntry]
    observers: list[StudyEntry]

    @classmethod
    def from_values(
        cls, values: Mapping[str, Any], is_numbered: bool, get_parameters: ParameterLookup
    ) -> "ParsedStudy":
        """Parse the `values` of a `StudyDefinition`. If `is_numbered`, errors number entries."""
        tables: dict[StudyEntry, Mapping[str, object]] = {}  # of the problems
        lists: dict[str, list[StudyEntry]] = {key: [] for key in ENTRY_LIST_KEYS}
        for key, entries in lists.items():
            for number, table in enumerate(values.get(key, ()), start=1):
                location = f"{key}[{number}]" if is_numbered else ""
                with prefix_errors(location):
                    entries.append(_parse_entry(key, table, location, tables, get_parameters))
        if not tables:
            raise InputError("there is no problem to solve: name one with -p or [[problems]]")
        validate_argument("explain", values.get("explain", False), bool)
        validate_argument("description", values.get("description", ""), str)
        return cls(
            validate_argument("name", values.get("name"), str | None),
            _parse_seeds(values.get("seeds", 1)),
            _parse_budget(values),
            values.get("start"),
            validate_argument("draw_seed", values.get("draw_seed", 0), int, low=0),
            validate_argument(
                "tune", values.get("tune"), int | None, low=1, high=MAX_TUNING_CANDIDATES
            ),
            lists["problems"],
            lists["algorithms"] or [StudyEntry(get_host().get_default("algorithm"))],
            lists["observers"],
        )

    def get_seeds(self, problem: StudyEntry, algorithm: StudyEntry) -> Sequence[int]:
        return algorithm.seeds or problem.seeds or self.seeds

    def merge_budgets(self, *entries: StudyEntry) -> dict[str, object]:
        """Return the study's budget, overridden by each of `entries` in turn.

        An entry's limits replace all earlier limits. Its other keys are merged with earlier ones.
        """
        merged = dict(self.budget)
        for entry in entries:
            if entry.budget.keys() & set(BUDGET_LIMIT_KEYS):
                merged = {
                    key: value for key, value in merged.items() if key not in BUDGET_LIMIT_KEYS
                }
            merged.update(entry.budget)
        return merged


def _parse_entry(
    key: str,
    table: Mapping[str, object],
    location: str,
    problems: dict[StudyEntry, Mapping[str, object]],
    get_parameters: ParameterLookup,
) -> StudyEntry:
    """Parse `table`, an element of the list `key`.

    A problem is added to `problems`, from which later algorithms and observers can select.
    """
    if key == "problems":
        if "problems" in table:
            raise InputError("only an algorithm can choose its problems")
        table = infer_problem_name(table)
        table = move_inline_grids(table, get_parameters("problem", table["name"]))
        problems[entry := StudyEntry.from_table(table, location)] = table
        return entry
    # An observer has no label, budget or sweep, so such keys are rejected as unknown parameters.
    params = {k: v for k, v in table.items() if k not in ("name", "problems")}
    entry = (
        StudyEntry(table["name"], location, params)
        if key == "observers"
        else StudyEntry.from_table(
            move_inline_grids(table, get_parameters("algorithm", table["name"])), location
        )
    )
    if "problems" not in table:
        return entry
    chosen = []
    for selector in validate_argument("problems", table["problems"], list[str]):
        if not (found := select_entries(list(problems.values()), selector)):
            raise make_unknown_name_error(
                "problem", selector, {n for t in problems.values() for n in list_entry_names(t)[:1]}
            )
        chosen += [
            problem
            for problem, problem_table in problems.items()
            if any(problem_table is t for t in found)
        ]
    return attrs.evolve(entry, problems=chosen)


def _parse_budget(table: Mapping[str, object]) -> Mapping[str, object]:
    if not isinstance(given := table.get("budget", {}), Mapping):
        raise InputError("budget must be a table, such as budget = { evals = 10_000 }")
    validate_budget(given)
    return given


def _parse_seeds(given: object) -> Sequence[int]:
    """Return the seeds that `given` lists, or `range(given)` if it is a count."""
    if isinstance(given, list | tuple) or is_range(given):
        with prefix_errors("seeds"):
            given = expand_ranges(given, MAX_RUNS)
        seeds: list[int] = validate_argument("seeds", given, list[int], low=0)
        if not seeds or len(set(seeds)) < len(seeds):
            raise InputError("a list of seeds needs at least one, and none twice")
        return seeds
    return range(validate_argument("seeds", given, int, low=1, high=MAX_RUNS))


def parse_file_reference(name: object) -> tuple[str, str] | None:
    """Split a `name` such as `mine.py:problem` into file and variable, or return None.

    The file has the type of `name`, so `resolve_path` recognizes `CommandLineText`.
    """
    if not isinstance(name, str):
        return None
    file, _, variable = (f"{name}:problem" if name.endswith(".py") else name).rpartition(":")
    return (type(name)(file), variable) if file.endswith(".py") else None


def infer_problem_name(entry: Mapping[str, object]) -> dict[str, object]:
    """Return a copy of `entry`. If its name is an instance file, name the problem that reads it."""
    name = entry["name"]
    if isinstance(name, os.PathLike):
        name = os.fspath(name)
    if (
        not isinstance(name, str)
        or parse_file_reference(name)
        or name in get_host().catalog["problem"]
    ):
        return dict(entry)
    if family := get_host().find_family_for_file(Path(name)):
        return {**entry, "name": family.name, "file": name}
    if Path(name).suffix or Path(name).is_file():
        families = get_host().catalog["problem"].values()
        readers = ", ".join(sorted(f.name for f in families if "file" in f.get_parameters()))
        raise InputError(f"say which problem {name} holds, as in NAME:file={name} ({readers})")
    return dict(entry)


def select_entries(tables: Sequence[EntryTable], selector: str) -> list[EntryTable]:
    """Return the `tables` whose label is `selector`, or else those with that name or file stem."""
    labelled = [table for table in tables if table.get("label") == selector]
    return labelled or [table for table in tables if selector in list_entry_names(table)]


def list_entry_names(table: Mapping[str, object]) -> list[str]:
    """Return the names that select the entry `table`: its label, its file's stem and its name."""
    name = getattr(table["name"], "name", table["name"])
    return [str(n) for n in (table.get("label"), Path(str(table.get("file", ""))).stem, name) if n]
