"""Detecting the table among a file's rows, skipping titles, comments, unit rows and footnotes."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rofw.utils.errors import InputError
from rofw.utils.files.numbers import is_number, is_text
from rofw.utils.files.rows import WHITESPACE_SEPARATOR, Row
from rofw.utils.files.text import FilePath

_SAMPLED_ROWS = 200
_MAX_TITLE_ROWS = 20
# As in Markdown and printed tables.
_HORIZONTAL_RULE = re.compile(r"[-=:+ ]*[-=]{3}[-=:+ ]*|```\w*")
_UNIT = re.compile(
    r"[(\[].*[)\]]|(in )?([kcm]?m|[km]?g|t|lbs?|oz|mi|ft|m?[ls]|h|min|deg(rees)?|°[a-z]?|[%$€£¥₹]"
    r"|eur|usd|gbp|chf|pcs|points|units?|years?)",
    re.IGNORECASE,
)


class RowProfile(NamedTuple):
    """The typical structure of a data row, estimated from the second half of the sampled rows."""

    width: int
    numeric_columns: list[int]  # the columns that mostly hold numbers
    max_filled_count: int  # the maximum number of non-empty cells in a row

    @classmethod
    def from_rows(cls, rows: list[Row]) -> "RowProfile":
        sample = [row.cells for row in rows[len(rows) // 2 :]]
        widths = Counter(map(len, sample))
        width = max(widths, key=lambda n: (widths[n], n))
        numeric_columns = [
            i
            for i, column in enumerate(zip(*(c for c in sample if len(c) == width), strict=True))
            if sum(map(is_number, column[-9:])) >= max(1, sum(map(is_text, column[-9:])))
        ]
        return cls(width, numeric_columns, max(sum(map(bool, cells)) for cells in sample))

    def is_data(self, row: Row) -> bool:
        """Return whether `row` has full width, and no more text than numbers in numeric columns."""
        if len(row.cells) < self.width:
            return False
        cells = [row.cells[i] for i in self.numeric_columns]
        return sum(map(is_number, cells)) >= max(1, sum(map(is_text, cells)))


class DetectedTable(NamedTuple):
    """`rows` have equal width: at most one header row, followed by the data."""

    rows: Iterator[Row]
    comment: list[str]  # the words of a comment just above the data, if there is one per column


def find_table(path: FilePath, rows: Iterator[Row], separator: str) -> DetectedTable:
    """Return the header and data among `rows`, without titles, comments and footnotes."""
    head = list(itertools.islice(rows, _SAMPLED_ROWS))
    # A long comment, or all data.
    while head and all(row.comment_marker for row in head[len(head) // 2 :]):
        if not (more := list(itertools.islice(rows, len(head)))):
            break
        head += more
    head = [row for row in head if not all(_HORIZONTAL_RULE.fullmatch(c) for c in row.cells if c)]
    if not head:
        raise InputError(f"{path}: the file is empty")
    uncommented = [row for row in head if not row.comment_marker]
    # Every row starts with the mark, as colours such as #ff0000 do.
    if len(uncommented) < 2 < len(head):
        head = uncommented = [_restore_comment_marker(row) for row in head]
        rows = map(_restore_comment_marker, rows)
    profile = RowProfile.from_rows(uncommented or head)
    first = next((i for i, row in enumerate(head) if not row.comment_marker), 0)
    header_comments = (
        words
        for words in map(_split_comment, reversed(head[:first]))
        if len(words) == profile.width and not any(map(is_number, words))
    )
    comment = next(header_comments, [])
    head = _normalize_header(_drop_title_rows(head[first:], profile, separator), profile, separator)
    comment = comment if profile.is_data(head[0]) else []
    return DetectedTable(_normalize_rows(path, head, itertools.chain(head, rows), profile), comment)


def _split_comment(row: Row) -> list[str]:
    """Split a comment into cells or words. A unit in brackets stays with the preceding word."""
    words = re.split(r"[\s,;]+", row.cells[0]) if len(row.cells) == 1 else row.cells
    return re.sub(r"\0(?=[(\[])", " ", "\0".join(words)).split("\0")


def _restore_comment_marker(row: Row) -> Row:
    """Return `row` as data, with its comment marker prepended to the first cell."""
    return Row(row.line, [(row.comment_marker + row.cells[0]).strip(), *row.cells[1:]])


def _drop_title_rows(rows: list[Row], profile: RowProfile, separator: str) -> list[Row]:
    """Return `rows` without leading title rows: text that does not fill the table's columns.

    A row that only lacks its numbers is ambiguous, so it is dropped only if a header follows.
    """

    def is_header(row: Row) -> bool:
        words = [cell for cell in row.cells if cell]
        return len(words) >= min(
            profile.max_filled_count, max(2, profile.max_filled_count - 1)
        ) and all(map(is_text, words))

    def is_full_data(row: Row) -> bool:
        return profile.is_data(row) and sum(map(bool, row.cells)) >= profile.max_filled_count - 1

    for start, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        below = rows[start + 1 : start + _MAX_TITLE_ROWS]
        filled_count = sum(map(bool, row.cells))
        if row.comment_marker:
            continue
        if not below or is_full_data(row):
            return rows[start:]
        is_single_word = filled_count == 1 < profile.max_filled_count and any(
            map(is_text, row.cells)
        )
        if is_single_word and (
            len(row.cells) < profile.width or any(row.cells[i] for i in profile.numeric_columns)
        ):
            continue
        if not profile.numeric_columns:  # without numbers, a title differs in width and in words
            has_recurring_cell = any(
                {*row.cells} & {*later.cells} - {""} for later in rows[start + 1 :]
            )
            if (is_single_word or len(row.cells) != profile.width) and not has_recurring_cell:
                continue
            return rows[start:]
        above_data = itertools.takewhile(lambda later: not is_full_data(later), below)
        header_follows = any(map(is_header, above_data))
        is_separated = below[0].line > row.line + 1 or len(row.cells) != profile.width
        is_prose = separator == WHITESPACE_SEPARATOR and not any(
            map(_UNIT.fullmatch, below[0].cells)
        )
        if not (header_follows and (is_separated or is_prose or not is_header(row))):
            return rows[start:]
    return rows


def _normalize_header(rows: list[Row], profile: RowProfile, separator: str) -> list[Row]:
    """Return `rows` with a two-row header merged into one, or a missing corner cell added."""
    top = rows[0]
    if len(rows) < 2 or profile.is_data(top) or not profile.numeric_columns:
        return rows
    row_names = [row.cells[0] for row in rows[1:]]
    are_rows_numbered = row_names == [str(i) for i in range(1, len(rows))]
    are_names_distinct = len(set(row_names)) == len(row_names)
    are_rows_named = are_names_distinct and (
        separator == WHITESPACE_SEPARATOR or 0 not in profile.numeric_columns
    )
    # As R's write.table does.
    if len(top.cells) == profile.width - 1 and (are_rows_numbered or are_rows_named):
        return [top._replace(cells=["", *top.cells]), *rows[1:]]
    upper, lower = top.cells, [cell.strip("-–") and cell for cell in rows[1].cells]
    if (
        len(rows) < 3
        or len(upper) != len(lower)
        or any(map(is_number, lower))
        or rows[1].comment_marker
    ):
        return rows
    pairs = list(zip(upper, lower, strict=True))
    has_only_dashes = not any(lower)  # no column has a unit
    if has_only_dashes or any(
        _UNIT.fullmatch(lower[i]) for i in profile.numeric_columns if i < len(lower)
    ):
        # Keep a rate such as km/h, which changes the column's meaning. Drop other units.
        cells = [f"{a} ({b})" if re.search(r"/|\bper\b", b) else a or b for a, b in pairs]
    elif len(set(upper)) < len(upper) or ("" in upper[1:] and all(lower)):  # groups of columns
        cells = [f"{a} {b}".strip() if lower.count(b) > 1 else b or a for a, b in pairs]
    elif not any(a and b for i, (a, b) in enumerate(pairs) if i not in profile.numeric_columns):
        if not any(is_text(lower[i]) for i in profile.numeric_columns if i < len(lower)):
            return rows
        cells = [f"{a} ({b})" if a and b else a or b for a, b in pairs]
    else:
        return rows
    return [top._replace(cells=cells), *rows[2:]]


def _normalize_rows(
    path: FilePath, head: list[Row], rows: Iterable[Row], profile: RowProfile
) -> Iterator[Row]:
    """Yield `rows` at one width, without comments and footnotes. Reject rows of other widths."""
    # Data rows may omit trailing columns that the header names, such as notes.
    has_optional_columns = len(head[0].cells) > profile.width and not profile.is_data(head[0])
    width = len(head[0].cells) if has_optional_columns else profile.width
    footnotes: list[Row] = []
    last_line = head[0].line

    def pad_row(row: Row) -> Row:
        if len(row.cells) < profile.width or any(row.cells[width:]):
            cause = f"{len(row.cells)} cells, where most rows have {profile.width}"
            raise InputError(f"{path}, line {row.line}: {cause}")
        return row._replace(cells=(row.cells + [""] * width)[:width])

    for row in rows:
        cells = row.cells
        if row.comment_marker:
            if (
                row.comment_marker.endswith(" ")
                or 0 in profile.numeric_columns
                or len(cells) != profile.width
            ):
                continue
            cause = f"{row.comment_marker + cells[0]!r:.40} could be a name, or start a comment"
            advice = f"Put the name in quotes, or a space after the {row.comment_marker}."
            raise InputError(f"{path}, line {row.line}: {cause}. {advice}")
        if not (len(cells) == width and cells[0] and cells[-1]) and _is_footnote(
            row, profile, last_line
        ):
            footnotes.append(row)
            continue
        if footnotes:  # more data follows, so these rows were not footnotes
            yield from map(pad_row, footnotes)
            footnotes.clear()
        last_line = row.line
        yield row if len(cells) == width else pad_row(row)


def _is_footnote(row: Row, profile: RowProfile, last_line: int) -> bool:
    """Return whether `row` is prose, as opposed to a row label whose numbers are missing."""
    filled = [cell for cell in row.cells if cell]
    if profile.max_filled_count < 2 or not is_text(filled[0]) or profile.is_data(row):
        return False
    is_prose = len(filled) == 1 or len(row.cells) != profile.width
    return is_prose and (
        row.line > last_line + 1 or ":" in filled[0] or filled[0].startswith("```")
    )
