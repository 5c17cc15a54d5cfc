"""Iterated local search with a problem's chains. One proposal is a whole kick and descent.

A site is a variable at which a chain can start. `active_sites` holds those still to be searched,
and so is the complement of the don't-look bits.
"""

import functools
from typing import Any, NamedTuple

import rofw

# The initial descent returns after this many sites, so that the time limit is checked.
_SITES_PER_INITIAL_CHUNK = 256
_RELATIVE_ROUNDING_ERROR, _MAX_RELATIVE_DRIFT = 1e-13, 1e-9
_INITIAL_MAX_KICKS = 3  # kicks per perturbation, before any stagnation
# The maximum kick count grows by `_KICK_GROWTH` per n perturbations without improvement.
_KICK_GROWTH, _MAX_KICKS = 4, 30


class ChainedSearchState(NamedTuple):
    chain_state: Any
    active_sites: rofw.SparseSet
    status: rofw.Record
    log: rofw.EvaluationLog


@functools.cache
def _make_kernels(
    load: rofw.Kernel,
    improve: rofw.Kernel,
    kick: rofw.Kernel,
    keep: rofw.Kernel,
    undo: rofw.Kernel,
    settle: rofw.Kernel,
) -> tuple[rofw.Kernel, rofw.Kernel]:
    """Return the proposal kernel and the kernel that writes out the solution, for one `Chains`."""

    @rofw.kernel
    def apply_kick_and_descent(state: ChainedSearchState, walk: rofw.Walk, rng: rofw.Rng) -> int:
        """Kick, descend, and undo both if the cost rose. Report the net change to the engine."""
        chain_state = state.chain_state
        active_sites = state.active_sites
        status = state.status
        log = state.log
        rofw.begin_compound_move(walk, log)
        x = walk.x
        remaining_evaluations = rofw.get_remaining_evaluations(walk)
        evaluation_count = 0
        change = 0.0
        if not status.is_loaded:
            load(chain_state, x)
            status.is_loaded, active_sites.count.marked = True, x.size
        is_initial_descent, visited_count = active_sites.count.marked > 0, 0
        # Increase the perturbation strength as the search stagnates.
        kicks = status.kicks or 1 + rofw.below(
            rng,
            min(_INITIAL_MAX_KICKS + _KICK_GROWTH * status.stagnation_count // x.size, _MAX_KICKS),
        )
        for _ in range(0 if is_initial_descent else min(kicks, remaining_evaluations)):
            change = change + kick(chain_state, x, rng, active_sites)
            evaluation_count = evaluation_count + 1
        max_magnitude = abs(change)
        while (
            active_sites.count.marked
            and evaluation_count < remaining_evaluations
            and not (
                is_initial_descent and visited_count > _SITES_PER_INITIAL_CHUNK and evaluation_count
            )
        ):
            site = active_sites.members[rofw.below(rng, active_sites.count.marked)]
            rofw.mark(active_sites, site, False)
            site_change, site_evaluations = improve(
                chain_state, x, site, active_sites, remaining_evaluations - evaluation_count
            )
            change = change + site_change
            evaluation_count = evaluation_count + site_evaluations
            visited_count = visited_count + 1
            max_magnitude = max(max_magnitude, abs(site_change))
            if is_initial_descent:
                keep(chain_state)
            # The descent has probably undone the kick.
            elif abs(change) <= _RELATIVE_ROUNDING_ERROR * max_magnitude:
                active_sites.count.marked = 0
        rounding_error = _RELATIVE_ROUNDING_ERROR * max_magnitude
        is_tie = abs(change) <= rounding_error <= _MAX_RELATIVE_DRIFT * abs(rofw.current_cost(walk))
        has_improved = status.sign * change < -rounding_error
        if not (is_initial_descent or has_improved or is_tie):
            undo(chain_state, x)
        keep(chain_state)
        status.stagnation_count = 0 if has_improved else status.stagnation_count + 1
        active_sites.count.marked *= is_initial_descent
        return rofw.report_applied_move(
            walk, change if is_initial_descent or has_improved else 0.0, evaluation_count
        )

    @rofw.kernel
    def write_solution(state: ChainedSearchState, x: rofw.Array) -> None:
        if state.status.is_loaded:
            settle(state.chain_state, x)

    return apply_kick_and_descent, write_solution


@rofw.kernel
def _accept_always(
    state: ChainedSearchState, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
) -> bool:
    return True


def make_search(run: rofw.Run, chains: rofw.Chains, kicks: int) -> rofw.LocalSearch:
    """Return the search request. `kicks` is the perturbation strength, or 0 to vary it."""
    if chains.with_log and len(run.evaluation_log.values):
        chains = chains.with_log(run.evaluation_log)
    propose, write = _make_kernels(
        chains.load, chains.improve, chains.kick, chains.keep, chains.undo, chains.settle
    )
    status = rofw.record(is_loaded=False, kicks=kicks, stagnation_count=0, sign=run.problem.sign)
    chain_state = chains.state(run.prepare(chains.prepare)) if chains.prepare else chains.state()
    state = ChainedSearchState(
        chain_state, rofw.make_sparse_set(run.space.n), status, run.evaluation_log
    )
    return rofw.LocalSearch(
        propose, _accept_always, state, uses_moves=False, settle=write, exact=chains.exact
    )
