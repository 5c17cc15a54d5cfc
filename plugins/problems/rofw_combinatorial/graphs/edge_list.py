"""A graph as a plain table: one edge in each row, and maybe its weight."""

import itertools
import re
import unicodedata
from collections import defaultdict

import attrs
import numpy as np

import rofw
from rofw import Array, Table
from rofw_combinatorial import tables
from rofw_combinatorial.graphs.adjacency_lists import reject_adjacency_lists
from rofw_combinatorial.graphs.counts import read_counted_edges
from rofw_combinatorial.graphs.duplicates import build_deduplicated_graph
from rofw_combinatorial.graphs.edge_columns import find_columns
from rofw_combinatorial.graphs.graph import Graph

_INTEGER_AS_FLOAT = re.compile(r"\d+[.,]0|\d([.,]\d+)?[eE]\+\d\d")
# As in {'weight': 3} and {'weight': np.float64(2.5)}.
_WEIGHT_ATTRIBUTE = re.compile(r"""[{,]\s*['"]weight['"]\s*:\s*(?:np\.\w+\()?([^,)}]*)""")


def read_edge_list(cells: Table, weighted: bool) -> tuple[Graph, Array]:
    """Return the graph that `cells` describes, and its vertex names."""
    if counted := read_counted_edges(cells):
        columns, names, pairs = counted
    else:
        columns = find_columns(cells, weighted)
        names, pairs = read_vertex_pairs(columns.table, columns.ends)
    if not weighted:
        return Graph.from_pairs(len(names), pairs), names
    weights = None if columns.weight is None else read_weights(columns.table, columns.weight)
    locate_row = attrs.evolve(columns.table, columns=[]).locate_row
    del cells, counted, columns  # their text is larger than the graph
    return build_deduplicated_graph(len(names), pairs, weights, locate_row), names


def read_vertex_pairs(table: Table, ends: tuple[int, int]) -> tuple[Array, Array]:
    """Return the vertex names, and each row's two indices into them.

    Integer names are sorted by value. Other names are in order of appearance.
    """
    first, second = (tables.read_labels(table, column, "a vertex") for column in ends)
    repeats_header = (first == table.names[ends[0]]) & (second == table.names[ends[1]])
    if table.has_header and not table.names[ends[0]].isdecimal() and repeats_header.any():
        raise table.error(int(repeats_header.argmax()), "the header is repeated")
    reject_adjacency_lists(table, ends)
    indices: dict[str, int] = defaultdict(itertools.count().__next__)
    listed = itertools.chain.from_iterable(zip(first, second, strict=True))
    pairs = np.fromiter(map(indices.__getitem__, listed), np.int64).reshape(-1, 2)
    if len(indices) > rofw.MOST_VARIABLES:
        raise rofw.InputError(f"{table.path} is over the limit of {rofw.MOST_VARIABLES:,} vertices")
    spellings, indices = indices, defaultdict(itertools.count().__next__)
    pairs = np.fromiter((indices[_canonicalize_name(name)] for name in spellings), np.int64)[pairs]
    names = list(indices)
    keys = [tables.normalize_name(name) for name in names]
    _reject_probable_typos(table, names, keys, pairs)
    if all(isinstance(key, float) and key.is_integer() for key in keys):
        order = np.argsort(keys)
    elif all(map(str.isdecimal, names)):
        order = np.array(sorted(range(len(names)), key=lambda i: (len(names[i]), names[i])))
    else:
        return np.array(names, "T"), pairs
    return np.array(names, "T")[order], order.argsort()[pairs]


def _canonicalize_name(name: str) -> str:
    """Undo differences that exporters introduce: 3.0 for 3, or a decomposed é."""
    if _INTEGER_AS_FLOAT.fullmatch(name) and (value := float(name.replace(",", "."))).is_integer():
        return f"{value:.0f}"
    return unicodedata.normalize("NFC", name)


def read_weights(table: Table, column: int) -> Array:
    """Parse `column` as numbers, or as networkx attribute dicts with a default weight of 1."""
    cells = table.columns[column]
    if (np.strings.startswith(cells, "{") & np.strings.endswith(cells, "}")).all():
        found = map(_WEIGHT_ATTRIBUTE.search, cells)
        weights = np.array([match[1].strip() if match else "1" for match in found], "T")
        # Python's repr uses a decimal point, which the separator "," implies.
        table, column = attrs.evolve(table, columns=[weights], separator=","), 0
    return tables.read_numbers(table, column, "a weight")


def _reject_probable_typos(
    table: Table, names: list[str], keys: list[str | float], pairs: Array
) -> None:
    """Reject near-duplicate names, and a single text name among numbers: each adds a vertex."""

    def find_rows(vertex: int) -> Array:
        return np.flatnonzero((pairs == vertex).any(axis=1))

    seen: dict[str | float, str] = {}
    for vertex, (name, key) in enumerate(zip(names, keys, strict=True)):
        if (similar_name := seen.setdefault(key, name)) != name:
            cause = f"{name!r} and {similar_name!r} could be one vertex or two. Rename one."
            raise table.error(find_rows(vertex)[0], cause)
    texts = (vertex for vertex, key in enumerate(keys) if isinstance(key, str))
    non_numeric = list(itertools.islice((v for v in texts if not rofw.is_number(names[v])), 2))
    if len(non_numeric) == 1 < len(names) - 1 and len(find_rows(non_numeric[0])) == 1:
        cause = f"every vertex is a number except {names[non_numeric[0]]!r}"
        raise table.error(find_rows(non_numeric[0])[0], cause)
