"""Syntax common to the DIMACS formats: a `p` header line with the sizes, and `c` comments."""

import rofw
from rofw_combinatorial.sections import Section, compile_line_pattern

P_LINE = compile_line_pattern(r"p\b")
_COMMENT = compile_line_pattern("c.*")
_DATA_LINE = compile_line_pattern(r"([eh][ \t]+)?-?\d+([ \t]+-?\d+)+\s*?$")


def strip_comments(text: str) -> str:
    return _COMMENT.sub("", text)


def skip_to_header(file: Section, header_format: str, entry_name: str) -> Section:
    """Return the part of `file` that starts at the `p` line, after validating that line.

    `header_format` is its template, with optional fields in brackets. `entry_name` names a data
    line in error messages.
    """
    found = file.find_first(P_LINE)
    if not found:
        raise rofw.InputError(f"{file.path}: there is no line like {header_format!r}")
    if early_entry := file.trim_end(found.start).find_first(_DATA_LINE):
        raise early_entry.get_first_line().error(
            f"{entry_name} comes before the line {header_format!r}"
        )
    if (
        not len(header_format.split()) - header_format.count("[")
        <= len(found.get_first_line().words)
        <= len(header_format.split())
    ):
        raise found.get_first_line().error(f"this line must be like {header_format!r}")
    return found
