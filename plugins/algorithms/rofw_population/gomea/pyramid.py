"""The population pyramid of P3: levels of increasingly good solutions, each with a linkage tree."""

import numpy as np
from numpy.typing import DTypeLike

import rofw
from rofw import Array
from rofw_population.gomea.linkage import Linkage, build_linkage_tree

_POOL_BYTES = 2**27
_MAX_SOLUTIONS = 2**14
_MAX_LINKAGE_SAMPLES = 1024  # more solutions barely improve a tree
# Learning a tree takes O(n²) time, so it is repeated only when the level has grown by this factor.
_RELEARNING_GROWTH = 1.25


class PyramidLevel:
    def __init__(self) -> None:
        self._pool_rows = np.zeros(_MAX_SOLUTIONS, np.int32)
        self._size = self._size_at_last_learning = 0
        self._linkage: Linkage | None = None

    @property
    def pool_rows(self) -> Array:
        """The indices of this level's solutions in the pool."""
        return self._pool_rows[: self._size]

    def add_row(self, row: int) -> None:
        self._pool_rows[self._size] = row
        self._size += 1

    def get_linkage(self, pool: Array, generator: np.random.Generator) -> Linkage:
        """Return the level's linkage tree, learning it again if the level has grown enough."""
        if self._linkage is None or self._size >= _RELEARNING_GROWTH * self._size_at_last_learning:
            self._linkage = build_linkage_tree(
                pool[self.pool_rows[-_MAX_LINKAGE_SAMPLES:]], generator
            )
            self._size_at_last_learning = self._size
        return self._linkage


class Pyramid:
    """Distinct solutions by level. `pool` is never reallocated, because kernels refer to it."""

    def __init__(self, domains: rofw.Domains, dtype: DTypeLike) -> None:
        self._domains, n = domains, domains.sizes.size
        rows = min(_MAX_SOLUTIONS, _POOL_BYTES // (4 * n))
        self.pool = np.empty((rows, n), dtype if domains.stores_indices else np.int64)
        self.levels: list[PyramidLevel] = []
        self._seen: set[bytes] = set()

    def __len__(self) -> int:
        return len(self._seen)

    def add_solution(self, level_index: int, x: Array) -> None:
        """Add `x` to level `level_index`, unless it is a duplicate. Clear a full pyramid first."""
        indices = self._domains.read_indices(x[np.newaxis])
        if (key := indices.tobytes()) in self._seen:
            return
        if len(self) == len(self.pool):
            self._seen.clear()
            self.levels.clear()
        if level_index >= len(self.levels):
            level_index = len(self.levels)
            self.levels.append(PyramidLevel())
        self.levels[level_index].add_row(len(self))
        self.pool[len(self)] = indices
        self._seen.add(key)
