"""Which names a function reads to compute its result, and which it modifies as a side effect.

Counters, logs and caches change from run to run, and a timeout or a verbosity flag changes no
value. Telling them from a function's inputs lets `digests` leave them out.
"""

import dis
import functools
import itertools
from collections.abc import Iterator, Sequence
from types import CodeType

import attrs

_MUTATING_METHODS = frozenset(
    {"add", "append", "appendleft", "clear", "discard", "extend", "fill", "insert", "pop"}
    | {"popleft", "put", "remove", "setdefault", "update", "write"}
    | {"fit", "partial_fit", "set_params"}
)
# A statement that only calls one of these cannot change what the function returns.
_INERT_CALLS = frozenset(
    {"_exit", "abort", "exit", "kill", "killpg", "print", "raise_signal", "sleep"}
)
_VARIABLE_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
_CONSTRUCTORS = ("__init__", "__post_init__", "__attrs_post_init__")


@attrs.define
class NameUsage:
    """The names in a code object and in those nested in it.

    - `variables`, `attributes`: read by a statement that can affect the result.
    - `modified_variables`, `modified_attributes`: rebound or mutated. Constant keys of a dict
      count as attributes.
    - `modified_locals`: mutated local names, which may be bound to default or partial arguments.
    """

    variables: set[str] = attrs.field(factory=set)
    attributes: set[str] = attrs.field(factory=set)
    modified_variables: set[str] = attrs.field(factory=set)
    modified_attributes: set[str] = attrs.field(factory=set)
    modified_locals: set[str] = attrs.field(factory=set)
    imports: set[str] = attrs.field(factory=set)


@functools.lru_cache(maxsize=1024)
def analyze_names(code: CodeType) -> NameUsage:
    """Return the `NameUsage` of `code`. The result is cached, so it must not be modified."""
    usage = NameUsage()
    for block in _iterate_blocks(code):
        instructions = list(dis.get_instructions(block))
        _add_reads(usage, instructions)
        _add_modifications(usage, instructions, block, code)
    return usage


def _iterate_blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_blocks(constant)


def _add_reads(usage: NameUsage, instructions: list[dis.Instruction]) -> None:
    grouped = itertools.groupby(instructions, lambda instruction: _get_span(instruction)[0])
    lines = [list(line) for _, line in grouped]
    for index, line in enumerate(lines):
        if _is_inert(line) or _is_inert_condition(line, lines[index + 1 : index + 3]):
            continue
        for instruction in line:
            if instruction.opname in _VARIABLE_LOADS:
                usage.variables.add(instruction.argval)
            elif instruction.opname in _ATTRIBUTE_LOADS:
                usage.attributes.add(instruction.argval)
            elif instruction.opname == "IMPORT_NAME":
                usage.imports.add(instruction.argval.partition(".")[0])


def _has_result(line: Sequence[dis.Instruction]) -> bool:
    return any(i.opname.startswith(("STORE_", "RETURN_", "YIELD_")) for i in line)


def _is_inert(line: Sequence[dis.Instruction]) -> bool:
    """Whether the line only raises, exits, sleeps or prints."""
    return not _has_result(line) and any(
        i.opname == "RAISE_VARARGS"
        or (i.opname in (*_VARIABLE_LOADS, *_ATTRIBUTE_LOADS) and i.argval in _INERT_CALLS)
        for i in line
    )


def _is_inert_condition(
    line: Sequence[dis.Instruction], following: Sequence[Sequence[dis.Instruction]]
) -> bool:
    """Whether the line is an `if` without an `else`, whose whole body is one inert line."""
    if len(following) < 2 or _has_result(line):
        return False
    body, after_body = following
    is_condition = any(instruction.opname.startswith("POP_JUMP") for instruction in line)
    has_else = body[-1].opname == "JUMP_FORWARD"
    return is_condition and _is_inert(body) and after_body[0].is_jump_target and not has_else


def _add_modifications(
    usage: NameUsage, instructions: list[dis.Instruction], block: CodeType, outermost: CodeType
) -> None:
    for index, instruction in enumerate(instructions):
        operation, name = instruction.opname, instruction.argval
        if operation == "STORE_GLOBAL" or (
            operation == "STORE_DEREF" and name in outermost.co_freevars
        ):
            usage.modified_variables.add(name)
        elif operation == "STORE_ATTR" and block.co_name not in _CONSTRUCTORS:
            usage.modified_attributes.add(name)
        elif operation in ("STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR") or (
            operation in _ATTRIBUTE_LOADS and name in _MUTATING_METHODS
        ):
            _add_mutated_object(usage, instructions, index, outermost)


def _add_mutated_object(
    usage: NameUsage, instructions: list[dis.Instruction], index: int, outermost: CodeType
) -> None:
    """Add the last name in the expression that `instructions[index]` mutates.

    The instructions that load that object are those whose source spans start where its span does.
    """
    start = _get_span(instructions[index])
    for position in reversed(range(index)):
        instruction = instructions[position]
        operation, name = instruction.opname, instruction.argval
        if _get_span(instruction) != start:
            continue
        key, after_key = instructions[position + 1], instructions[min(position + 2, index)]
        is_text_key = key.opname == "LOAD_CONST" and isinstance(key.argval, str)
        if is_text_key and not after_key.opname.startswith("LOAD_"):
            usage.modified_attributes.add(key.argval)
        elif operation in _ATTRIBUTE_LOADS:
            usage.modified_attributes.add(name)
        elif operation == "LOAD_GLOBAL" or (
            operation == "LOAD_DEREF" and name in outermost.co_freevars
        ):
            usage.modified_variables.add(name)
        elif operation.startswith(("LOAD_FAST", "LOAD_DEREF")):
            usage.modified_locals.update(name if isinstance(name, tuple) else [name])
        else:
            continue
        return


def _get_span(instruction: dis.Instruction) -> tuple[int | None, int | None]:
    """Return the line and column at which the instruction's source starts."""
    positions = instruction.positions or dis.Positions()
    return positions.lineno, positions.col_offset
