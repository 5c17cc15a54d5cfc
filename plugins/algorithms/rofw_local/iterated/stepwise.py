"""Iterated local search with single moves, each of which the engine evaluates.

A site is a variable with its moves. If variable interactions are unknown, there is one site,
whose moves are tried cyclically until a full cycle brings no improvement.
"""

from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array

_DESCENDING, _KICKING, _ROLLING_BACK = range(3)
_MAX_KICK_STRENGTH = 12
_RELATIVE_TOLERANCE = 1e-14


class StepwiseSearchState(NamedTuple):
    """Site s has the moves from index `move_starts[s]`, and is in the groups `site_groups[s]`.

    `active_sites` are those still to be searched: the complement of the don't-look bits.
    """

    move_starts: Array
    groups: rofw.RaggedArray
    site_groups: rofw.RaggedArray
    active_sites: rofw.SparseSet
    status: rofw.Record


@rofw.kernel
def _sample_neighbouring_site(state: StepwiseSearchState, site: int, rng: rofw.Rng) -> int:
    """Return a random site of a group that contains `site`, or any site if there is none."""
    start = np.int64(state.site_groups.starts[site])
    end = np.int64(state.site_groups.starts[site + 1])
    if start == end:
        return rofw.below(rng, state.move_starts.size - 1)
    group = state.site_groups.entries[start + rofw.below(rng, int(end - start))]
    start, end = np.int64(state.groups.starts[group]), np.int64(state.groups.starts[group + 1])
    return int(state.groups.entries[start + rofw.below(rng, int(end - start))])


@rofw.kernel
def _mark_neighbouring_sites(state: StepwiseSearchState, site: int) -> None:
    """Activate `site`, and every site that has a group in common with it."""
    groups, site_groups = state.groups, state.site_groups
    rofw.mark(state.active_sites, site, True)
    for group in site_groups.entries[site_groups.starts[site] : site_groups.starts[site + 1]]:
        for other in groups.entries[groups.starts[group] : groups.starts[group + 1]]:
            rofw.mark(state.active_sites, other, True)


@rofw.kernel
def _count_site_moves(state: StepwiseSearchState, site: int) -> int:
    return int(state.move_starts[site + 1] - state.move_starts[site])


@rofw.kernel
def propose_move(state: StepwiseSearchState, walk: rofw.Walk, rng: rofw.Rng) -> int:
    """Propose the phase's next action: a rollback, a random kick move or a descent move."""
    status = state.status
    if status.phase == _ROLLING_BACK:
        status.phase = _KICKING
        return rofw.ROLLBACK
    move_count = _count_site_moves(state, status.site)
    if status.phase == _KICKING:
        return (
            int(state.move_starts[status.site] + rofw.below(rng, move_count))
            if move_count
            else rofw.RANDOM_MOVE
        )
    rofw.set_rejection_threshold(walk, 0.0)
    status.move_offset = status.move_offset + 1 if status.move_offset + 1 < move_count else 0
    return int(state.move_starts[status.site] + status.move_offset)


@rofw.kernel
def _select_next_site(state: StepwiseSearchState, rng: rofw.Rng) -> bool:
    """Select a random active site that has moves. Return False if none remains."""
    active_sites, status = state.active_sites, state.status
    while active_sites.count.marked:
        status.site = active_sites.members[rofw.below(rng, active_sites.count.marked)]
        rofw.mark(active_sites, status.site, False)
        status.remaining_moves = _count_site_moves(state, status.site)
        if status.remaining_moves:
            status.move_offset = rofw.below(rng, status.remaining_moves)
            return True
    return False


@rofw.kernel
def should_accept_move(
    state: StepwiseSearchState, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
) -> bool:
    """Accept kick moves and improvements. At a local optimum, checkpoint it or plan a rollback."""
    status, has_multiple_sites = state.status, state.move_starts.size > 2
    is_accepted = status.phase == _KICKING or proposed < current - _RELATIVE_TOLERANCE * abs(
        current
    )
    site = walk.move.i if has_multiple_sites else 0
    if is_accepted:
        _mark_neighbouring_sites(state, site)
    status.remaining_moves -= 1
    if status.phase == _KICKING and status.remaining_moves:
        status.site = _sample_neighbouring_site(state, site, rng)
    elif status.phase == _KICKING or not status.remaining_moves or is_accepted:
        status.phase = _DESCENDING
        if not _select_next_site(state, rng):
            is_kept = current <= rofw.checkpoint_cost(walk)
            status.stagnation_count = (
                0 if current < rofw.checkpoint_cost(walk) else status.stagnation_count + 1
            )
            # After long stagnation, accept a worse local optimum.
            if is_kept or status.stagnation_count > status.stagnation_limit:
                rofw.checkpoint(walk)
                if status.stagnation_count > status.stagnation_limit:
                    status.stagnation_count = 0
            status.phase = _KICKING if is_kept else _ROLLING_BACK
            status.remaining_moves = status.kick or 2 + rofw.below(
                rng, 1 + rofw.below(rng, status.max_kick)
            )
            status.site = rofw.below(rng, state.move_starts.size - 1)
            return False
    rofw.continue_iteration(walk)
    return is_accepted


def make_search(run: rofw.Run, move: str | None, move_count: int, kick: int) -> rofw.LocalSearch:
    """Return the search request. `kick` is the perturbation strength, or 0 to vary it."""
    space, groups = run.space, run.problem.groups
    domains = space.domains if move == "one" and not run.problem.constrained else None
    if groups and domains and domains.stores_indices and move_count == (domains.sizes - 1).sum():
        move_starts = np.append(0, np.cumsum(domains.sizes - 1))
    else:
        move_starts = np.array([0, move_count])
        groups = rofw.RaggedArray(np.zeros(1, np.uint32), np.zeros(0, np.uint32))
    site_count = len(move_starts) - 1
    entry_groups = np.repeat(np.arange(len(groups.starts) - 1), np.diff(groups.starts))
    active_sites, site = rofw.make_sparse_set(site_count), int(np.diff(move_starts).argmax())
    active_sites.count["marked"] = site_count
    status = rofw.record(
        phase=_DESCENDING,
        site=site,
        move_offset=-1,
        remaining_moves=int(np.diff(move_starts).max()),
        kick=kick,
        max_kick=max(1, min(space.n // 3, _MAX_KICK_STRENGTH)),
        stagnation_count=0,
        stagnation_limit=5 * space.n,
    )
    state = StepwiseSearchState(
        move_starts,
        groups,
        rofw.group_by_key(groups.entries, entry_groups, site_count),
        active_sites,
        status,
    )
    return rofw.LocalSearch(propose_move, should_accept_move, state, move, rolls_back=True)
