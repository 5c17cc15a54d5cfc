"""Identification of a table's columns by their headers."""

import re
from typing import NamedTuple

import attrs

from rofw import Table

MASSES = "kg kgs kilo kilos kilograms g gr gram grams mg t ton tons tonnes lb lbs pounds oz ounces"
LENGTHS = "km m cm mm um µm nm mi miles ft feet meters metres px pixels"
MONEY = "usd eur gbp chf jpy inr cad aud sek nok dkk dollars euro euros cents k points pts score"
DEGREES = "deg degree degrees dd dec decimal wgs n e north east x y"

_FILLER_WORDS = {"in", "of", "the", "item", "each", "unit", "units", "edge", "city", "val", "value"}
_FILLER_WORDS |= {"coord", "coords", "coordinate", "coordinates", "pos", "position", "axis"}
# A header with one of these words is a different quantity from its last word.
_QUALIFIER = re.compile(
    r"per|pro|to|by|ratio|density|limit|max(imum)?|min(imum)?|capacity|allowed|remaining|err(or)?"
    r"|delta|diff|sigma|std|sd|cum(ulative)?|running|avg|average|mean|rank|share|pct|percent"
    r"|rad(ians)?|log"
)
_PER_ITEM = re.compile(r"(\bper |/ ?)(item|unit|piece|pc)\b")
_BRACKETED = re.compile(r"[(\[].*?[)\]]")


class ColumnSpec(NamedTuple):
    """The keywords that name a column, and the units that may follow. Both are space-separated."""

    words: str
    units: str = ""

    def score_header(self, header: str) -> int:
        """Return 2 for `Weight (kg)`, 1 for `Net weight`, 0 for `weight limit` or `value/kg`."""
        keywords, units = self.words.split(), self.units.split()
        text = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", header).casefold()
        text = _PER_ITEM.sub("", text)
        numerator, slash, denominator = text.partition("/")
        is_rate = slash and not (
            len(_split_words(numerator)) == 1 and {*_split_words(denominator)} <= {*units}
        )
        if is_rate or "%" in text or any(map(_QUALIFIER.fullmatch, _split_words(text))):
            return 0
        words = _split_words(_BRACKETED.sub(" ", text))
        while words and words[-1] not in keywords and words[-1] in {*units, *_FILLER_WORDS}:
            words.pop()
        if words and words[-1] in keywords:
            return 2 if len(words) == 1 else 1
        return int(
            any(part[1:-1] in keywords for part in _BRACKETED.findall(text) if len(part) > 4)
        )


def _split_words(text: str) -> list[str]:
    return re.findall(r"[^\W\d]+", text)


def get_headers(cells: Table) -> list[str]:
    """Return the candidate headers of `cells`: the leading comment, or else the first row."""
    return list(cells.comment) or cells.get_row(0)


def apply_headers(cells: Table) -> Table:
    """Return `cells` with the result of `get_headers` as its header."""
    if cells.comment:
        return attrs.evolve(cells, names=list(cells.comment), has_header=True)
    return cells.below_header()


def find_column(cells: Table, spec: ColumnSpec) -> int | None:
    """Return the index of the non-empty column whose header matches `spec` best, or None."""
    headers = get_headers(cells)
    scores = {i: score for i, header in enumerate(headers) if (score := spec.score_header(header))}
    if len(cells) > 1:
        scores = {i: score for i, score in scores.items() if (cells.columns[i][1:] != "").any()}
    found = [i for i, score in scores.items() if score == max(scores.values())]
    if len(found) > 1:
        first, second = (headers[i] for i in found[:2])
        quantity = spec.words.split()[0]
        raise cells.error(0, f"both {first!r} and {second!r} could be the column of {quantity}")
    return next(iter(found), None)
