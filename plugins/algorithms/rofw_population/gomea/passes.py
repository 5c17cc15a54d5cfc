"""The kernels of one pass over a solution: hill climbing, or optimal mixing with one level.

Between proposals, `walk.candidate` equals `walk.x`, so a change takes time linear in its size.
"""

import functools
from typing import NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_population.gomea.linkage import Linkage

RESTARTING, CLIMBING, MIXING = range(3)
_MAX_VALUE_TRIALS = 16  # for a variable, in one climb
_MAX_DONOR_TRIALS = 100  # for a cluster, until one differs


class PassState(NamedTuple):
    status: rofw.Record
    sizes: Array
    order: Array  # the variables that have more than one value, in the order of the climb
    pool: Array  # the solutions of every level, as value indices
    donors: Array  # rows of the pool
    variables: Array  # with `spans`, a Linkage
    spans: Array
    shape: object  # the constants of the kernels of `Domains`

    @classmethod
    def allocate_buffers(
        cls, domains: rofw.Domains, pool: Array, known_linkage: Linkage | None
    ) -> "PassState":
        status = rofw.record(
            phase=CLIMBING,
            climbs_fully=True,  # climb to a local optimum
            index=0,  # in `order` or in `spans`
            remaining_count=0,  # variables or clusters, this one included
            trial_count=0,
            original_value=0,
            donor=0,
            donor_count=0,
            has_improved=False,
        )
        n = domains.sizes.size
        order, donors = np.flatnonzero(domains.sizes > 1), np.zeros(len(pool), np.int32)
        variables, spans = known_linkage or (np.zeros(n, int), np.zeros((2 * n, 2), int))
        return cls(status, domains.sizes, order, pool, donors, variables, spans, domains.shape)


@rofw.kernel
def _advance_climb(state: PassState, walk: rofw.Walk, is_better: bool) -> None:
    """Undo the change unless `is_better`, and go to the next value or variable."""
    status = state.status
    i = state.order[status.index]
    if not is_better:
        walk.candidate[i] = walk.x[i]
    elif status.climbs_fully:
        status.remaining_count = state.order.size
    status.trial_count += 1
    if status.trial_count == min(state.sizes[i] - 1, _MAX_VALUE_TRIALS):
        status.index = status.index + 1 if status.index + 1 < state.order.size else 0
        status.trial_count = 0
        status.remaining_count -= 1
        if not status.remaining_count:
            rofw.finish(walk)


@functools.cache
def make_kernels(
    get_index: rofw.Kernel, set_index: rofw.Kernel
) -> tuple[rofw.Kernel, rofw.Kernel, rofw.Kernel]:
    """Return `find_donor`, `propose_change` and `should_accept_change` for a space's `Domains`."""

    @rofw.kernel
    def find_donor(state: PassState, x: Array, rng: rofw.Rng) -> bool:
        """Advance to the next cluster in which a donor differs from `x`. Return False if none."""
        status = state.status
        while status.remaining_count:
            donor_index = rofw.below(rng, status.donor_count)
            for _ in range(min(status.donor_count, _MAX_DONOR_TRIALS)):
                status.donor = state.donors[donor_index]
                for offset in range(state.spans[status.index, 0], state.spans[status.index, 1]):
                    i = state.variables[offset]
                    if state.pool[status.donor, i] != get_index(state.shape, x, i):
                        return True
                donor_index = donor_index + 1 if donor_index + 1 < status.donor_count else 0
            status.index += 1
            status.remaining_count -= 1
        return False

    @rofw.kernel
    def propose_change(state: PassState, walk: rofw.Walk, rng: rofw.Rng) -> int:
        """Propose a random solution, a new value of one variable, or a donor's cluster."""
        status = state.status
        if status.phase == RESTARTING:
            return rofw.RANDOM_SOLUTION
        rofw.set_rejection_threshold(walk, 0.0)
        if status.phase == MIXING:
            for offset in range(state.spans[status.index, 0], state.spans[status.index, 1]):
                i = state.variables[offset]
                set_index(state.shape, walk.candidate, i, state.pool[status.donor, i])
            return rofw.CANDIDATE
        i = state.order[status.index]
        if not status.trial_count:
            status.original_value = get_index(state.shape, walk.x, i)
        size, shift = state.sizes[i], status.trial_count + 1
        if size > _MAX_VALUE_TRIALS + 1:
            shift = 1 + rofw.below(rng, size - 1)
        value = status.original_value + shift
        set_index(state.shape, walk.candidate, i, value if value < size else value - size)
        return rofw.CANDIDATE

    @rofw.kernel
    def should_accept_change(
        state: PassState, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
    ) -> bool:
        """Accept improvements, and in mixing also ties. Otherwise restore `walk.candidate`."""
        status = state.status
        if status.phase == RESTARTING:
            status.phase = CLIMBING
            return True
        if status.phase == CLIMBING:
            _advance_climb(state, walk, proposed < current)
            return proposed < current
        if proposed > current:
            for offset in range(state.spans[status.index, 0], state.spans[status.index, 1]):
                i = state.variables[offset]
                walk.candidate[i] = walk.x[i]
        status.has_improved |= proposed < current
        status.index += 1
        status.remaining_count -= 1
        if not find_donor(state, walk.candidate, rng):
            rofw.finish(walk)
        return proposed <= current

    return find_donor, propose_change, should_accept_change
