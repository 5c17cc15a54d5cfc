"""Iterated local search: its parameters, and the choice between chains and single moves."""

import rofw
from rofw_local.base import NeighbourhoodSearch, find_discrete_moves
from rofw_local.iterated import chained, stepwise


class IteratedLocalSearch(NeighbourhoodSearch, name="ils", reproducible=True):
    """Iterated local search: perturb a local optimum, descend again, and revert if it is worse.

    It uses the problem's chains (variable-depth moves) if there are any, and otherwise single
    moves. After a perturbation (a kick), it searches only near the changed variables, if chains or
    terms say which variables interact. See Lourenço, Martin and Stützle (2003).
    """

    colour = "#1B9AAA"
    requires = ("is_finite",)

    move: str | None = rofw.param(
        None, help="The neighbourhood. By default the problem's chains, or else its first moves."
    )
    kick: int | None = rofw.param(
        None,
        low=1,
        high=10**6,
        tune=[2, 3, 5, 10],
        help="The perturbation strength: random moves per kick. By default it varies.",
    )

    def choose_move_name(self, problem: rofw.Problem) -> str | None:
        single_changes = problem.all_moves.get("one")  # these moves can be grouped by variable
        if not self.move and single_changes and not single_changes.steps:
            return "one"
        return self.move or find_discrete_moves(problem)

    def search(self, run: rofw.Run) -> rofw.Requests:
        problem, moves = run.problem, self.resolve_moves(run.problem)
        if problem.chains and not self.move:
            run.used["move"] = "chains"
            yield chained.make_search(run, problem.chains, self.kick or 0)
        elif moves.count:
            name = self.choose_move_name(problem)
            yield stepwise.make_search(run, name, moves.count, self.kick or 0)
        else:
            run.ending = "exhausted"
            yield run.first_population(1)
