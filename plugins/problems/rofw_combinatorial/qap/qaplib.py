"""QAPLIB's files (Burkard, Karisch and Rendl, 1997): the size, and then two matrices."""

from pathlib import Path

from rofw import Array
from rofw_combinatorial.sections import Section
from rofw_combinatorial.tokens import MAX_MAGNITUDE, Tokens

MAX_FACILITIES = 5000


def read_matrices(path: Path) -> tuple[Array, Array]:
    file = Section.read(path, 2 * MAX_FACILITIES**2).skip_comments()
    header = file.get_first_line()
    n = header.whole(header.words[0], "the size", 1, MAX_FACILITIES)
    tokens = Tokens(file, 2 * n * n + 3)
    # Some copies put the optimum and a bound beside the size.
    skipped = len(header.words) if len(header.words) <= 3 and tokens.row_count > 1 else 1
    if (found := len(tokens) - skipped) != 2 * n * n:
        expected = f"two matrices of size {n} are {2 * n * n:,} numbers"
        raise header.error(f"{expected}, not {tokens.format_count(found)}")
    cells = tokens.get_integers(
        "a matrix entry", -MAX_MAGNITUDE, MAX_MAGNITUDE, slice(skipped, None)
    )
    flows, distances = cells.reshape(2, n, n).astype(float)
    return flows, distances
