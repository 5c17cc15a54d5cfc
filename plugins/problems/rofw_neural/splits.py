"""Stratified splitting of rows into training, validation and test sets."""

import math

import attrs
import numpy as np

import rofw
from rofw import Array


@attrs.frozen
class StratifiedSplit:
    """Split parameters. All sets are slices of one permutation, so training sets are nested."""

    test: float
    validation: float
    folds: int | None
    fold: int
    train_size: float | None
    seed: int

    def split_rows(self, groups: Array) -> tuple[dict[str, Array], Array]:
        """Return the row indices of each non-empty set by name, and all non-test row indices.

        `groups` holds the class index of each row.
        """
        non_test, test = _split_off_tail(
            _make_stratified_permutation(groups, self.seed), self.test, "test"
        )
        train, validation = _split_off_tail(non_test, self.validation, "validation")
        if self.folds:
            if self.folds > len(non_test):
                raise rofw.InputError(f"{len(non_test):,} rows cannot make {self.folds:,} folds")
            sorted_by_group = non_test[np.argsort(groups[non_test], kind="stable")]
            validation = sorted_by_group[self.fold :: self.folds]
            train = non_test[~np.isin(non_test, validation)]
        if self.train_size is not None:
            size = self.train_size
            if size > len(train):
                raise rofw.InputError(
                    f"train_size is {size:,}, but there are {len(train):,} training rows"
                )
            train = train[: _to_row_count(size, len(train)) if size <= 1 else int(size)]
        parts = {"train": train, "validation": validation, "test": test}
        return {name: rows for name, rows in parts.items() if len(rows)}, non_test


def _make_stratified_permutation(groups: Array, seed: int) -> Array:
    """Return a random permutation that starts with one row per group, and spaces groups evenly.

    Unlike scikit-learn's splitters, it gives nested subsets and accepts a group of one row.
    """
    shuffled = np.random.default_rng(seed).permutation(len(groups))
    rows = shuffled[np.argsort(groups[shuffled], kind="stable")]
    sizes = np.bincount(groups)
    ranks = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    positions = np.where(ranks == 0, 0, (ranks + 0.5) / np.repeat(sizes, sizes))
    return rows[np.argsort(positions, kind="stable")]


def _to_row_count(fraction: float, count: int) -> int:
    return math.ceil(fraction * count * (1 - 1e-12))  # 0.07 × 100 is a little over 7


def _split_off_tail(rows: Array, fraction: float, parameter_name: str) -> tuple[Array, Array]:
    """Return `rows` without their last `fraction`, and that fraction."""
    kept_count = len(rows) - _to_row_count(fraction, len(rows))
    if not kept_count:
        raise rofw.InputError(
            f"{parameter_name}={fraction:g} leaves none of {len(rows):,} rows to train on"
        )
    return rows[:kept_count], rows[kept_count:]
