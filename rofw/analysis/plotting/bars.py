"""Bar charts whose labels stay legible when there are many."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rofw.analysis.plotting.legend import CHARACTER_WIDTH
from rofw.analysis.plotting.style import COLOURS, escape_label, get_small_font_size
from rofw.utils.containers import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MIN_FONT_SIZE = 5.5  # in points
_LINE_HEIGHT = 1.1  # in units of the font's size
_MIN_SLANTED_SPACING = 3  # in units of the font's size
_MAX_LABEL_LENGTH = 26


def _shorten_label(label: str) -> str:
    """Elide the middle of a long `label`, since related names often differ only at one end."""
    half = _MAX_LABEL_LENGTH // 2
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[: half - 1]}…{label[-half:]}"


def draw_labelled_bars(ax: "Axes", heights: Array, labels: Sequence[object]) -> None:
    """Draw a bar for each of `labels`, which are rotated and scaled down as far as needed.

    If they still do not fit, only the bars of the largest magnitude are drawn.
    """
    width = 72 * ax.bbox.width / ax.figure.dpi
    max_count = max(1, int(width / (_LINE_HEIGHT * _MIN_FONT_SIZE)))
    indices = np.sort(np.argsort(-np.abs(heights), kind="stable")[:max_count])
    texts = [_shorten_label(str(labels[index])) for index in indices]
    spacing = width / len(texts)
    font_size = min(get_small_font_size(), spacing / _LINE_HEIGHT)
    is_rotated = max(map(len, texts)) * CHARACTER_WIDTH * font_size > spacing
    ax.bar(range(len(texts)), np.asarray(heights)[indices], color=COLOURS[0])
    ax.set_xticks(range(len(texts)), map(escape_label, texts), size=font_size)
    if is_rotated and spacing < _MIN_SLANTED_SPACING * font_size:
        ax.tick_params("x", labelrotation=90)
    elif is_rotated:
        for text in ax.get_xticklabels():
            text.set(rotation=30, ha="right", rotation_mode="anchor")
    ax.set_xlim(-0.7, len(texts) - 0.3)
    if len(texts) < len(heights):
        ax.set_xlabel(f"the {len(texts)} largest of {len(heights):,}")
