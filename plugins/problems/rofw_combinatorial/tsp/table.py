"""Cities as a plain table: a row of coordinates for each, or a matrix of distances."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

import rofw
from rofw import Array, Table
from rofw_combinatorial import headers, tables
from rofw_combinatorial.headers import ColumnSpec
from rofw_combinatorial.tsp import metrics
from rofw_combinatorial.tsp.matrix import read_square_table, try_read_matrix
from rofw_combinatorial.tsp.metrics import Cities
from rofw_combinatorial.tsp.pairs import read_pairs

_ADVICE = "Head the columns with x and y, or with latitude and longitude."
_AXES = [ColumnSpec(f"{axis} {axis}coord {axis}pos", headers.LENGTHS) for axis in "xyz"]
_LATITUDE = ColumnSpec("latitude latitudes lat", headers.DEGREES)
_LONGITUDE = ColumnSpec("longitude longitudes lon lng long", headers.DEGREES)


def read_cities(path: Path) -> Cities:
    cells = tables.read_cells(path)
    # A matrix may have cities called x and y, but a table of points has no such row labels.
    row_labels = {cell.casefold() for cell in cells.columns[0][: len(cells.columns)]}
    if {"x", "y"} <= row_labels and (found := try_read_matrix(cells)):
        return found
    if found := read_named_axes(cells) or read_pairs(cells):
        return found
    if tables.has_r_default_header(cells) and cells.columns[0][1:2].tolist() not in (
        ["V1"],
        ["X1"],
    ):
        return _read_below_default_header(cells)
    if not cells.columns[0][0] and cells.starts_with_column_numbers():
        return _read_below_default_header(cells)
    if found := try_read_matrix(cells):
        return found
    return (
        _read_below_default_header(cells)
        if cells.starts_with_column_numbers()
        else _read_headerless_points(cells)
    )


def read_distance_table(cells: Table) -> Cities:
    """Read a table that is known to hold distances: a matrix, or a row for each pair."""
    if found := read_pairs(cells) or try_read_matrix(cells):
        return found
    shape = f"{len(cells) - 1:,} rows of {len(cells.columns):,} cells"
    raise cells.error(0, f"{shape} are no square matrix, and pairs need the columns from and to")


def read_named_axes(cells: Table) -> Cities | None:
    """Read the columns latitude and longitude, or x, y and maybe z. Return None if absent."""
    x, y, z, north, east = (
        headers.find_column(cells, spec) for spec in (*_AXES, _LATITUDE, _LONGITUDE)
    )
    if north is not None and east is not None and north != east:
        if x is not None and y is not None and {x, y} != {north, east}:
            raise cells.error(
                0, "there are x and y, and also latitude and longitude. Keep one pair."
            )
        table = headers.apply_headers(cells)
        latitudes = tables.read_numbers(table, north, "a latitude", -90, 90)
        longitudes = tables.read_numbers(table, east, "a longitude", -180, 360)
        embedding = metrics.to_unit_sphere(np.radians(np.column_stack([latitudes, longitudes])))
        display_points = np.column_stack(
            [longitudes * np.cos(np.radians(latitudes.mean())), latitudes]
        )
        names = tables.find_row_names(table, (north, east))
        return Cities(metrics.compute_great_circle, embedding, embedding, display_points, names)
    if x is None or y is None or x == y:
        return None
    table, axes = headers.apply_headers(cells), [x, y] if z is None else [x, y, z]
    return metrics.make_euclidean_cities(read_points(table, axes))._replace(
        names=tables.find_row_names(table, axes)
    )


def read_points(table: Table, axes: Iterable[int]) -> Array:
    return np.column_stack([tables.read_numbers(table, axis, "a coordinate") for axis in axes])


def _read_below_default_header(cells: Table) -> Cities:
    """Read an array as pandas or R writes it: with numbered columns, and maybe an index."""
    table, names = cells.below_header(), None
    if not table.names[0]:
        if len(table.columns) == 3 < len(cells) and not rofw.is_number(table.columns[0][0]):
            return _read_headerless_points(table)
        table, names = tables.drop_first_column(table), tables.read_labels(table, 0, "the name")
    if len(table) == len(table.columns):
        return read_square_table(table, names)
    cities = _read_headerless_points(table)
    return cities._replace(names=names) if cities.names is None else cities


def _read_headerless_points(table: Table) -> Cities:
    """Read rows of (x, y), (name, x, y) or (x, y, z). Reject an ambiguous table."""
    first, width = table.get_row(0), len(table.columns)
    for header, column in zip(first, table.columns, strict=True):
        if len(table) > 1 and not rofw.is_number(header) and (column[1:] == "").all():
            raise table.error(0, f"there is nothing below {header!r:.40}. {_ADVICE}")
    if width not in (2, 3) or not all(map(rofw.is_number, first[-2:])):
        shape = f"{len(table):,} rows of {width:,} cells"
        raise table.error(0, f"{shape} are neither coordinates nor a square matrix. {_ADVICE}")
    if width == 2:
        return metrics.make_euclidean_cities(read_points(table, [0, 1]))
    if rofw.is_number(first[0]) and not tables.is_consecutive(table.columns[0]):
        # A name or a demand would be an integer.
        if (
            table.numbers(0) is None
            or not ((points := read_points(table, range(3))) % 1).any(0).all()
        ):
            raise table.error(0, f"the first column could be a name or a coordinate. {_ADVICE}")
        return metrics.make_euclidean_cities(points)
    points = read_points(table, [1, 2])
    max_magnitudes = np.abs(points).max(axis=0)
    if max_magnitudes.min() <= 90 and 1 < max_magnitudes.max() <= 180 and (points % 1).any():
        raise table.error(0, f"these could be degrees, or points on a plane. {_ADVICE}")
    return metrics.make_euclidean_cities(points)._replace(
        names=tables.read_labels(table, 0, "the name")
    )
