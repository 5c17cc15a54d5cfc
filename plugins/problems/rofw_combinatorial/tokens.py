"""Vectorized parsing of the numbers in a file, with error messages that give the line."""

import math
import re
from collections.abc import Callable, Iterator

import numpy as np

from rofw import Array, Line
from rofw_combinatorial.sections import COMMENT, Section

MAX_MAGNITUDE = 1e15  # of a weight or a coordinate, so that no sum overflows
_FIRST_TOKEN = re.compile(r"^[^\S\n]*+(\S+)", re.MULTILINE)


def parse_number(token: str) -> float:
    """Return `token` as a float, or NaN if it is not a number."""
    try:
        return float(token)
    except ValueError:
        return math.nan


def find_first_duplicate(values: Array) -> int | None:
    """Return the first index whose value occurs earlier in `values`, or None."""
    repeated = np.ones(len(values), bool)
    repeated[np.unique(values, return_index=True)[1]] = False
    return int(repeated.argmax()) if repeated.any() else None


def _normalize_text(block: Section) -> str:
    """Return the text of `block` without comments, and with ASCII minus signs."""
    text = block.text[block.start : block.end].replace("−", "-")
    return COMMENT.sub("", text) if "#" in text or "%" in text else text


class Tokens:
    """The whitespace-separated tokens of a section, as floats. A row is a non-empty line.

    `values` has NaN for a token that is not a number, and `widths` has each row's token count.
    Parsing stops, with `is_complete` false, soon after `max_tokens` tokens or `max_zeros` zeros,
    since the file is then invalid. `clean` removes the format's non-numeric syntax, and must
    preserve newlines.
    """

    def __init__(
        self,
        section: Section,
        max_tokens: int,
        clean: Callable[[str], str] = str,
        max_zeros: float = math.inf,
    ) -> None:
        self._section, self._clean, self.is_complete = section, clean, True
        values = [np.zeros(0)]
        widths = [np.zeros(0, np.int32)]
        line_numbers = [np.zeros(0, np.int32)]
        for block in section.split_blocks():
            if max_tokens < 0 or max_zeros < 0:
                self.is_complete = False
                break
            text = self._clean_block(block)
            if text.isspace():
                continue
            tokens = text.split()
            try:
                values.append(np.array(tokens, float))
            except ValueError:
                values.append(np.fromiter(map(parse_number, tokens), float))
            max_tokens = max_tokens - len(tokens)
            max_zeros = max_zeros - int((values[-1] == 0).sum())
            counts = np.fromiter(map(len, map(str.split, text.split("\n"))), np.int32)
            widths.append(counts[counts > 0])
            line_numbers.append(np.flatnonzero(counts).astype(np.int32) + block.line_number)
        self.values: Array = np.concatenate(values)
        self.widths: Array = np.concatenate(widths)
        self._line_numbers: Array = np.concatenate(line_numbers)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def row_count(self) -> int:
        return len(self.widths)

    def format_count(self, count: int) -> str:
        """Format `count` for a message, as a lower bound if parsing stopped early."""
        return f"{count:,}" if self.is_complete else f"{count:,} or more"

    def locate_row(self, row: int) -> Line:
        """Return the source location of `row`, for an error message."""
        return Line(self._section.path, int(self._line_numbers[row]), "")

    def locate_token(self, index: int) -> tuple[Line, str]:
        """Return the line and the text of token `index`, for an error message."""
        line = self.locate_row(int(np.searchsorted(self.widths.cumsum(), index, "right")))
        for block in self._section.split_blocks():
            tokens = self._clean_block(block).split()
            if index < len(tokens):
                break
            index -= len(tokens)
        return line, tokens[index]

    def iterate_first_tokens(self, clean: Callable[[str], str]) -> Iterator[str]:
        """Yield each row's first token as text. `clean` must preserve the same rows."""
        for block in self._section.split_blocks():
            yield from _FIRST_TOKEN.findall(clean(_normalize_text(block)))

    def require_width(self, width: int, cause: str, rows: int | None = None) -> None:
        """Raise `cause` unless each of the first `rows` rows (default: all) has `width` tokens."""
        if len(invalid_rows := np.flatnonzero(self.widths[:rows] != width)):
            raise self.locate_row(invalid_rows[0]).error(cause)

    def get_floats(
        self, description: str, low: float, high: float, part: slice = slice(None)
    ) -> Array:
        return self._validate_values(description, low, high, part, is_integer=False).copy()

    def get_integers(
        self, description: str, low: float, high: float, part: slice = slice(None)
    ) -> Array:
        return self._validate_values(description, low, high, part, is_integer=True).astype(np.int64)

    def _clean_block(self, block: Section) -> str:
        return self._clean(_normalize_text(block))

    def _validate_values(
        self, description: str, low: float, high: float, part: slice, is_integer: bool
    ) -> Array:
        """Return `values[part]`. Raise at the first one out of range or of the wrong type."""
        values: Array = self.values[part]
        valid = (values >= low) & (values <= high) & (not is_integer or values == np.floor(values))
        if not valid.all():
            line, token = self.locate_token(range(len(self))[part][valid.argmin()])
            line.whole(token, description, low, high)  # raises, with the cause
        return values
