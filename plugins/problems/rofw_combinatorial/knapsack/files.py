"""Knapsack format detection, and the readers for Pisinger's two formats."""

import itertools
import re
from pathlib import Path

import numpy as np

import rofw
from rofw_combinatorial.knapsack.items import Items
from rofw_combinatorial.knapsack.table import read_table_items
from rofw_combinatorial.sections import Section, compile_line_pattern
from rofw_combinatorial.tables import get_extension, has_table_extension, read_cells
from rofw_combinatorial.tokens import MAX_MAGNITUDE, Tokens

_COUNT_LINE = compile_line_pattern(r"n[ \t]+[-\d]\S*[^\S\n]*(?:[#%].*)?$")
_NAME_LINE = compile_line_pattern(r"[^\s#%].*\n(?:\s|[#%].*)*+(?=n[ \t]+[-\d])")
_SEPARATOR_LINE = compile_line_pattern(r"-+\s*?$")


def read_items(path: Path, instance: int | str | None, capacity: float | None) -> Items:
    is_text = get_extension(path) not in rofw.SPREADSHEETS
    items = _read_pisinger_file(path, instance, capacity is not None) if is_text else None
    if instance is not None and not is_text:
        raise _make_single_instance_error(path)
    if items is None:
        return read_table_items(read_cells(path), capacity)
    if capacity is not None:
        raise rofw.InputError(f"{path} gives its own capacity, so capacity has no meaning")
    return items


def _make_single_instance_error(path: Path) -> rofw.InputError:
    return rofw.InputError(f"{path} holds one instance, so instance has no meaning")


def _read_pisinger_file(path: Path, instance: int | str | None, has_capacity: bool) -> Items | None:
    """Read either of Pisinger's formats. Return None for a plain table."""
    file = Section.read(path, rofw.MOST_VARIABLES)
    if file.search_head(_COUNT_LINE) and file.search_head(_NAME_LINE):
        return _read_named_format(_select_instance(file, instance))
    if instance is not None:
        raise _make_single_instance_error(path)
    if has_table_extension(path) or not re.fullmatch(
        r"[-+.\deE\s]+", file.skip_comments().get_first_line().text
    ):
        return None
    try:
        return _read_plain_format(file.skip_comments())
    except rofw.InputError:
        if has_capacity:  # then it is meant as a table, whose header may be in a comment
            return None
        raise


def _select_instance(file: Section, instance: int | str | None) -> Section:
    """Return the section below the name of `instance`, which is a name or a 1-based number."""
    starts = list(file.find_all(_NAME_LINE))
    blocks: dict[str, Section] = {}
    for start, end in zip(starts, [*(s.start for s in starts[1:]), file.end], strict=True):
        name = start.get_first_line()
        if name.text in blocks:
            raise name.error("each instance must start with a name of its own")
        blocks[name.text] = start.trim_end(end).skip_first_line().skip_comments()
    if isinstance(instance, str):
        if instance not in blocks:
            raise rofw.make_unknown_name_error(f"instance in {file.path}", instance, blocks)
        return blocks[instance]
    # The names end in their numbers, which start at 1.
    number = 1 if instance is None else instance
    if not 1 <= number <= len(blocks):
        raise rofw.InputError(f"{file.path} holds instances 1 to {len(blocks)}, not {number}")
    return list(blocks.values())[number - 1]


def _read_plain_format(file: Section) -> Items:
    """Read the item count and capacity, each item's value and weight, and an optional solution."""
    header = file.get_first_line()
    if len(header.words) != 2:
        raise header.error("the first line must be the number of items and the capacity")
    count = header.whole(header.words[0], "the number of items", 1, rofw.MOST_VARIABLES)
    capacity = header.real(header.words[1], "the capacity", 0)
    tokens = Tokens(file.skip_first_line(), 3 * count)
    if tokens.row_count >= count:
        tokens.require_width(2, "an item is a value and a weight", count)
    solution = tokens.values[2 * count :]
    if (
        tokens.row_count < count
        or len(solution) not in (0, count)
        or not np.isin(solution, (0, 1)).all()
    ):
        follow = f"{tokens.format_count(tokens.row_count)} lines follow"
        raise header.error(f"the header declares {count:,} items, but {follow}")
    values = tokens.get_floats("a value", 0, MAX_MAGNITUDE, np.s_[0 : 2 * count : 2])
    return Items(
        values, tokens.get_floats("a weight", 0, MAX_MAGNITUDE, np.s_[1 : 2 * count : 2]), capacity
    )


def _read_named_format(block: Section) -> Items:
    """Read the lines `n`, `c` and `z` (optimum), then rows of number, value, weight, solution."""
    header, fields, body = block.get_first_line(), {}, block
    count = header.whole(header.words[1], "the number of items", 1, rofw.MOST_VARIABLES)
    for found in itertools.takewhile(
        lambda s: s.get_first_line().text[0].isalpha(), block.find_all()
    ):
        line, body = found.get_first_line(), found.skip_first_line()
        key = line.words[0].lower()
        if len(line.words) != 2 or key in fields:
            raise line.error("above the items, n, c and z each come once, with one number")
        fields[key] = line.real(line.words[1], key, 0)
    if "c" not in fields:
        raise header.error("the capacity is missing: a line like 'c 995'")
    tokens = Tokens(body, 4 * count, lambda text: _SEPARATOR_LINE.sub("", text).replace(",", " "))
    tokens.require_width(4, "an item is its number, value, weight, and 0 or 1, with commas")
    if tokens.row_count != count:
        raise header.error(
            f"the header declares {count:,} items, but {tokens.format_count(tokens.row_count)} "
            "follow"
        )
    values = tokens.get_floats("a value", 0, MAX_MAGNITUDE, np.s_[1::4])
    weights = tokens.get_floats("a weight", 0, MAX_MAGNITUDE, np.s_[2::4])
    return Items(values, weights, fields["c"], fields.get("z"))
