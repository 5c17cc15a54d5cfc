"""Reading files as bytes, text or numbered lines, with errors that name the file and the line."""

import bz2
import contextlib
import gzip
import lzma
import math
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import IO, NamedTuple

import webencodings

from rofw.utils.errors import InputError

FilePath = str | os.PathLike[str]

MAX_FILE_BYTES = 2**30
COMPRESSIONS: dict[str, ModuleType] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_BLOCK_BYTES = 2**22
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_ARCHIVE_METADATA = re.compile(r"/$|__MACOSX|\.DS_Store$")
_READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


def uncompressed_name(path: FilePath) -> Path:
    """Return the path without its compression extension, so that its suffix gives the format.

    Parameters
    ----------
    path
        The file. A `.zip` archive takes the suffix of its only member.
    """
    path = Path(path)
    name = path.with_suffix("") if path.suffix.lower() in (*COMPRESSIONS, ".zip") else path
    if path.suffix.lower() == ".zip" and path.is_file():
        # `read_bytes` reports an archive that cannot be read.
        with contextlib.suppress(InputError, *_READ_ERRORS), zipfile.ZipFile(path) as archive:
            suffix = Path(_get_only_filename(path, archive)).suffix
            return name if name.suffix.lower() == suffix.lower() else Path(f"{name}{suffix}")
    return name


def _get_only_filename(path: Path, archive: zipfile.ZipFile) -> str:
    filenames = [name for name in archive.namelist() if not _ARCHIVE_METADATA.search(name)]
    if len(filenames) != 1:
        raise InputError(
            f"{path}: the archive holds {len(filenames)} files. Extract the one to read."
        )
    return filenames[0]


@contextlib.contextmanager
def _open_decompressed(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        with COMPRESSIONS[suffix].open(path) if suffix in COMPRESSIONS else path.open("rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive, archive.open(_get_only_filename(path, archive)) as file:
        yield file


def read_bytes(path: FilePath, most_lines: float = math.inf) -> bytes:
    """Return a file's content.

    Parameters
    ----------
    path
        The file. It is decompressed if its name ends in `.gz`, `.bz2`, `.xz` or `.zip`.
    most_lines
        The maximum number of lines. A longer file, or one over 1 GiB, raises `InputError` before
        it is held in memory.
    """
    try:
        with _open_decompressed(Path(path)) as file:
            if not Path(path).is_file():  # a pipe can be read only once
                content = file.read(MAX_FILE_BYTES + 1)
                _check_size(path, iter([content]), most_lines)
                return content
            _check_size(path, iter(lambda: file.read(_BLOCK_BYTES), b""), most_lines)
            file.seek(0)
            return file.read()
    except _READ_ERRORS as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _check_size(path: FilePath, blocks: Iterator[bytes], max_lines: float) -> None:
    size = line_count = 0
    for block in blocks:
        size = size + len(block)
        line_count = line_count + (block.count(b"\n") or block.count(b"\r"))
        if size > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is over the limit of {MAX_FILE_BYTES >> 30} GiB")
        if line_count > max_lines * 1.001 + 100:  # room for a title, a header and some blank lines
            raise InputError(f"{path}: the file is over the limit of {max_lines:,} rows")


def read_text(path: FilePath, most_lines: float = math.inf) -> str:
    """Return a file's text, decoded as UTF-8, or as UTF-16 if it has that byte-order mark.

    Parameters
    ----------
    path, most_lines
        As for `read_bytes`.
    """
    try:
        return str(webencodings.decode(read_bytes(path, most_lines), "utf-8", "strict")[0])
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = "this is not UTF-8 text. Save it as UTF-8."
        raise InputError(f"{path}, line {line}: {cause}") from None


def split_lines(text: str) -> Iterator[str]:
    """Yield the lines of `text` with their terminators, without copying the whole text."""
    return (match[0] for match in _LINE.finditer(text))


class Line(NamedTuple):
    """One line of a file, with its location for error messages.

    Attributes
    ----------
    path
        The file's path.
    number
        The line number, from 1.
    text
        The line's stripped text.
    """

    path: str
    number: int
    text: str

    @property
    def words(self) -> list[str]:
        return self.text.split()

    @property
    def location(self) -> str:
        """The line as an error message names it, such as `line 3`."""
        return f"line {self.number}"

    def error(self, cause: str) -> InputError:
        """Return an `InputError` with `cause` and this line's location."""
        return InputError(f"{self.path}, {self.location}: {cause}")

    def real(self, word: str, what: str, low: float = -math.inf, high: float = math.inf) -> float:
        """Parse `word` as a finite float from `low` to `high`. `what` names it in the error."""
        try:
            value = float(word.replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{what} must be a number, not {word!r:.40}")
        if not low <= value <= high:
            limit = f"at least {low:,.15g}" if value < low else f"at most {high:,.15g}"
            raise self.error(f"{what} must be {limit}, not {word:.40}")
        return value

    def whole(self, word: str, what: str, low: float = -(2**53), high: float = 2**53) -> int:
        """Parse `word` as an integer from `low` to `high`. `what` names it in the error."""
        value = self.real(word, what, low, high)
        if not value.is_integer():
            raise self.error(f"{what} must be an integer, not {word:.40}")
        return int(value)


def scan_lines(path: FilePath, most_lines: float = math.inf) -> Iterator[Line]:
    """Return an iterator over a file's non-blank lines. An empty file raises `InputError`.

    Parameters
    ----------
    path, most_lines
        As for `read_bytes`.
    """
    name, text = os.fspath(path), read_text(path, most_lines)
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty")
    numbered = enumerate(split_lines(text), start=1)
    return (Line(name, number, line) for number, raw in numbered if (line := raw.strip()))
