"""TSPLIB's files (Reinelt, 1991): instances and tours."""

import re
from pathlib import Path

import numpy as np

import rofw
from rofw import Array, Line
from rofw_combinatorial.sections import Section, compile_line_pattern
from rofw_combinatorial.tables import get_extension, has_table_extension
from rofw_combinatorial.tokens import MAX_MAGNITUDE, Tokens, find_first_duplicate
from rofw_combinatorial.tsp import metrics
from rofw_combinatorial.tsp.metrics import Cities

_METRICS = {
    "EUC_2D": metrics.compute_rounded_2d,
    "EUC_3D": metrics.compute_rounded_euclidean,
    "CEIL_2D": metrics.compute_ceiling_2d,
    "ATT": metrics.compute_pseudo_euclidean,
    "MAN_2D": metrics.compute_manhattan,
    "MAN_3D": metrics.compute_manhattan,
    "MAX_2D": metrics.compute_chebyshev,
    "MAX_3D": metrics.compute_chebyshev,
    "GEO": metrics.compute_geographical,
}
# A triangle by columns is the other triangle by rows.
_TRIANGLES = {
    "UPPER_ROW": (np.triu_indices, 1),
    "LOWER_COL": (np.triu_indices, 1),
    "LOWER_ROW": (np.tril_indices, -1),
    "UPPER_COL": (np.tril_indices, -1),
    "UPPER_DIAG_ROW": (np.triu_indices, 0),
    "LOWER_DIAG_COL": (np.triu_indices, 0),
    "LOWER_DIAG_ROW": (np.tril_indices, 0),
    "UPPER_DIAG_COL": (np.tril_indices, 0),
}
_SECTIONS = ("NODE_COORD", "EDGE_WEIGHT", "DISPLAY_DATA", "TOUR")
_KEYWORD = compile_line_pattern(r"\w+_SECTION|EOF\b|[a-z]\w*[ \t]*:|DIMENSION|EDGE_WEIGHT_|TYPE\b")
_SECTION = compile_line_pattern(r"\w+_SECTION[ \t]*:?")
_TSPLIB_SIGNATURE = compile_line_pattern(r"\w+_SECTION|EDGE_WEIGHT_TYPE")
_MAX_LINES = 2 * rofw.MOST_VARIABLES  # a matrix may have many lines for each city
_USED_KEYWORDS = ("TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT")


