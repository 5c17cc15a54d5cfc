"""Bounding the size of the disk cache.

Other processes may use the directory meanwhile. That needs no lock: a reader reads a whole file at
once, and a missing file only means that its kernel is compiled again.
"""

import contextlib
import re
import time
from pathlib import Path

MAX_CACHE_BYTES = 2**29
_MAX_IDLE_SECONDS = 30 * 24 * 3600
_MAX_TEMPORARY_FILE_SECONDS = 3600  # after which its writer is assumed to have died
# `ROFW_CACHE` may name a directory with other files, so only these names are ever deleted.
_CACHE_FILE_NAME = re.compile(r"[0-9a-f]{40}\.(kernel|[0-9a-f]{32})")


def prune_cache(directory: Path) -> None:
    """Delete idle cache files, and the least recently used ones beyond `MAX_CACHE_BYTES`."""
    files = []
    for path in directory.iterdir():
        if _CACHE_FILE_NAME.fullmatch(path.name):
            with contextlib.suppress(OSError):
                status = path.lstat()
                files.append((status.st_mtime, status.st_size, path))
    now, total_bytes = time.time(), 0
    for last_use, size, path in sorted(files, reverse=True):
        total_bytes += size
        max_age = _MAX_IDLE_SECONDS if path.suffix == ".kernel" else _MAX_TEMPORARY_FILE_SECONDS
        if total_bytes > MAX_CACHE_BYTES or now - last_use > max_age:
            with contextlib.suppress(OSError):
                path.unlink()
