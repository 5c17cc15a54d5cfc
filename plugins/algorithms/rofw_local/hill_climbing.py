"""Hill climbing that scans the whole neighbourhood: best improvement or first improvement."""

from typing import Literal

import rofw
from rofw_local import compass
from rofw_local.restarts import initialize_readings
from rofw_local.scanning import NeighbourhoodScan, advance_scan

# Steps on reals shrink after each failure, and reach rounding error after this many scans.
_SCANS_TO_CONVERGE = 120


@rofw.kernel
def propose_move(state: tuple[rofw.Record, rofw.Record], walk: rofw.Walk, rng: rofw.Rng) -> int:
    """Propose the scan's next move by index, or a random solution at a local optimum."""
    climb, scan = state
    return (
        rofw.RANDOM_SOLUTION
        if climb.failed_scans == climb.max_failed_scans
        else int(scan.move_count)
    )


@rofw.kernel
def choose_verdict(
    state: tuple[rofw.Record, rofw.Record],
    walk: rofw.Walk,
    rng: rofw.Rng,
    current: float,
    proposed: float,
) -> int:
    """Accept each improving move, or in steepest ascent the best one at the end of the scan."""
    climb, scan = state
    if climb.reports_cost:
        walk.readings[1] = proposed if climb.failed_scans == climb.max_failed_scans else current
    if climb.failed_scans == climb.max_failed_scans:
        climb.failed_scans = 0
        climb.restart += 1
        walk.readings[0] = climb.restart
        return rofw.ACCEPT
    verdict = rofw.REJECT
    if proposed < (climb.best_cost if climb.has_improved else current) - scan.tolerance * abs(
        current
    ):
        climb.has_improved, climb.best_cost = True, proposed
        if climb.is_steepest:
            rofw.shortlist(walk)
        else:
            verdict = rofw.ACCEPT
    if not advance_scan(scan, walk, False):
        return verdict
    if climb.has_improved and climb.is_steepest:
        verdict = rofw.ACCEPT_SHORTLISTED
    climb.failed_scans = 0 if climb.has_improved else climb.failed_scans + 1
    climb.has_improved = False
    if climb.failed_scans == climb.max_failed_scans and climb.restart == climb.restarts:
        rofw.finish(walk)
    return verdict


class HillClimbing(NeighbourhoodScan, name="hill", reproducible=True):
    """Hill climbing: scan all moves in order, and restart at a local optimum."""

    colour = "#56B4E9"

    strategy: Literal["steepest", "coordinate"] = rofw.param(
        "steepest",
        tune=["steepest", "coordinate"],
        help="steepest applies the best move of each scan, and coordinate each improving move.",
    )
    restarts: int | None = rofw.param(
        None, low=0, help="The maximum number of restarts. By default, until the budget ends."
    )

    def _needs_compass_search(self, problem: rofw.Problem) -> bool:
        """Return whether this is steepest ascent on reals without a fixed `step`.

        Real moves adapt their step size to the acceptance rate, which is near 0 in steepest ascent.
        """
        return (
            self.strategy == "steepest"
            and self.step is None
            and problem.space.box is not None
            and bool(self.resolve_moves(problem).steps)
        )

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        super().check(problem, budget)
        if self._needs_compass_search(problem) and self.move:
            raise rofw.InputError("steepest ascent on reals takes a move only with a fixed step")

    def search(self, run: rofw.Run) -> rofw.Requests:
        moves = self.resolve_moves(run.problem)
        restarts = -1 if self.restarts is None else self.restarts
        if self._needs_compass_search(run.problem):
            run.readings("restart")[0] = 0
            assert run.space.box
            yield compass.make_search(run.space.box, restarts)
            return
        climb = rofw.record(
            is_steepest=self.strategy == "steepest",
            max_failed_scans=_SCANS_TO_CONVERGE if moves.steps and self.step is None else 1,
            failed_scans=0,
            has_improved=False,
            best_cost=0.0,
            restart=0,
            restarts=restarts,
            reports_cost=run.problem.constrained,
        )
        state = climb, self.make_scan_state(run.problem, moves.count)
        yield from self.run_scans(
            run, propose_move, choose_verdict, state, *initialize_readings(run)
        )
