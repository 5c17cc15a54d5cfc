"""Short unique labels for a study's problems and algorithms."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rofw.study.planning.notation import format_value
from rofw.study.planning.schema import StudyEntry
from rofw.utils.files.text import uncompressed_name
from rofw.utils.json_values import to_json_value

_MAX_FULL_LABEL_LENGTH = 36
_MAX_VALUE_LENGTH = 24


class LabelParts(NamedTuple):
    """The base name and the parameters from which a label is built."""

    base: str
    fixed: Mapping[str, object]  # shown if the label is short, or to distinguish two labels
    varied: Mapping[str, object]
    budget: Mapping[str, object] = {}
    base_values: Mapping[str, object] = {}  # for keys that only other configurations vary

    @classmethod
    def from_entry(cls, entry: StudyEntry, varied: Mapping[str, object]) -> "LabelParts":
        if entry.label is not None:
            return cls(entry.label, {}, varied)
        fixed = {k: v for k, v in entry.params.items() if k != "optimum" and k not in varied}
        base = getattr(entry.name, "name", entry.name)
        if isinstance(file := fixed.get("file"), str | Path):
            base = uncompressed_name(file).stem
            del fixed["file"]
        elif ".py" in str(base):
            base = Path(base).name
        fixed = {**getattr(entry.name, "changed", {}), **fixed}
        # All configurations of an entry share its label, so that label omits the keys of `vary`.
        base_values = {key: fixed.pop(key) for key in entry.sweep.vary if key in fixed}
        return cls(str(base), fixed, varied, base_values=base_values)


def _format_label(base: str, params: Mapping[str, object]) -> str:
    """Return `base` followed by `key=value` for each parameter, with paths and values shortened."""
    words = [base]
    for key, value in params.items():
        value_text = format_value(to_json_value(value)).removesuffix(".0")
        if "/" in value_text or "\\" in value_text:
            value_text = Path(value_text.strip('"')).name
        if len(value_text) > _MAX_VALUE_LENGTH:
            value_text = value_text[:_MAX_VALUE_LENGTH] + "…"
        words.append(f"{key}={value_text}")
    return " ".join(words)


def _find_differing_keys(tables: Sequence[Mapping[str, object]]) -> set[str]:
    keys = {key for table in tables for key in table}
    return {key for key in keys if len({repr(table.get(key)) for table in tables}) > 1}


def disambiguate_label(label: str, tables: Sequence[Mapping[str, object]]) -> list[str]:
    """Return a unique label per table: `label`, the parameters that differ, and `#n` if needed."""
    differing_keys, seen, labels = _find_differing_keys(tables), Counter[str](), []
    for table in tables:
        text = _format_label(
            label, {k: v for k, v in table.items() if k in differing_keys and v is not None}
        )
        seen[text] += 1
        labels.append(f"{text} #{seen[text]}" if seen[text] > 1 else text)
    return labels


def make_unique_labels(items: Sequence[LabelParts]) -> list[tuple[str, str]]:
    """Return `(entry label, unique configuration label)` for each of `items`."""
    bases = {item.base for item in items}
    differing_keys = {
        base: _find_differing_keys([i.fixed for i in items if i.base == base]) for base in bases
    }
    labels = []
    for item in items:
        entry = _format_label(item.base, item.fixed)
        if len(entry) > _MAX_FULL_LABEL_LENGTH:
            entry = _format_label(
                item.base, {k: v for k, v in item.fixed.items() if k in differing_keys[item.base]}
            )
        labels.append((entry, _format_label(entry, {**item.base_values, **item.varied})))
    counts, seen = Counter(label for _, label in labels), Counter[str]()
    distinct = []
    for item, (entry, label) in zip(items, labels, strict=True):
        if counts[label] > 1 and len({repr(i.budget) for i in items if i.base == item.base}) > 1:
            entry, label = _format_label(entry, item.budget), _format_label(label, item.budget)
        seen[label] += 1
        suffix = f" #{seen[label]}" if seen[label] > 1 else ""
        distinct.append((entry + suffix, label + suffix))
    return distinct
