"""Atomic file writing, and checks that an output does not overwrite an input or a database."""

import contextlib
import os
import re
import shutil
import tempfile
import uuid
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from rofw.utils.errors import InputError
from rofw.utils.files.text import COMPRESSIONS, FilePath
from rofw.utils.params import Parameterized

_SQLITE_HEADER = b"SQLite format 3\0"


@contextlib.contextmanager
def write_atomically(path: FilePath) -> Iterator[Path]:
    """Return a context manager that yields a temporary path to write instead of `path`.

    The temporary file replaces `path` only if the block raises no exception.

    Parameters
    ----------
    path
        The destination. A device or a pipe is written directly.
    """
    if Path(path).exists() and not Path(path).is_file():  # such as /dev/stdout, or a pipe
        yield Path(path)
        return
    target = Path(path).resolve()  # a symbolic link keeps pointing at the file
    temporary_path = target.with_name(f".{uuid.uuid4().hex[:12]}{Path(path).suffix}")
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        cause = f"{path}: cannot write it, so it is unchanged: {error.strerror or error}"
        raise OSError(cause) from None
    finally:
        with contextlib.suppress(OSError):
            temporary_path.unlink()


def write_file(path: FilePath, content: str | bytes) -> None:
    """Write a file atomically.

    Parameters
    ----------
    path
        The destination. The extensions `.gz`, `.bz2` and `.xz` select compression.
    content
        Bytes, or text to encode as UTF-8.
    """
    data = content.encode(errors="replace") if isinstance(content, str) else content
    compression = COMPRESSIONS.get(Path(path).suffix.lower())
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(compression.compress(data) if compression else data)


def is_same_file(first: FilePath, second: FilePath) -> bool:
    """Return whether two paths refer to one file, following links. It need not exist yet."""
    try:
        return Path(first).samefile(second)
    except OSError:
        return Path(first).resolve() == Path(second).resolve()


def list_input_files(components: Iterable[Parameterized]) -> list[Path]:
    """Return the existing files that the `file=True` parameters of `components` name."""
    values = (
        value
        for component in components
        for name, value in component.params.items()
        if component.get_parameters()[name].file
    )
    return [
        Path(value)
        for value in values
        if isinstance(value, str | os.PathLike) and Path(value).is_file()
    ]


def list_output_files(components: Iterable[Parameterized]) -> list[tuple[str, Path]]:
    """Return (description, path) for each `output=True` parameter of `components` that is set."""
    return [
        (f"{component.name}'s {name} {Path(value).name}", Path(value))
        for component in components
        for name, value in component.params.items()
        if component.get_parameters()[name].output and value is not None
    ]


def check_outputs(outputs: Iterable[tuple[str, Path]], protected: Mapping[Path, str]) -> None:
    """Raise `InputError` if an output is not writable, or would overwrite a file that must be kept.

    `outputs` are (description, path) pairs, and `protected` maps paths to their descriptions.
    SQLite databases and the other outputs are protected too.
    """
    reserved = dict(protected)
    for name, path in outputs:
        if path.exists() and not path.is_file() and not path.is_dir():
            continue  # a device or a pipe holds nothing to lose
        for other, description in reserved.items():
            if is_same_file(path, other):
                raise InputError(f"{name} would write over {description}. Choose another file.")
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{name} must be a file in a directory that exists")
        try:
            if path.exists():
                with path.open("rb+") as file:
                    if file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER:
                        raise InputError(
                            f"{name} would write over a database. Choose another file."
                        )
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
        except OSError as error:
            raise InputError(f"{name} cannot be written: {error.strerror}") from None
        reserved[path] = f"the file of {name}"


def remove_stale_outputs(paths: Iterable[Path], header: bytes, inputs: Collection[Path]) -> None:
    """Delete those of `paths` that start with `header`, which marks them as rofw's outputs.

    Symbolic links and `inputs` are kept.
    """
    for path in paths:
        if (
            path.is_file()
            and not path.is_symlink()
            and not any(is_same_file(path, i) for i in inputs)
        ):
            with path.open("rb") as file:
                is_output = file.read(len(header)) == header
            if is_output:
                path.unlink()


class FileNameAllocator:
    """Generates file name stems that are safe and unique."""

    def __init__(self) -> None:
        self._use_counts: Counter[str] = Counter()

    def make_unique_stem(self, text: str) -> str:
        """Return `text` as a lower-case slug, with a numeric suffix if that is already in use."""
        stem = re.sub(r"[^\w.]+", "-", text.lower()).strip("-.")[:100] or "unnamed"
        self._use_counts[stem] += 1
        return (
            stem
            if self._use_counts[stem] == 1
            else self.make_unique_stem(f"{stem[:90]} {self._use_counts[stem]}")
        )
