"""The reader for DIMACS CNF files, with or without SATLIB's trailer."""

import functools
import re
from pathlib import Path

import numpy as np

import rofw
from rofw_combinatorial import dimacs
from rofw_combinatorial.maxsat.formula import Formula
from rofw_combinatorial.sections import Section, compile_line_pattern
from rofw_combinatorial.tokens import Tokens

MAX_CLAUSES = 20_000_000
MAX_LITERALS = 100_000_000
_HEADER_FORMAT = "p cnf VARIABLES CLAUSES"
_COMMENT = compile_line_pattern("c.*")
_SATLIB_TRAILER = re.compile(r"%\s*+0(?:\s|[c#%].*)*+\Z", re.IGNORECASE)


def read_formula(path: Path) -> Formula:
    file = dimacs.skip_to_header(Section.read(path, 2 * MAX_CLAUSES), _HEADER_FORMAT, "a clause")
    header, body = file.get_first_line(), file.skip_first_line()
    if header.words[1].lower() != "cnf":
        raise header.error(f"this line must be like {_HEADER_FORMAT!r}")
    variable_count = header.whole(
        header.words[2], "the number of variables", 1, rofw.MOST_VARIABLES
    )
    declared_count = header.whole(header.words[3], "the number of clauses", 0, MAX_CLAUSES)
    if trailer := body.find_first(_SATLIB_TRAILER):
        body = body.trim_end(trailer.start)
    # A clause needs each literal at most once. The extra 10**6 allows duplicates in small files.
    max_tokens = declared_count + min(MAX_LITERALS, 2 * variable_count * declared_count + 10**6)
    tokens = Tokens(body, max_tokens, functools.partial(_COMMENT.sub, ""), max_zeros=declared_count)
    if len(tokens) > max_tokens:
        raise header.error(
            f"for these sizes, the limit is {max_tokens - declared_count:,} literals"
        )
    signed = tokens.get_integers("a literal", -variable_count, variable_count)
    if len(signed) and signed[-1] and tokens.is_complete:
        signed = np.append(signed, 0)  # the end of the file ends the last clause too
    if (found := int((signed == 0).sum())) != declared_count:
        listed = tokens.format_count(found)
        raise header.error(
            f"the header declares {declared_count:,} clauses, but the file lists {listed}"
        )
    del file, body, trailer, tokens  # the text is as large as the formula
    return Formula.from_dimacs(variable_count, signed)
