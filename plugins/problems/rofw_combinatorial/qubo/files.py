"""QUBO format detection, and the readers for qbsolv, Biq Mac and OR-Library files."""

import itertools
import math
import re
from pathlib import Path

import numpy as np

import rofw
from rofw_combinatorial import dimacs, tables
from rofw_combinatorial.graphs import matrix_market
from rofw_combinatorial.graphs.graph import MAX_EDGES
from rofw_combinatorial.graphs.numbered import parse_sizes, read_edge_rows
from rofw_combinatorial.qubo.entries import QuboEntries, from_matrix, from_rows
from rofw_combinatorial.qubo.table import read_coo, read_table
from rofw_combinatorial.sections import Section, compile_line_pattern
from rofw_combinatorial.tokens import MAX_MAGNITUDE, Tokens

_QBSOLV_HEADER_FORMAT = "p qubo TOPOLOGY VARIABLES DIAGONALS COUPLERS"
_QBSOLV_HEADER = compile_line_pattern(r"p[ \t]+qubo\b")
_SPIN_VARTYPE = compile_line_pattern(r"#[ \t]*vartype[ \t]*[=:][ \t]*spin")  # as dimod writes
_BINARY_VARTYPE = compile_line_pattern(r"#[ \t]*vartype[ \t]*[=:][ \t]*binary")
_COO_ENTRY = re.compile(r"\d+\s+\d+\s+[-+−]?\d+\.\d+")  # dimod writes "%d %d %f"
_COUNTS = compile_line_pattern(r"\d+[ \t]+\d+[^\S\n]*([#%].*)?$")
_LOOSE_COUNTS = re.compile(r"\A(?:[^\d\n].*\n|\n)*+(\d+[ \t,;|]+\d+)[ \t\r,;|]*\n")


def read_entries(path: Path, sense: str | None, instance: int | None) -> QuboEntries:
    """Read a QUBO in any supported format. `instance` selects a problem of an OR-Library file."""
    file = (
        None if tables.get_extension(path) in rofw.SPREADSHEETS else Section.read(path, MAX_EDGES)
    )
    if file and _is_or_library(file):
        return _read_or_library(file.skip_comments(), sense, instance)
    if instance is not None:
        raise rofw.InputError(f"{path}: instance has no meaning, as this is no OR-Library file")
    if file and (entries := _read_standard_format(file, path)):
        return entries
    counts = file and file.search_head(_LOOSE_COUNTS)
    line = file.trim_start(counts.start(1)).get_first_line() if file and counts else None
    del file, counts  # the text is read again
    try:
        return read_table(tables.read_cells(path, MAX_EDGES))
    except rofw.InputError as error:
        if not line:
            raise
        advice = f"If line {line.number} gives Biq Mac's sizes, put it first, and use spaces."
        raise rofw.InputError(f"{str(error).rstrip('.')}. {advice}") from None


def _read_standard_format(file: Section, path: Path) -> QuboEntries | None:
    """Read a MatrixMarket, qbsolv, dimod or Biq Mac file. Return None for a plain table."""
    if banner := file.search_head(matrix_market.BANNER):
        matrix = matrix_market.read_matrix(file.trim_start(banner.start()), banner[1], "Q")
        weights = np.ones(len(matrix.pairs)) if matrix.weights is None else matrix.weights
        return from_rows(matrix.size, matrix.pairs, weights, matrix.locate_row, matrix.symmetric)
    if spins := file.search_head(_SPIN_VARTYPE):
        raise (
            file.trim_start(spins.start()).get_first_line().error("a QUBO is over bits, not spins")
        )
    first, *second = itertools.islice(file.skip_comments().find_all(), 2)
    header, is_qubo = first.get_first_line(), tables.get_extension(path) == ".qubo"
    if file.search_head(_QBSOLV_HEADER) or (is_qubo and header.words[0].lower() in ("c", "p")):
        return _read_qbsolv(file)
    if file.search_head(_BINARY_VARTYPE) or (is_qubo and _COO_ENTRY.fullmatch(header.text)):
        return read_coo(tables.read_cells(path, MAX_EDGES))
    if tables.get_extension(path) == ".mtx":
        raise header.error("there is no line like '%%MatrixMarket matrix coordinate' above")
    if not all(map(str.isdecimal, header.words)) or header.words[0] == "0":
        return None
    if len(header.words) == 1 and second:
        return _read_dense(first)._replace(is_sense_ambiguous=True)
    if len(header.words) == 2 and not (second and len(second[0].get_first_line().words) == 2):
        return _read_sparse(first)._replace(is_sense_ambiguous=True)
    return None


