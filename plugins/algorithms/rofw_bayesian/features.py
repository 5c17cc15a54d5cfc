"""The mapping of solutions to the unit cube, in which the surrogate and the proposals work."""

import numpy as np

import rofw
from rofw import Array

_UNBOUNDED_HALF_WIDTH = 3.0  # in units of the spread, around the centre


class UnitCube:
    """Converts between the space's vectors and the unit cube. `is_choice` marks categoricals."""

    def __init__(self, space: rofw.Reals) -> None:
        self._space, self._named = space, space if isinstance(space, rofw.Named) else None
        half_width = _UNBOUNDED_HALF_WIDTH * space.spread
        is_unbounded = ~np.isfinite(space.high - space.low)
        self._low = np.where(
            is_unbounded, np.maximum(space.low, space.shape.centre - half_width), space.low
        )
        self._high = np.where(
            is_unbounded, np.minimum(space.high, space.shape.centre + half_width), space.high
        )
        self._width = np.where(self._high > self._low, self._high - self._low, 1.0)
        variables = list(space.variables.values()) if space.variables else [None] * space.n
        self.is_choice = np.array([isinstance(variable, rofw.Choice) for variable in variables])
        self._is_log = np.array([getattr(variable, "log", False) for variable in variables])

    def to_vectors(self, points: Array) -> Array:
        return np.asarray((self._low + points * self._width).clip(self._low, self._high))

    def to_points(self, vectors: Array) -> Array:
        return np.asarray((vectors - self._low) / self._width)

    def to_features(self, vectors: Array) -> Array:
        """Return the model's inputs: the decoded values of `vectors`, scaled to the unit cube.

        Vectors that decode to the same solution get equal features. An inactive variable is NaN.
        """
        if not self._named:
            return self.to_points(vectors)
        numbers = self._named.numbers(vectors)
        return self.to_points(np.log(numbers, out=numbers, where=self._is_log))
