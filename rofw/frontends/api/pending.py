"""The candidates that `Search.ask` has returned and `Search.tell` has not yet received."""

from collections.abc import Sequence

import numpy as np

from rofw.model.evaluators.buffer import compute_key
from rofw.model.spaces.named import Named
from rofw.model.spaces.space import Space
from rofw.utils.containers import Array


def compute_candidate_keys(space: Space, rows: Array) -> list[bytes]:
    """Return keys that are equal for equal decoded solutions. Many vectors decode to one dict."""
    decoded = space.numbers(rows) if isinstance(space, Named) else space.shown_rows(rows)
    return [compute_key(x + 0.0) for x in decoded]


class PendingCandidates:
    """One batch of `rows`. Finding and removing one of them takes constant time."""

    def __init__(self, space: Space, rows: Array) -> None:
        self._space, self.rows = space, rows
        self._removed: set[int] = set()
        self._keys: list[bytes] = []  # computed on first use: most batches are told whole
        self._indices: dict[bytes, list[int]] = {}

    def __bool__(self) -> bool:
        return len(self._removed) < len(self.rows)

    def get_rows(self) -> Array:
        return np.delete(self.rows, list(self._removed), axis=0) if self._removed else self.rows

    def find_index(self, key: bytes, skip_count: int) -> int | None:
        """Return the index of a pending row with this key, after `skip_count` equal ones."""
        if not self._keys:
            self._keys = compute_candidate_keys(self._space, self.rows)
            for index, row_key in enumerate(self._keys):
                self._indices.setdefault(row_key, []).append(index)
        indices = [index for index in self._indices.get(key, ()) if index not in self._removed]
        return indices[skip_count] if skip_count < len(indices) else None

    def remove_rows(self, indices: Sequence[int] | None) -> None:
        """Remove these rows, or with None all of them."""
        self._removed.update(range(len(self.rows)) if indices is None else indices)
