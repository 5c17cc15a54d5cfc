"""The MAX-SAT problem family."""

from pathlib import Path
from typing import ClassVar

import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial import tables
from rofw_combinatorial.focused_moves import make_focused_moves
from rofw_combinatorial.maxsat import flips, weighted
from rofw_combinatorial.maxsat.cnf import MAX_CLAUSES, read_formula
from rofw_combinatorial.maxsat.formula import Formula, generate_random_formula
from rofw_combinatorial.maxsat.wcnf import read_weighted_formula
from rofw_combinatorial.sources import select_source


class MaxSat(rofw.ProblemFamily, name="maxsat", reproducible=True):
    """Set the variables of a Boolean formula so that as many clauses as possible are true."""

    objective_label = "satisfied clauses"
    extensions = (".cnf", ".wcnf")

    sources: ClassVar = {"file": (), "n": ("ratio", "instance")}

    file: Path | None = rofw.param(None, file=True, help="A DIMACS CNF file, or a .wcnf one.")
    n: int | None = rofw.param(
        None, low=1, high=rofw.MOST_VARIABLES, help="Generate random 3-SAT on this many variables."
    )
    ratio: float = rofw.param(
        4.26,
        low=0,
        high=MAX_CLAUSES,
        help="Generated clauses per variable. At 4.26, about half of the formulas are satisfiable.",
    )
    instance: int = rofw.param(0, ordered=False, low=0, help="The seed of the generated formula.")

    def _load_formula(self) -> Formula:
        if self.file:
            return read_formula(self.file)
        assert self.n
        if (clauses := round(self.n * self.ratio)) > MAX_CLAUSES:
            raise rofw.InputError(f"{clauses:,} clauses are over the limit of {MAX_CLAUSES:,}")
        return generate_random_formula(self.n, clauses, self.instance)

    def build(self) -> rofw.Problem:
        select_source(self)
        if self.file and tables.get_extension(self.file) == ".wcnf":
            return weighted.build_problem(read_weighted_formula(self.file))
        formula = self._load_formula()
        space, lengths = rofw.Bits(formula.variable_count), np.diff(formula.starts)

        def draw_solution(x: Array) -> rofw.Picture:
            true_counts = np.append(0, np.cumsum(x[formula.literals >> 1] == formula.literals & 1))
            is_unsatisfied = np.diff(true_counts[formula.starts]) == 0
            caption = (
                f"{is_unsatisfied.sum():,} of {len(lengths) + formula.tautologies:,} clauses are "
                "false"
            )
            return rofw.Grid(np.where(is_unsatisfied, -1, 1) if len(is_unsatisfied) else x, caption)

        def format_literals(x: Array) -> list[str]:
            return [str(number if true else -number) for number, true in enumerate(x, start=1)]

        def make_state() -> flips.ClauseState:
            return flips.ClauseState.from_formula(formula)

        delta = rofw.Delta(
            flips.compute_delta,
            reset=flips.reset_state,
            commit=flips.commit_move,
            state=make_state,
            exact=True,
            break_counts=rofw.BreakCounts(flips.sample_unsatisfied_clause, flips.get_break_count),
        )
        focused_delta = rofw.Delta(
            flips.compute_focused_delta,
            reset=flips.reset_focused_state,
            commit=flips.commit_focused_move,
            exact=True,
        )
        moves = make_focused_moves(
            space, lambda: (make_state(), np.zeros(space.n, np.int32)), focused_delta
        )
        return rofw.Problem(
            flips.count_satisfied,
            space,
            "max",
            bound=int(np.count_nonzero(lengths)) + formula.tautologies,
            data=formula,
            deltas={"set": delta},
            moves={"focused": moves},
            picture=draw_solution,
            names=format_literals if self.file else None,
        )
