"""The choice of each algorithm's colour. The colours of the built-in algorithms are reserved."""

import zlib
from collections.abc import Iterable, Mapping

import numpy as np

from rofw.host import get_host
from rofw.utils.containers import Array, group_by

# For plugins and variants. They are far from each other, and none matches a built-in's colour.
SPARE_COLOURS = (
    *("#559900", "#662222", "#DD1188", "#114422", "#6688FF", "#FF9977", "#AABB88"),
    *("#333366", "#BBAACC", "#FF88FF", "#112299", "#007788", "#00CC77", "#AA9922"),
)
# Colour differences are CIE76 ΔE: Euclidean distances in CIELAB.
_MIN_DIFFERENCE_FROM_RESERVED = 10
_MIN_DIFFERENCE_IN_FIGURE = 20
_RGB_TO_RELATIVE_XYZ = np.array(
    [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0178, 0.1095, 0.8727]]
)


def _convert_to_lab(colours: Iterable[str]) -> Array:
    """Return a row of CIELAB coordinates for each of `colours`, given as "#RRGGBB"."""
    rgb = np.reshape([list(bytes.fromhex(colour[1:])) for colour in colours], (-1, 3)) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = linear @ _RGB_TO_RELATIVE_XYZ.T
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def compute_min_difference(colour: str, others: Iterable[str]) -> float:
    """Return the colour difference between `colour` and the most similar of `others`."""
    offsets = _convert_to_lab(others) - _convert_to_lab([colour])
    return float(np.linalg.norm(offsets, axis=1).min(initial=np.inf))


def choose_spare_colour(used: Iterable[str]) -> str:
    """Return the least used spare colour, and among those the most different from `used`."""
    used = list(used)
    return min(SPARE_COLOURS, key=lambda c: (used.count(c), -compute_min_difference(c, set(used))))


def get_reserved_colours() -> dict[str, str]:
    """Return the colour of each built-in algorithm, by name."""
    return {
        name: algorithm.colour
        for plugin in get_host().plugins
        if plugin.is_built_in
        for name, algorithm in plugin.items_by_kind.get("algorithm", {}).items()
        if algorithm.colour
    }


def _choose_plugin_colour(name: str, reserved: Iterable[str]) -> str:
    """Return the colour that algorithm `name` declares, or a spare one if that is unavailable."""
    if declared := getattr(get_host().catalog["algorithm"].get(name), "colour", None):
        from matplotlib.colors import is_color_like, to_hex

        if is_color_like(declared):
            colour = to_hex(declared).upper()
            if compute_min_difference(colour, reserved) >= _MIN_DIFFERENCE_FROM_RESERVED:
                return colour
    return SPARE_COLOURS[zlib.crc32(name.encode(errors="replace")) % len(SPARE_COLOURS)]


def choose_colours(algorithms: Mapping[str, str], assigned: Mapping[str, str]) -> dict[str, str]:
    """Return a colour for each label in `algorithms`, which maps labels to algorithm names.

    An algorithm's colour goes to its only label, or else to the label that equals its name. Other
    labels are variants, and get spare colours. Labels in `assigned` keep their colour. The result
    does not depend on the order of `algorithms`.
    """
    reserved, colours = get_reserved_colours(), dict(assigned)
    labels_by_name = group_by(algorithms, algorithms.__getitem__)
    for name in sorted(labels_by_name, key=lambda name: (name not in reserved, name)):
        labels = labels_by_name[name]
        label = labels[0] if len(labels) == 1 else name
        if label not in labels or label in colours:
            continue
        colour = reserved.get(name) or _choose_plugin_colour(name, reserved.values())
        min_difference = 1 if name in reserved else _MIN_DIFFERENCE_IN_FIGURE
        if compute_min_difference(colour, colours.values()) >= min_difference:
            colours[label] = colour
    for label in sorted(algorithms.keys() - colours.keys()):
        colours[label] = choose_spare_colour(colours.values())
    return {label: colours[label] for label in algorithms}