def _read_qbsolv(file: Section) -> QuboEntries:
    """Read the qbsolv format, in which variables are 0-based and each coupler counts once."""
    file = dimacs.skip_to_header(file, _QBSOLV_HEADER_FORMAT, "an entry")
    header = file.get_first_line()
    _, kind, _, size, *counts = header.words
    if kind.lower() != "qubo":
        raise header.error(f"this line must be like {_QBSOLV_HEADER_FORMAT!r}")
    n = header.whole(size, "the number of variables", 1, rofw.MOST_VARIABLES)
    diagonals = header.whole(counts[0], "the number of diagonal entries", 0, n)
    total = diagonals + header.whole(counts[1], "the number of couplers", 0, MAX_EDGES)
    rows, pairs, weights = read_edge_rows(
        header, file.skip_first_line(), n, total, first_vertex=0, clean=dimacs.strip_comments
    )
    assert weights is not None
    if (found := (pairs[:, 0] == pairs[:, 1]).sum()) != diagonals:
        cause = f"the header declares {diagonals:,} diagonal entries, but the file lists {found:,}"
        raise header.error(cause)
    return from_rows(n, np.sort(pairs), weights, rows.locate_row)._replace(
        names=np.arange(n).astype("T")
    )


def _read_sparse(file: Section) -> QuboEntries:
    """Read the variable and entry counts, and then one triangle of a symmetric matrix."""
    header = file.get_first_line()
    n, declared_count = parse_sizes(header, *header.words)
    rows, pairs, weights = read_edge_rows(header, file.skip_first_line(), n, declared_count)
    assert weights is not None
    return from_rows(n, pairs, weights, rows.locate_row, symmetric=True)


def _read_dense(file: Section) -> QuboEntries:
    """Read the size, and then the full matrix."""
    header = file.get_first_line()
    n = header.whole(header.text, "the size", 1, math.isqrt(MAX_EDGES))
    tokens = Tokens(file.skip_first_line(), n * n)
    if len(tokens) != n * n or not tokens.is_complete:
        found = tokens.format_count(len(tokens))
        raise header.error(f"a matrix of size {n:,} is {n * n:,} numbers, not {found}")
    return from_matrix(tokens.get_floats("an entry", -MAX_MAGNITUDE, MAX_MAGNITUDE).reshape(n, n))


def _is_or_library(file: Section) -> bool:
    """Return whether `file` starts with a problem count, the first's sizes, and an entry."""
    lines = [found.get_first_line() for found in itertools.islice(file.find_all(), 3)]
    return [len(line.words) for line in lines] == [1, 2, 3] and lines[0].text.isdecimal()


def _read_or_library(file: Section, sense: str | None, instance: int | None) -> QuboEntries:
    header = file.get_first_line()
    declared_count = header.whole(header.text, "the number of problems", 1, 10_000)
    starts = list(itertools.islice(file.find_all(_COUNTS), declared_count + 1))
    if len(starts) != declared_count:
        found = "more" if len(starts) > declared_count else len(starts)
        raise header.error(
            f"the header declares {declared_count:,} problems, but the file has {found}"
        )
    if sense != "max":
        raise header.error("OR-Library's problems are to be maximized. Give sense=max.")
    if (instance is None and declared_count > 1) or (instance or 0) > declared_count:
        raise header.error(
            f"give instance, from 1 to {declared_count:,}, to pick one of its problems"
        )
    chosen, *later = starts[(instance or 1) - 1 :]
    return _read_sparse(chosen.trim_end(later[0].start) if later else chosen)
