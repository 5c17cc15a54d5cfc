"""The MaxSAT Evaluations' WCNF formats: with a `p` line, or (since 2022) with `h` prefixes."""

import decimal
import functools
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array, Line
from rofw_combinatorial import dimacs
from rofw_combinatorial.maxsat.cnf import MAX_CLAUSES, MAX_LITERALS
from rofw_combinatorial.sections import Section, compile_line_pattern
from rofw_combinatorial.tokens import Tokens

HARD, _INVALID_WEIGHT = -1, -2
_MAX_TOTAL_WEIGHT = 2**53  # of all soft clauses, so that every sum is exact
_HEADER_FORMAT = "p wcnf VARIABLES CLAUSES [TOP]"
_HARD_PREFIX = compile_line_pattern(r"h(?=\s)")


class WeightedFormula(NamedTuple):
    """The clauses in the file's order. Literals count from 1, and are negative if negated."""

    variable_count: int
    weights: Array  # or HARD
    lengths: Array
    literals: Array


def read_weighted_formula(path: Path) -> WeightedFormula:
    body = Section.read(path, 2 * MAX_CLAUSES)
    header, variable_count, declared_count, top = None, rofw.MOST_VARIABLES, MAX_CLAUSES, None
    if body.find_first(dimacs.P_LINE):
        body = dimacs.skip_to_header(body, _HEADER_FORMAT, "a clause")
        header, body = body.get_first_line(), body.skip_first_line()
        variable_count, declared_count, top = _parse_header(header)
    # A clause needs each literal at most once. The extra 10**6 allows duplicates in small files.
    max_literals = min(MAX_LITERALS, 2 * variable_count * declared_count + 10**6)
    tokens = Tokens(
        body, max_literals + 2 * declared_count, _strip_wcnf_syntax, max_zeros=2 * declared_count
    )
    if len(tokens) - 2 * min(tokens.row_count, declared_count) > max_literals:
        raise tokens.locate_row(-1).error(
            f"the file is over the limit of {max_literals:,} literals"
        )
    if not header and not tokens.row_count:
        raise rofw.InputError(f"{path}: the file holds only comments")
    if not header and tokens.row_count > declared_count:
        raise tokens.locate_row(declared_count).error(
            f"the file is over the limit of {declared_count:,} clauses"
        )
    weights, (lengths, literals) = (
        _read_weights(tokens, top),
        _read_literals(tokens, variable_count),
    )
    if header and (tokens.row_count != declared_count or not tokens.is_complete):
        listed = tokens.format_count(tokens.row_count)
        raise header.error(
            f"the header declares {declared_count:,} clauses, but the file lists {listed}"
        )
    variable_count = variable_count if header else int(np.abs(literals).max(initial=1))
    return WeightedFormula(variable_count, weights, lengths, literals)


def _strip_wcnf_syntax(text: str) -> str:
    return _HARD_PREFIX.sub("1", dimacs.strip_comments(text))


def _parse_header(header: Line) -> tuple[int, int, Decimal | None]:
    _, kind, variable_count, clauses, *rest = header.words
    if kind.lower() != "wcnf":
        raise header.error(
            f"this line must be like {_HEADER_FORMAT!r}. A file without weights is a .cnf"
        )
    top = _parse_exact_integer(rest[0]) if rest else None
    if rest and not top:
        raise header.error(f"TOP must be a positive integer, not {rest[0]!r:.40}")
    return (
        header.whole(variable_count, "the number of variables", 1, rofw.MOST_VARIABLES),
        header.whole(clauses, "the number of clauses", 0, MAX_CLAUSES),
        top,
    )


def _parse_exact_integer(token: str) -> Decimal | None:
    """Return `token` as a non-negative integer, or None. Floats would round near 2**63."""
    try:
        value = Decimal(token)
    except decimal.InvalidOperation:
        return None
    return value if value.is_finite() and 0 <= value == value.to_integral_value() else None


def _read_weights(tokens: Tokens, top: Decimal | None) -> Array:
    """Return each clause's weight, or `HARD` if it starts with `h` or its weight is >= `top`."""

    @functools.lru_cache(2**12)
    def parse_weight(token: str) -> int:
        if (value := _parse_exact_integer(token)) is None:
            return HARD if token in ("h", "H") else _INVALID_WEIGHT
        return HARD if top and value >= top else int(value.min(_MAX_TOTAL_WEIGHT + 1))

    first_tokens = tokens.iterate_first_tokens(dimacs.strip_comments)
    weights = np.fromiter(map(parse_weight, first_tokens), np.int64, tokens.row_count)
    if len(invalid_rows := np.flatnonzero(weights == _INVALID_WEIGHT)):
        line, token = tokens.locate_token(tokens.widths[: invalid_rows[0]].sum())
        raise line.error(f"a clause starts with h or an integer weight >= 0, not {token!r:.40}")
    if len(overflow_rows := np.flatnonzero(weights.clip(0).cumsum() > _MAX_TOTAL_WEIGHT)):
        raise tokens.locate_row(overflow_rows[0]).error(
            "here the soft weights add up to more than 2^53, past which sums are rounded. "
            "Scale them down, or mark the hard clauses."
        )
    return weights


def _read_literals(tokens: Tokens, variable_count: int) -> tuple[Array, Array]:
    """Return each clause's length, and all their literals."""
    ends = tokens.widths.cumsum()
    starts = ends - tokens.widths
    tokens.values[starts] = 1  # so that the weights pass as literals
    signed = tokens.get_integers("a literal", -variable_count, variable_count)
    if tokens.row_count and tokens.widths[-1] > 1 and signed[-1]:
        signed = np.append(signed, 0)  # the end of the file ends the last clause too
        ends[-1] += 1
    if tokens.is_complete and len(unterminated_rows := np.flatnonzero(signed[ends - 1])):
        line = tokens.locate_row(unterminated_rows[0])
        raise line.error("a clause is a weight, its literals and 0, on one line")
    is_literal = np.ones(len(signed), bool)
    is_literal[starts] = is_literal[ends - 1] = False
    if len(zero_indices := np.flatnonzero(is_literal & (signed == 0))):
        line, _ = tokens.locate_token(zero_indices[0])
        raise line.error("0 ends a clause, so nothing may follow it on its line")
    return (ends - starts - 2).astype(np.int32), signed[is_literal].astype(np.int32)
