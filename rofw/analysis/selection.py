"""Selection of algorithms, problems and figures by the words of their names."""

import fnmatch
import re
from collections.abc import Collection, Sequence

import attrs

from rofw.analysis.study_result import StudyResult
from rofw.utils.errors import InputError, make_unknown_name_error
from rofw.utils.params import validate_argument

Patterns = str | Sequence[str]


def _split_words(text: str) -> list[str]:
    return re.findall(r"[^\s:,]+", text.casefold())


def match_name(pattern: str, name: str) -> bool:
    """Whether each word of `pattern` is a word of `name`. `*` in a word is a wildcard."""
    words = _split_words(name)
    return all(
        any(name_word == word or fnmatch.fnmatchcase(name_word, word) for name_word in words)
        for word in _split_words(pattern)
    )


def find_labels(kind: str, pattern: str, labels: Collection[str]) -> list[str]:
    """Return the label that equals `pattern`, or else all `labels` that contain its words."""
    if pattern in labels:
        return [pattern]
    words = _split_words(pattern)
    matches = [label for label in labels if words and match_name(pattern, label)]
    if not matches:
        raise make_unknown_name_error(kind, pattern, labels)
    return [label for label in matches if _split_words(label) == words] or matches


def find_baseline(pattern: str, labels: Collection[str]) -> str:
    """Return the only one of the algorithm `labels` that `pattern` selects."""
    pattern = validate_argument("baseline", pattern, str)
    first, *others = matches = find_labels("baseline", pattern, labels)
    if others:
        raise InputError(f"baseline {pattern!r} is ambiguous: it matches {', '.join(matches)}")
    return first


def select_runs(study: StudyResult, algorithms: Patterns, problems: Patterns) -> StudyResult:
    """Return `study` with only the runs whose labels match. An empty sequence selects all."""
    results = study.results
    for kind, given in (("problem", problems), ("algorithm", algorithms)):
        given = [given] if isinstance(given, str) else given
        if patterns := validate_argument(f"{kind}s", given, list[str] | None):
            labels = [getattr(result, f"{kind}_label") for result in results]
            choices = dict.fromkeys(labels)
            selected = {label for p in patterns for label in find_labels(kind, p, choices)}
            results = [r for r, label in zip(results, labels, strict=True) if label in selected]
    return attrs.evolve(study, results=results, planned=study.planned - len(study) + len(results))
