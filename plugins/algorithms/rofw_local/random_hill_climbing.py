"""Randomized hill climbing with restarts."""

import rofw
from rofw_local.base import NeighbourhoodSearch
from rofw_local.restarts import initialize_readings

# After this many trials per neighbour, an improving one is missed with probability e⁻²⁰.
_TRIALS_PER_NEIGHBOUR = 20


@rofw.kernel
def propose_move(climb: rofw.Record, walk: rofw.Walk, rng: rofw.Rng) -> int:
    """Propose a random move, or a random solution if a restart is due.

    With a `climb_count`, restarts divide the budget evenly. With 0, they follow stagnation.
    """
    if climb.climb_count:
        climb.is_restarting = (
            rofw.progress(walk) * climb.climb_count >= climb.restart + 1 < climb.climb_count
        )
    else:
        # Improvements become rare on plateaus, so also allow as many steps without one as it took
        # to find the last.
        climb.is_restarting = climb.step_count - climb.last_improvement_step >= max(
            climb.stagnation_limit, climb.last_improvement_step
        )
    if not climb.is_restarting:
        rofw.set_rejection_threshold(walk, 0.0)
    return rofw.RANDOM_SOLUTION if climb.is_restarting else rofw.RANDOM_MOVE


@rofw.kernel
def should_accept_move(
    climb: rofw.Record, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
) -> bool:
    """Accept a restart, an improvement or (with `ties`) an equal cost, and update the counters."""
    if climb.reports_cost:
        walk.readings[1] = proposed if climb.is_restarting else min(current, proposed)
    if climb.is_restarting:
        climb.restart += 1
        climb.step_count = climb.last_improvement_step = 0
        walk.readings[0] = climb.restart
        return True
    climb.step_count += 1
    if proposed < current:
        climb.last_improvement_step = climb.step_count
    return bool(proposed < current or (climb.ties and proposed == current))


class RandomizedHillClimbing(NeighbourhoodSearch, name="rhc", reproducible=True):
    """Randomized hill climbing: propose a random move, and accept it unless it is worse."""

    colour = "#0072B2"

    restarts: int | None = rofw.param(
        None,
        low=0,
        tune=[0, 1, 3, 10, 30, 100],
        help="The number of restarts, evenly spaced in the budget. By default, on stagnation.",
    )
    ties: bool = rofw.param(True, tune=[True, False], help="Accept moves to an equal value.")

    def search(self, run: rofw.Run) -> rofw.Requests:
        climb = rofw.record(
            climb_count=0 if self.restarts is None else self.restarts + 1,
            stagnation_limit=_TRIALS_PER_NEIGHBOUR * max(1, self.resolve_moves(run.problem).count),
            ties=self.ties,
            reports_cost=run.problem.constrained,
            is_restarting=False,
            restart=0,
            step_count=0,
            last_improvement_step=0,
        )
        yield self.make_local_search(
            run, propose_move, should_accept_move, climb, *initialize_readings(run)
        )
