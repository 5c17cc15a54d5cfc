"""Views of sections of a text file, which avoid copying it or splitting it into lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import attrs

import rofw
from rofw import Line

COMMENT = re.compile(r"[#%].*")
_CONTENT_LINE = re.compile(r"^[^\S\n]*+[^\s#%]", re.MULTILINE)
_SPACE = re.compile(r"\s")
_BLOCK_SIZE = 2**20  # characters
_MAX_LINE_LENGTH = 2**16  # only lines of numbers are longer, and those are read in blocks


def compile_line_pattern(pattern: str) -> re.Pattern[str]:
    """Compile `pattern` to match at the start of a line, ignoring case and indentation."""
    return re.compile(rf"^[^\S\n]*+(?:{pattern})", re.IGNORECASE | re.MULTILINE)


@attrs.frozen
class Section:
    """A view of `text[start:end]`, which starts on `line_number`. `#` and `%` start comments."""

    path: str
    text: str = attrs.field(repr=False)
    start: int
    end: int
    line_number: int = 1

    @classmethod
    def read(cls, path: Path, max_lines: int) -> Self:
        text = rofw.read_text(path, max_lines)
        if "\n" not in text:
            text = text.replace("\r", "\n")
        if not text or text.isspace():
            raise rofw.InputError(f"{path}: the file is empty")
        return cls(str(path), text, 0, len(text))

    def search_head(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Search only the first block for `pattern`, which suffices to detect the file format."""
        return pattern.search(self.text, self.start, min(self.end, self.start + _BLOCK_SIZE))

    def trim_start(self, start: int) -> Self:
        """Return the part of this section from the offset `start` in `text`."""
        number = self.line_number + self.text.count("\n", self.start, start)
        return attrs.evolve(self, start=start, line_number=number)

    def trim_end(self, end: int) -> Self:
        """Return this section with its end at the offset `end` in `text`."""
        return attrs.evolve(self, end=end)

    def get_first_line(self) -> Line:
        """Return the first line, stripped and without its comment."""
        end = min(self._find_line_end(self.start), self.start + _MAX_LINE_LENGTH)
        return Line(
            self.path, self.line_number, COMMENT.sub("", self.text[self.start : end]).strip()
        )

    def skip_first_line(self) -> Self:
        """Return this section without its first line."""
        return self.trim_start(min(self._find_line_end(self.start) + 1, self.end))

    def find_all(self, pattern: re.Pattern[str] = _CONTENT_LINE) -> Iterator[Self]:
        """Yield the section from each match of `pattern`, by default from each content line."""
        found = self
        for match in pattern.finditer(self.text, self.start, self.end):
            yield (found := found.trim_start(match.start()))

    def find_first(self, pattern: re.Pattern[str] = _CONTENT_LINE) -> Self | None:
        return next(self.find_all(pattern), None)

    def skip_comments(self) -> Self:
        """Return the section from the first line that is neither blank nor a comment."""
        if found := self.find_first():
            return found
        raise rofw.InputError(f"{self.path}: the file holds only comments")

    def split_blocks(self) -> Iterator[Self]:
        """Yield blocks of about `_BLOCK_SIZE`, split at a newline or, failing that, a space."""
        block = self.trim_end(self.start)
        while block.end < self.end:
            min_end = min(block.end + _BLOCK_SIZE, self.end)
            end = self.text.find("\n", min_end, min(min_end + _BLOCK_SIZE, self.end)) + 1
            if not end and min_end + _BLOCK_SIZE < self.end:
                space = _SPACE.search(self.text, min_end, min_end + _BLOCK_SIZE)
                end = space.end() if space else min_end
            yield (block := block.trim_start(block.end).trim_end(end or self.end))

    def _find_line_end(self, start: int) -> int:
        end = self.text.find("\n", start, self.end)
        return self.end if end < 0 else end
