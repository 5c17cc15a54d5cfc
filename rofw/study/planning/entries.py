"""Build the problem, algorithm or observer that a study's entry names."""

import contextlib
import copy
import functools
import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import tomli_w

from rofw.host import get_host
from rofw.model.problems.problem import Problem
from rofw.study.planning import identity
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.inline_grids import (
    SCALAR_TYPES,
    get_declared_parameters,
    move_inline_grids,
)
from rofw.study.planning.notation import CommandLineText, resolve_path
from rofw.study.planning.problem_identity import compute_options_digest
from rofw.study.planning.schema import ENTRY_LIST_KEYS, infer_problem_name, parse_file_reference
from rofw.utils.digests import compute_digest
from rofw.utils.errors import InputError, format_error_location, make_unknown_name_error
from rofw.utils.files.output import list_input_files
from rofw.utils.files.user_code import UserCode, record_file_reads
from rofw.utils.json_values import to_json_value
from rofw.utils.params import Parameter, Parameterized


class ResolvedProblem(NamedTuple):
    """A built problem and its key. `rebuild` recreates it in a worker if it cannot be pickled."""

    problem: Problem
    key: str
    reproducible: bool
    rebuild: Callable[[], Problem] | None
    start: object = None


def create_component(kind: str, name: Any, params: Mapping[str, object], directory: Path) -> Any:
    """Create the plugin object `name` of this `kind` with `params`.

    `name` may also be an instance, which is copied if there are `params`, or an observer function.
    Parameter names are case-insensitive, and paths are relative to `directory`.
    """
    if isinstance(name, Parameterized):
        return type(name).create({**name.params, **params}) if params else name
    if kind == "observer" and callable(name):
        return name
    plugin_class = get_host().find_item(kind, name)
    names = plugin_class.get_parameters()
    by_lower_case = {key.lower(): key for key in names}
    normalized_params = {
        k if k in names else by_lower_case.get(k.lower(), k): v for k, v in params.items()
    }
    # Otherwise two keys differ only in case, and one is rejected.
    if len(normalized_params) == len(params):
        params = normalized_params
    params = {
        name: "." for name, p in names.items() if p.annotation is Path and p.default == Path()
    } | dict(params)
    return plugin_class.create(resolve_path_params(plugin_class, params, directory))


def resolve_path_params(
    plugin_class: type[Parameterized], params: Mapping[str, object], directory: Path
) -> dict[str, object]:
    """Return `params` with each path-valued parameter resolved against `directory`."""
    resolved = dict(params)
    for key, value in params.items():
        parameter = plugin_class.get_parameters().get(key)
        if parameter and isinstance(value, str | os.PathLike):
            path = resolve_path(value, directory)
            is_path_type = parameter.annotation in (Path, Path | None)
            if is_path_type or (parameter.file and (path.is_file() or path.suffix)):
                resolved[key] = os.path.normpath(path)
            elif isinstance(value, CommandLineText):
                resolved[key] = str(value)
    return resolved


def select_non_default_params(
    kind: str, name: str, params: Mapping[str, object]
) -> dict[str, object]:
    """Return the `params` of a stored run that differ from the defaults of the plugin `name`."""
    plugin_class: type[Parameterized] | None = get_host().catalog[kind].get(name)
    if plugin_class is None:
        return dict(params)
    known = plugin_class.get_parameters()
    return {k: v for k, v in params.items() if k in known and v != to_json_value(known[k].default)}


def make_portable_values(definition: StudyDefinition, directory: Path) -> dict[str, object]:
    """Return the values of `definition` without its name, with paths relative to `directory`."""
    values = {key: value for key, value in definition.values.items() if key != "name"}
    if get_host().files:
        values["plugins"] = [_make_relative_path(path, directory) for path in get_host().files]
    for key in values.keys() & set(ENTRY_LIST_KEYS):
        values[key] = [(infer_problem_name if key == "problems" else dict)(e) for e in values[key]]
        values[key] = [
            _rebase_entry(key[:-1], entry, definition.directory, directory) for entry in values[key]
        ]
    return values


def _rebase_entry(
    kind: str, entry: Mapping[str, Any], source: Path, target: Path
) -> dict[str, object]:
    """Return `entry` with its paths, swept ones too, relative to `target` instead of `source`."""
    if file_reference := parse_file_reference(entry["name"]):
        file = _make_relative_path(resolve_path(file_reference[0], source), target)
        return {**entry, "name": f"{file}:{file_reference[1]}"}
    plugin_class = get_host().find_item(kind, entry["name"])

    def rebase_value(key: str, value: Any) -> object:
        if key in ("grid", "vary"):
            return {
                name: [rebase_value(name, v) for v in swept] if isinstance(swept, list) else swept
                for name, swept in value.items()
            }
        path = resolve_path_params(plugin_class, {key: value}, source)[key]
        is_path = isinstance(path, str) and path != value
        return _make_relative_path(str(path), target) if is_path else value

    table = move_inline_grids(entry, plugin_class.get_parameters())
    return {key: rebase_value(key, value) for key, value in table.items()}


def format_study_file(definition: StudyDefinition, path: Path) -> str:
    """Return `definition` as the TOML text of a study file at `path`."""
    return tomli_w.dumps(to_json_value(make_portable_values(definition, path.resolve().parent)))


def _make_relative_path(path: str | Path, directory: Path) -> str:
    try:
        return os.path.relpath(path, directory)
    except ValueError:  # on Windows, no relative path leads to another drive
        return os.fspath(path)