class _TsplibFile:
    """Header values and sections by their upper-case names."""

    def __init__(self, file: Section) -> None:
        self.path = file.path
        self.values: dict[str, tuple[Line, str]] = {}
        self.sections: dict[str, Section] = {}
        open_section = None
        for found in file.find_all(_KEYWORD):
            if open_section:
                self.sections[open_section] = self.sections[open_section].trim_end(found.start)
            line, open_section = found.get_first_line(), None
            key, value = re.split(r"\s*:\s*|\s+|$", line.text.upper(), maxsplit=1)
            if key == "EOF":
                break
            if key.endswith("_SECTION") and (header := found.search_head(_SECTION)):
                open_section = key.removesuffix("_SECTION")
                if open_section not in _SECTIONS or open_section in self.sections:
                    cause = "occurs twice" if open_section in self.sections else "is not supported"
                    raise line.error(f"{key} {cause}")
                self.sections[open_section] = found.trim_start(header.end())
            elif key in _USED_KEYWORDS:
                if key in self.values:
                    raise line.error(f"{key} occurs twice")
                self.values[key] = line, next(iter(value.split()), "")
                if key == "DIMENSION":  # before the search for keywords goes through a huge body
                    self.get_dimension()

    def get_dimension(self) -> int:
        line, word = self.get_value("DIMENSION")
        return line.whole(word, "DIMENSION", 1, rofw.MOST_VARIABLES)

    def get_value(self, key: str, choices: list[str] | None = None) -> tuple[Line, str]:
        if key not in self.values:
            raise rofw.InputError(f"{self.path}: there is no {key} line")
        line, word = self.values[key]
        if choices and word not in choices:
            raise line.error(str(rofw.make_unknown_name_error(key, word, choices)))
        return line, word

    def get_section(self, name: str) -> Section:
        if name not in self.sections:
            raise rofw.InputError(f"{self.path}: there is no {name}_SECTION")
        return self.sections[name]

    def read_points(self, name: str, n: int, axes: int) -> Array:
        section, step = self.get_section(name), axes + 1
        tokens = Tokens(section, n * step)
        tokens.require_width(step, f"a city is its number and {axes} coordinates")
        if tokens.row_count != n:
            follow = f"{tokens.format_count(tokens.row_count)} cities follow"
            raise section.get_first_line().error(f"DIMENSION is {n}, but {follow}")
        cities = tokens.get_integers("a city's number", 1, n, np.s_[::step]) - 1
        if (row := find_first_duplicate(cities)) is not None:
            raise tokens.locate_row(row).error(f"city {cities[row] + 1} occurs twice")
        points = np.zeros((n, axes))
        for axis in range(axes):
            points[cities, axis] = tokens.get_floats(
                "a coordinate", -MAX_MAGNITUDE, MAX_MAGNITUDE, np.s_[axis + 1 :: step]
            )
        return points

    def read_matrix(self, n: int) -> Array:
        _, layout = self.get_value("EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *_TRIANGLES])
        section = self.get_section("EDGE_WEIGHT")
        rofw.check_memory(f"{self.path}: the distances of {n:,} cities", 8 * n * n)
        triangle, offset = _TRIANGLES.get(layout, (None, 0))
        expected_count = n * (n + 1) // 2 - n * abs(offset) if triangle else n * n
        tokens = Tokens(section, expected_count)
        if len(infinite_indices := np.flatnonzero(np.isinf(tokens.values))):
            line, word = tokens.locate_token(infinite_indices[0])
            raise line.error(
                f"a distance must be a number, not {word!r:.40}. {metrics.MISSING_EDGE_ADVICE}"
            )
        cells = tokens.get_floats("a distance", -metrics.MAX_DISTANCE, metrics.MAX_DISTANCE)
        if len(cells) != expected_count:
            cause = (
                f"{layout} for {n} cities is {expected_count:,} numbers, not "
                f"{tokens.format_count(len(cells))}"
            )
            raise section.get_first_line().error(cause)
        if triangle is None:
            return np.reshape(cells, (n, n))
        matrix, (rows, columns) = np.zeros((n, n)), triangle(n, offset)
        matrix[rows, columns] = matrix[columns, rows] = cells
        return matrix


def read_cities(path: Path) -> Cities | None:
    """Read a TSPLIB instance. Return None for a plain table."""
    if has_table_extension(path):
        return None
    text = Section.read(path, _MAX_LINES)
    is_tsplib = get_extension(path) in (".tsp", ".atsp") or text.search_head(_TSPLIB_SIGNATURE)
    return _build_cities(_TsplibFile(text)) if is_tsplib else None


def _build_cities(file: _TsplibFile) -> Cities:
    if "TYPE" in file.values:
        file.get_value("TYPE", ["TSP", "ATSP"])
    n = file.get_dimension()
    line, kind = file.get_value("EDGE_WEIGHT_TYPE", ["EXPLICIT", *_METRICS])
    if kind == "EXPLICIT":
        display_section = next(
            (name for name in ("DISPLAY_DATA", "NODE_COORD") if name in file.sections), ""
        )
        matrix, (line, word) = file.read_matrix(n), file.values.get("TYPE", (line, ""))
        if word == "TSP" and len(asymmetric_pairs := np.argwhere(matrix != matrix.T)):
            a, b = asymmetric_pairs[0] + 1
            raise line.error(
                f"from city {a} to {b} the distance is asymmetric, so TYPE must be ATSP"
            )
        return Cities(
            metrics.get_matrix_distance,
            matrix,
            None,
            file.read_points(display_section, n, 2) if display_section else None,
        )
    points = file.read_points("NODE_COORD", n, 3 if kind.endswith("3D") else 2)
    if kind != "GEO":
        return Cities(_METRICS[kind], points, points, points[:, :2])
    degrees = np.trunc(points)  # the fraction is minutes; TSPLIB's own value of pi is binding
    radians = 3.141592 * (degrees + 5 * (points - degrees) / 3) / 180
    return Cities(_METRICS[kind], radians, metrics.to_unit_sphere(radians), radians[:, ::-1])


def read_tour(path: Path, n: int) -> Array:
    """Return the first tour in a TSPLIB tour file, with 0-based cities."""
    section = _TsplibFile(Section.read(path, _MAX_LINES)).get_section("TOUR")
    tokens = Tokens(section, n + 1)
    city_count = next(iter(np.flatnonzero(tokens.values == -1)), len(tokens))
    if city_count != n:
        raise section.get_first_line().error(
            f"there are {n} cities, but this tour has {city_count}"
        )
    tour = tokens.get_integers("a city's number", 1, n, np.s_[:n]) - 1
    if (duplicate := find_first_duplicate(tour)) is not None:
        raise tokens.locate_token(duplicate)[0].error(f"city {tour[duplicate] + 1} occurs twice")
    return tour


def format_tour(tour: Array) -> str:
    """Return the text of a TSPLIB tour file for the 0-based `tour`."""
    stops = "\n".join(str(city + 1) for city in np.asarray(tour).tolist())
    return f"NAME : tour\nTYPE : TOUR\nDIMENSION : {len(tour)}\nTOUR_SECTION\n{stops}\n-1\nEOF\n"
