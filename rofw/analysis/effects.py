"""The effect of each named variable on the objective, estimated from evaluation histories."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rofw.analysis.importance import compute_importances
from rofw.engine.results.history import History
from rofw.utils.containers import Array
from rofw.utils.literals import format_literal

_MAX_ROWS, _MIN_ROWS_PER_HISTORY = 3000, 400


class VariableEffect(NamedTuple):
    """A variable's values and the objective values, in the evaluations where it is active.

    For a categorical variable, `variable_values` are indices into `labels`. `importance` is the
    variable's fraction of the explained variance, from 0 to 1.
    """

    name: str
    kind: str
    variable_values: Array
    objective_values: Array
    labels: list[str]
    importance: float


def _sample_rows(history: History, max_count: int) -> list[tuple[Mapping[str, object], float]]:
    """Decode at most `max_count` feasible, finite rows: the first, and then evenly spaced ones.

    A search's first evaluations are its most widely spread.
    """
    indices = np.flatnonzero(np.isfinite(history.values) & (history.violations <= 0))
    if len(indices) > max_count:
        head_count = max_count // 4
        spaced = np.linspace(head_count, len(indices) - 1, max_count - head_count).astype(int)
        indices = np.concatenate([indices[:head_count], indices[spaced]])
    return [(history.solutions[i], float(history.values[i])) for i in indices.tolist()]


def estimate_effects(histories: Sequence[History]) -> list[VariableEffect]:
    """Return the effect of each variable in `histories`, in decreasing order of importance.

    Only feasible, finite evaluations are used, and at most about `_MAX_ROWS` of them.
    """
    row_count = sum(min(len(history), _MIN_ROWS_PER_HISTORY) for history in histories)
    histories = histories[:: math.ceil(row_count / _MAX_ROWS) or 1]
    max_count = max(_MAX_ROWS // max(len(histories), 1), _MIN_ROWS_PER_HISTORY)
    rows = [row for history in histories for row in _sample_rows(history, max_count)]
    if not rows:
        return []
    values, effects = np.array([value for _, value in rows]), []
    variables = histories[0].variables
    points = np.full((len(rows), len(variables)), np.nan)
    for column, (name, kind) in zip(points.T, variables.items(), strict=True):
        is_active = np.array([name in solution for solution, _ in rows])
        raw_values = [solution[name] for solution, _ in rows if name in solution]
        labels, variable_values = [], np.array(raw_values if kind != "choice" else [], float)
        if kind == "choice":
            texts = [format_literal(value) for value in raw_values]
            labels = sorted(set(texts))
            variable_values = np.array([labels.index(text) for text in texts], float)
        column[is_active] = np.log(variable_values) if kind == "log" else variable_values
        effects.append(VariableEffect(name, kind, variable_values, values[is_active], labels, 0.0))
    importances = compute_importances(points, [bool(effect.labels) for effect in effects], values)
    return sorted(
        (e._replace(importance=s) for e, s in zip(effects, importances, strict=True)),
        key=lambda e: -e.importance,
    )
