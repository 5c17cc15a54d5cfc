"""The base class of algorithms that search a neighbourhood."""

import rofw


class NeighbourhoodSearch(rofw.Algorithm):
    """An algorithm with the parameters `move` and `step`, which select its neighbourhood."""

    move: str | None = rofw.param(
        None,
        help="The neighbourhood. By default the problem's own, or else its space's first, "
        "but groups on terms, and mixed on other constrained bits and integers.",
    )
    step: float | None = rofw.param(
        None, above=0, help="The step size on real variables. By default it adapts."
    )

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        self.resolve_moves(problem)

    def resolve_moves(self, problem: rofw.Problem) -> rofw.Moves:
        return problem.find_moves(self.choose_move_name(problem), self.step)[1]

    def choose_move_name(self, problem: rofw.Problem) -> str | None:
        """Return the neighbourhood's name, or None for the problem's default.

        Changing one variable seldom preserves feasibility, so constrained problems get `mixed`,
        which includes swaps.
        """
        if self.move or problem.moves or problem.deltas:
            return self.move
        if "groups" in problem.all_moves and next(iter(problem.all_moves)) != "sweep":
            return "groups"
        return "mixed" if problem.constrained and "mixed" in problem.all_moves else None

    def make_local_search(
        self,
        run: rofw.Run,
        propose: rofw.Kernel,
        decide: rofw.Kernel,
        state: object,
        *readings: str,
    ) -> rofw.LocalSearch:
        return rofw.LocalSearch(
            propose, decide, state, self.choose_move_name(run.problem), self.step, readings
        )


def find_discrete_moves(problem: rofw.Problem) -> str | None:
    """Return the name of the first neighbourhood that has no step sizes, or None."""
    return next((name for name, moves in problem.all_moves.items() if not moves.steps), None)