class ProblemBuilder:
    """Builds one study's problems. Each user file is executed once per study.

    `inputs` are the files that were read to build them.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._load_file = functools.cache(_run_file)
        self.inputs: set[Path] = set()

    def resolve_entry(self, name: object, params: Mapping[str, object]) -> ResolvedProblem:
        """Build the problem `name` with `params`.

        `params["start"]` is the initial solution, unless the problem has a parameter of that name.
        """
        if "start" not in params or self._has_start_parameter(name):
            return self._build_problem(name, params)
        others = {key: value for key, value in params.items() if key != "start"}
        return self._build_problem(name, others)._replace(start=params["start"])

    def get_parameters(self, kind: str, name: object) -> Mapping[str, Parameter]:
        """Return the parameters of the plugin `name`, or the scalar ones of a user's function."""
        if kind != "problem" or not (file_reference := parse_file_reference(name)):
            return get_declared_parameters(kind, name)
        scalar_types = {key: t for t in SCALAR_TYPES for key in (t, t.__name__)}
        parameters = {}
        for key, argument in self._inspect_function(*file_reference).items():
            is_annotated = argument.annotation is not argument.empty
            hint = argument.annotation if is_annotated else type(argument.default)
            if isinstance(hint, type | str) and hint in scalar_types:
                parameters[key] = Parameter(key, scalar_types[hint], argument.default)
        return parameters

    def _inspect_function(self, file: str, variable: str) -> Mapping[str, inspect.Parameter]:
        """Return the arguments of a function in `file`. `_build_problem` reports any error."""
        with contextlib.suppress(Exception, SystemExit), record_file_reads(self.inputs):
            scope = self._load_file(resolve_path(file, self._directory).resolve())[1]
            return inspect.signature(scope[variable]).parameters
        return {}

    def _has_start_parameter(self, name: Any) -> bool:
        if file_reference := parse_file_reference(name):
            return "start" in self._inspect_function(*file_reference)
        family = get_host().find_item("problem", name) if isinstance(name, str) else name
        return not isinstance(name, Problem) and "start" in family.get_parameters()

    def _build_problem(self, name: object, params: Mapping[str, object]) -> ResolvedProblem:
        if file_reference := parse_file_reference(name):
            with record_file_reads(self.inputs):
                return self._build_from_file(
                    resolve_path(file_reference[0], self._directory),
                    file_reference[1],
                    params,
                )
        if isinstance(name, Problem):
            if params:
                raise InputError(
                    f"a built problem takes no parameters, such as {next(iter(params))}"
                )
            self.inputs.update(list_input_files([name.family] if name.family else []))
            # The problem or its file may have changed since it was built.
            return ResolvedProblem(
                name,
                compute_options_digest(name),
                False,
                name.family.problem if name.family else None,
            )
        family = create_component("problem", name, params, self._directory)
        unbuilt, reproducible = copy.copy(family), identity.is_reproducible(family)
        self.inputs.update(list_input_files([family]))
        with contextlib.nullcontext() if reproducible else record_file_reads(self.inputs):
            problem = family.problem()
        # The key comes last, so that it covers the helpers that were imported to build it.
        self.inputs.update(family.list_program_files())
        return ResolvedProblem(
            problem, identity.compute_component_key(family), reproducible, unbuilt.problem
        )

    def _build_from_file(
        self, path: Path, variable: str, params: Mapping[str, object]
    ) -> ResolvedProblem:
        """Execute the Python file at `path`, and build the problem that `variable` defines."""
        path = path.resolve()
        try:
            code, scope = self._load_file(path)
            problem = _extract_problem(scope, variable, params)
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from None
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}{format_error_location(error)}"
            raise InputError(f"{path.name}: {cause}") from None
        key = compute_digest(code.digest, variable, sorted(params.items()))
        return ResolvedProblem(
            problem, key, False, functools.partial(_rebuild_problem, code, variable, params)
        )


def _run_file(path: Path) -> tuple[UserCode, dict[str, Any]]:
    code = UserCode(path, "problem")
    return code, vars(code.run_file())


def _rebuild_problem(code: UserCode, variable: str, params: Mapping[str, object]) -> Problem:
    return _extract_problem(vars(code.run_file()), variable, params)


def _extract_problem(
    scope: Mapping[str, object], variable: str, params: Mapping[str, Any]
) -> Problem:
    """Return `scope[variable]` if it is a `Problem`, or call it with `params` to build one."""
    if variable not in scope:
        problems = [name for name, value in scope.items() if isinstance(value, Problem)]
        advice = "Wrap an objective as problem = rofw.Problem(f, space, sense)."
        missing = InputError(f"it defines no {variable!r:.80}. {advice}")
        raise make_unknown_name_error("problem", variable, problems) if problems else missing
    found, others = scope[variable], {k: v for k, v in params.items() if k != "optimum"}
    if others and isinstance(found, Problem):
        raise InputError(f"{variable} takes no parameters: make it a function that does")
    how_to_wrap = (
        f"If it is an objective, add a line such as problem = rofw.Problem({variable}, "
        'rofw.Reals(5, -1, 1), "min"), with its space and sense, and name that.'
    )
    if callable(found):
        try:
            inspect.signature(getattr(found, "py_func", found)).bind(**others)
        except TypeError as error:
            how_to_call = (
                f"If it makes a rofw.Problem, give its parameters as {variable}:KEY=VALUE."
            )
            raise InputError(f"{variable}: {error}. {how_to_wrap} {how_to_call}") from None
        except ValueError:  # it has no signature to check
            pass
    problem = found(**others) if callable(found) else found
    if not isinstance(problem, Problem):
        raise InputError(f"{variable} is not a rofw.Problem. {how_to_wrap}")
    return attrs.evolve(problem, optimum=params.get("optimum", problem.optimum))
