"""Computing a problem's `ProblemIdentity`."""

import weakref

import attrs

from rofw.model.problems.identity import ProblemIdentity
from rofw.model.problems.problem import Problem, ProblemFamily
from rofw.model.spaces.named import Named
from rofw.model.spaces.space import Space
from rofw.model.terms.terms import Terms
from rofw.study.planning.identity import compute_component_key, describe_parameters
from rofw.utils.digests import ContentHasher, compute_digest, digest_content, digest_file

# A family's parameters of these names set the options of a run, and change no value.
_RUN_OPTIONS = ("optimum", "timeout", "on_error", "noisy")
# Large parameters are digested once, not for each run.
_family_parts = weakref.WeakKeyDictionary[ProblemFamily, tuple[dict[str, str], str]]()


def identify_problem(problem: Problem) -> ProblemIdentity:
    """Return the identity of `problem`, from the current state of its code and data."""
    definition = _describe_space(problem.space) | _describe_objectives(problem)
    family = problem.family
    if family:
        parameters, family_key = _describe_family(family)
        definition |= parameters
        if family.reproducible:  # its parameters decide its values
            return ProblemIdentity(
                definition, {}, {}, compute_digest(family_key), list(problem.objective_senses)
            )
    else:
        definition |= _describe_data(problem)

    functions = {role: function for role, function in problem.functions.items() if function}
    sources = [
        [kind.term for kind in function.kinds] if isinstance(function, Terms) else function
        for function in functions.values()
    ]
    hasher = ContentHasher()
    *digests, data_digest = hasher.digest_all([*sources, problem.data if family else None])
    code = {f"the code of the {role}": part for role, part in zip(functions, digests, strict=True)}
    if family:
        code["the problem's data"] = data_digest
        code |= {f"the file {path.name}": digest_file(path) for path in family.list_program_files()}
    if family or problem.name == problem.default_name:
        key = compute_digest(sorted(definition.items()), code)
    else:  # a user-given name identifies the code and the data
        key = compute_digest(sorted(_describe_space(problem.space).items()), problem.name)
    return ProblemIdentity(definition, hasher.arrays, code, key, list(problem.objective_senses))


def compute_options_digest(problem: Problem) -> str:
    """Return a digest of every argument of `problem`, also those that only guide the search."""
    fields = attrs.asdict(problem, recurse=False)
    del fields["objective_label"]  # it affects only figures
    fields["space"] = list(_describe_space(problem.space).items())
    fields["family"] = problem.family and _describe_family(problem.family)[1]
    return digest_content(fields)


def _describe_space(space: Space) -> dict[str, str]:
    if isinstance(space, Named):
        return {f"the variable {name}": f"#{d}" for name, d in space.digest_variables().items()}
    return {"the space": f"{space} #{space.digest_definition()}"}


def _describe_objectives(problem: Problem) -> dict[str, str]:
    roles = [role for role, function in problem.functions.items() if function]
    parts = {"the sense": str(problem.sense), "the set of functions": ", ".join(roles)}
    if problem.objective_senses:
        parts["the list of objectives"] = ", ".join(problem.objective_senses)
    if problem.equality:
        parts["tolerance"] = repr(problem.tolerance)
    return parts


def _describe_data(problem: Problem) -> dict[str, str]:
    parts = {} if problem.data is None else {"data": f"#{digest_content(problem.data)}"}
    for role, function in problem.functions.items():
        if isinstance(function, Terms):
            for field in ("weights", "data", "members", "starts", "names"):
                values = [getattr(kind, field) for kind in function.kinds]
                label = {"weights": "weight", "data": "data"}.get(field, "groups")
                name = f"the argument {label} of the {role}'s terms"
                parts[name] = f"#{compute_digest(parts.get(name), digest_content(values))}"
    return parts


def _describe_family(family: ProblemFamily) -> tuple[dict[str, str], str]:
    """Return the family's entries in the problem's definition, and its component key."""
    if family not in _family_parts:
        values, changed = describe_parameters(family), family.changed
        parts = {
            f"the parameter {name}": _format_parameter(changed[name], values[name])
            for name in changed
            if name not in _RUN_OPTIONS
        }
        _family_parts[family] = (
            {"the problem": family.name, **parts},
            compute_component_key(family, values),
        )
    return _family_parts[family]


def _format_parameter(value: object, canonical: object) -> str:
    """Return the `repr` of a short value, or else a digest. Files are identified by content."""
    is_short = isinstance(value, int | float | str | list) and len(text := repr(canonical)) < 100
    return text if is_short and canonical == value else f"#{compute_digest(canonical)}"
