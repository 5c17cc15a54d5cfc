"""Weighted MAX-SAT: soft clauses as the objective, and hard ones as the constraint."""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial.maxsat.wcnf import HARD, WeightedFormula


class LiteralSigns(NamedTuple):
    """A mask for each variable of each clause: bit b is set if the value b satisfies the clause."""

    starts: Array
    masks: Array


@rofw.kernel
def is_satisfied(signs: LiteralSigns, values: Array, clause: int) -> int:
    start, found = np.int64(signs.starts[clause]), 0
    for i in range(values.size):
        found |= signs.masks[start + i] >> values[i]
    return found & 1


@rofw.kernel
def is_violated(signs: LiteralSigns, values: Array, clause: int) -> int:
    return 1 - is_satisfied(signs, values, clause)


def _build_clause_groups(
    formula: WeightedFormula, is_selected: Array
) -> tuple[rofw.RaggedArray, LiteralSigns]:
    """Return the variables and signs of the selected clauses, one group each to keep their indices.

    A variable that occurs with both signs has a full mask. An empty clause gets the first variable,
    with an empty mask.
    """
    n, lengths = formula.variable_count, formula.lengths[is_selected]
    literals = formula.literals[is_selected.repeat(formula.lengths)]
    clause_offsets = np.arange(len(lengths) + 1) * n
    keys = (clause_offsets[:-1].repeat(lengths) + np.abs(literals) - 1) << 2 | (1 + (literals > 0))
    keys = np.append(keys, clause_offsets[:-1][lengths == 0] << 2)
    keys.sort()
    masks, keys = (keys & 3).astype(np.uint8), keys >> 2
    distinct = np.flatnonzero(np.diff(keys, prepend=-1))
    masks, keys = np.bitwise_or.reduceat(masks, distinct), keys[distinct]
    starts = keys.searchsorted(clause_offsets).astype(np.uint32)
    return rofw.RaggedArray(starts, (keys % n).astype(np.uint32)), LiteralSigns(starts, masks)


def build_problem(formula: WeightedFormula) -> rofw.Problem:
    is_hard = formula.weights == HARD
    weights = formula.weights[~is_hard]
    groups, signs = _build_clause_groups(formula, ~is_hard)
    soft = rofw.Terms(is_satisfied, groups, name="soft", weight=weights, data=signs)
    groups, signs = _build_clause_groups(formula, is_hard)
    hard = rofw.Terms(is_violated, groups, name="hard", data=signs)
    total = int(weights.sum())

    def draw_solution(x: Array) -> rofw.Picture:
        is_unsatisfied = np.zeros(len(is_hard), bool)
        is_unsatisfied[is_hard] = hard.each(x)["hard"]
        # A clause of weight 0 never counts.
        is_unsatisfied[~is_hard] = soft.each(x)["soft"] < weights
        caption = (
            f"{is_unsatisfied[is_hard].sum():,} of {len(hard):,} hard clauses are false, "
            f"and {is_unsatisfied[~is_hard].sum():,} of {len(soft):,} soft ones"
        )
        return rofw.Grid(np.where(is_unsatisfied, -1, 1) if len(is_unsatisfied) else x, caption)

    def format_literals(x: Array) -> list[str]:
        return [str(number if true else -number) for number, true in enumerate(x, start=1)]

    return rofw.Problem(
        soft,
        rofw.Bits(formula.variable_count),
        "max",
        constraint=hard if len(hard) else None,
        bound=int(weights[formula.lengths[~is_hard] > 0].sum()),
        metrics=lambda x: {"cost": total - int(soft(x))},
        declared_metrics=[rofw.Metric("cost", "min", "headline")],
        objective_label="satisfied weight",
        picture=draw_solution,
        names=format_literals,
    )
