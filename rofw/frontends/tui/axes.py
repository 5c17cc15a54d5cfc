"""One axis of the plot: its range, its zoom and its ticks."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from rofw.utils.containers import Array, Item
from rofw.utils.formatting import brief


@attrs.define
class Axis:
    """A plot axis that shows the trace column `column` from `low` to `high`.

    `zoom` is the visible range in scaled units (log10 if `log`), or None to fit all data.
    """

    column: str
    log: bool = False
    zoom: tuple[float, float] | None = None
    low: float = 0.0
    high: float = 1.0

    def apply_scale(self, values: Array) -> Array:
        """Return `values` in scaled units, with NaN for those that this axis cannot show."""
        values = np.where(np.isfinite(values), values, np.nan)
        return np.log10(np.where(values > 0, values, np.nan)) if self.log else values

    def fit_range(self, scaled: Array) -> None:
        """Set `low` and `high` to `zoom`, or else to the range of `scaled`, widened if empty."""
        valid = scaled[~np.isnan(scaled)]
        low, high = self.zoom or ((valid.min(), valid.max()) if len(valid) else (0.0, 1.0))
        margin = 0.0 if high - low > 1e-12 * abs(high) + 1e-300 else max(abs(high) * 0.01, 0.5)
        self.low, self.high = float(low - margin), float(high + margin)

    def to_fraction(self, scaled: Array | float) -> Array:
        """Return the position of `scaled` as a fraction of the visible range."""
        fractions: Array = (np.asarray(scaled) - self.low) / (self.high - self.low)
        return fractions

    def zoom_by(self, factor: float, anchor: float) -> None:
        """Zoom in by `factor`, keeping fixed the point at the fraction `anchor` of the axis."""
        width = max((self.high - self.low) / factor, 1e-9 * abs(self.high))
        anchor_value = self.low + anchor * (self.high - self.low)
        self.zoom = self.low, self.high = (
            anchor_value - anchor * width,
            anchor_value + (1 - anchor) * width,
        )

    def pan_by(self, fraction: float) -> None:
        shift = fraction * (self.high - self.low)
        self.zoom = self.low, self.high = self.low + shift, self.high + shift

    def compute_ticks(self, max_count: int) -> list[tuple[float, str]]:
        """Return about `max_count` ticks at round values, as (fraction of the axis, label)."""
        if self.log and self.high - self.low >= 1.5:
            step = math.ceil((self.high - self.low) / max_count)
            exponents = np.arange(math.ceil(self.low / step) * step, self.high + 1e-9, step)
            return [
                (float(self.to_fraction(p)), _format_tick(10.0**p, 10.0**p))
                for p in exponents.clip(-300, 300)
            ]
        low, high = (10 ** min(end, 300) if self.log else end for end in (self.low, self.high))
        min_spacing = max((high - low) / max_count, 1e-300)
        unit = 10.0 ** math.floor(math.log10(min_spacing))
        spacing = next(n * unit for n in (1, 2, 5, 10) if n * unit >= min_spacing * 0.999)
        values = (
            np.arange(math.ceil(low / spacing), math.floor(high / spacing + 1e-9) + 1) * spacing
        )
        return [
            (float(self.to_fraction(self.apply_scale(v))), _format_tick(v, spacing)) for v in values
        ]


def _format_tick(value: float, spacing: float) -> str:
    if 10_000 <= abs(value) < 1e15 and spacing >= abs(value) / 100:
        return ("-" if value < 0 else "") + brief(abs(value))
    return f"{value + 0:.7g}".replace("e-0", "e-").replace("e+", "e")


def get_next_choice(choices: Sequence[Item], current: object, direction: int = 1) -> Item:
    """Return the choice `direction` steps after `current`, wrapping around."""
    index = choices.index(current) if current in choices else 0
    return choices[(index + direction) % len(choices)]
