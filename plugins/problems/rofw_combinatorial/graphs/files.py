"""Graph format detection, and the readers for DIMACS and Gset files."""

import itertools
from pathlib import Path

import numpy as np

from rofw import Array
from rofw_combinatorial import dimacs, tables
from rofw_combinatorial.graphs import matrix_market
from rofw_combinatorial.graphs.duplicates import build_deduplicated_graph
from rofw_combinatorial.graphs.edge_list import read_edge_list
from rofw_combinatorial.graphs.graph import MAX_EDGES, Graph
from rofw_combinatorial.graphs.numbered import parse_sizes, read_edge_rows
from rofw_combinatorial.sections import Section, compile_line_pattern
from rofw_combinatorial.tokens import MAX_MAGNITUDE, Tokens

_DIMACS_HEADER = compile_line_pattern(r"p[ \t]+[a-z]+[ \t]+\S+[ \t]+\S")
_NON_EDGE_LINE = compile_line_pattern(r"c.*|n\s.*")  # comments, and the weights of vertices
_INVALID_LINE = compile_line_pattern(r"[^\sc#%en]|[en]\S")
_EDGE_PREFIX = compile_line_pattern("e(?=[ \t])")


def read_graph(path: Path, weighted: bool) -> tuple[Graph, Array | None]:
    """Return the graph and its vertex names, which are None if it is numbered from 1."""
    graph = None if tables.has_table_extension(path) else _read_standard_format(path, weighted)
    if graph is None:
        return read_edge_list(tables.read_cells(path, MAX_EDGES), weighted)
    return graph, None


def _read_standard_format(path: Path, weighted: bool) -> Graph | None:
    """Read a MatrixMarket, DIMACS or Gset file. Return None for a plain table."""
    file = Section.read(path, MAX_EDGES)
    if banner := file.search_head(matrix_market.BANNER):
        return matrix_market.read_graph(file.trim_start(banner.start()), banner[1], weighted)
    if tables.get_extension(path) == ".col" or file.search_head(_DIMACS_HEADER):
        return _read_dimacs(file, weighted)
    first, *second = itertools.islice(file.skip_comments().find_all(), 2)
    header = first.get_first_line()
    counts = [word.lstrip("-") for word in header.words]
    if len(counts) != 2 or not all(map(str.isdecimal, counts)) or counts[0] == "0":
        if tables.get_extension(path) == ".mtx":
            raise header.error("there is no line like '%%MatrixMarket matrix coordinate' above")
        return None
    if not second or len(second[0].get_first_line().words) != 2:
        vertex_count, declared_count = parse_sizes(header, *header.words)
        _, pairs, weights = read_edge_rows(
            header, first.skip_first_line(), vertex_count, declared_count
        )
        return Graph.from_pairs(vertex_count, pairs, weights)
    return None


def _read_dimacs(file: Section, weighted: bool) -> Graph:
    file = dimacs.skip_to_header(file, "p edge VERTICES EDGES", "an edge")
    header, body = file.get_first_line(), file.skip_first_line()
    vertex_count, declared_count = parse_sizes(header, *header.words[2:])
    tokens = Tokens(body, 6 * declared_count, _strip_dimacs_syntax)
    if invalid := body.find_first(_INVALID_LINE):
        line = invalid.get_first_line()
        raise line.error(f"below the p line, a line starts with c or e, not {line.words[0]!r:.40}")
    width = 3 if tokens.row_count and tokens.widths[0] == 3 else 2
    tokens.require_width(width, "an edge is 'e' and two vertices, with a weight on all or none")
    ends = [
        tokens.get_integers("a vertex", 1, vertex_count, np.s_[end::width]) - 1 for end in (0, 1)
    ]
    if weighted and width == 3:
        weights = tokens.get_floats("a weight", -MAX_MAGNITUDE, MAX_MAGNITUDE, np.s_[2::3])
        graph = build_deduplicated_graph(
            vertex_count, np.column_stack(ends), weights, tokens.locate_row
        )
    else:
        graph = Graph.from_pairs(vertex_count, np.column_stack(ends))
    # Files list an edge once or in both directions, and count it either way.
    counts = (tokens.row_count, len(graph.edges), 2 * len(graph.edges))
    if declared_count not in counts or not tokens.is_complete:
        listed = tokens.format_count(tokens.row_count)
        raise header.error(
            f"the header declares {declared_count:,} edges, but the file lists {listed}"
        )
    return graph


def _strip_dimacs_syntax(text: str) -> str:
    return _EDGE_PREFIX.sub("", _NON_EDGE_LINE.sub("", text))
