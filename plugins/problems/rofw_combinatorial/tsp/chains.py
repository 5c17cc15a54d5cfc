"""Chains of 3-opt moves after Lin and Kernighan (1973) and Helsgaun (2000), and a local kick.

A chain removes the edge t1-t2, and searches for an improving 2-opt or 3-opt move. If there is
none, it applies the 3-opt move with the largest open gain (the gain before the tour is closed),
and continues from that move's last city.
"""

import functools
from typing import Any, NamedTuple, Protocol

import numpy as np

import rofw
from rofw import Array
from rofw_combinatorial.tsp.candidates import CandidateLists
from rofw_combinatorial.tsp.two_level_tour import (
    INDEX,
    Index,
    TwoLevelTour,
    flatten_tour,
    locate_city,
    make_two_level_tour,
    reserve_blocks,
    reset_blocks,
    reverse_segment,
)

MIN_CITIES = 8
_MAX_DEPTH = 50  # moves in a chain
_MAX_KICK_SEGMENT = 250  # cities in a segment that a kick moves
_UNDO_LOG_SIZE = 2**14  # reversals that can be undone
_RELATIVE_TOLERANCE = 1e-13
# How a move decomposes into reversals. It removes the edges t1-t2, t3-t4 and t5-t6.
_NONE, _ONE_REVERSAL, _TWO_REVERSALS, _SHIFT, _REVERSE_BOTH = range(5)


class BestMove(Protocol):
    """The record of the best move found in one step of a chain, with its cities t3 to t6."""

    shape: int
    improves: bool
    open_gain: float
    t3: Index
    t4: Index
    t5: Index
    t6: Index


class ChainState(NamedTuple):
    """The state of Lin-Kernighan search.

    `reversals` is the undo log, with the four cities of each reversal. `counters` has the numbers
    of planned and applied reversals. `stamps` has, for each city, the last chain that moved it.
    """

    data: object
    candidate_lists: CandidateLists
    tour: TwoLevelTour
    reversals: Array
    stamps: Array
    best_move: BestMove
    counters: rofw.Record
    evaluation_log: Any  # an EvaluationLog, or 0


def make_state(
    data: object, candidate_lists: CandidateLists, evaluation_log: rofw.EvaluationLog | int
) -> ChainState:
    n, zero = len(candidate_lists.cities), np.uint32(0)
    best_move = rofw.record(
        shape=_NONE, improves=False, open_gain=0.0, t3=zero, t4=zero, t5=zero, t6=zero
    )
    counters = rofw.record(planned=0, applied=0, stamp=0, evaluations=0)
    reversals = np.zeros((_UNDO_LOG_SIZE, 4), np.uint32)
    return ChainState(
        data,
        candidate_lists,
        make_two_level_tour(n),
        reversals,
        np.zeros(n, np.int64),
        best_move,
        counters,
        evaluation_log,
    )


@rofw.kernel
def _plan_reversal(state: ChainState, a: Index, b: Index, c: Index, d: Index) -> None:
    """Append to the undo log the reversal that replaces the edges a-b and c-d by a-c and b-d."""
    if b != c and a != d:  # or else it would change nothing
        row = state.reversals[np.uint64(state.counters.planned)]
        row[0], row[1], row[2], row[3] = a, b, c, d
        state.counters.planned += 1


@rofw.kernel
def _plan_best_move(state: ChainState, t1: Index, t2: Index) -> None:
    """Plan the reversals that make up `state.best_move`."""
    best_move = state.best_move
    t3, t4, t5, t6 = best_move.t3, best_move.t4, best_move.t5, best_move.t6
    if best_move.shape == _SHIFT:
        _plan_reversal(state, t1, t2, t3, t4)
        _plan_reversal(state, t1, t3, t6, t5)
        _plan_reversal(state, t3, t5, t2, t4)
    elif best_move.shape == _REVERSE_BOTH:
        _plan_reversal(state, t1, t2, t6, t5)
        _plan_reversal(state, t2, t5, t3, t4)
    else:
        _plan_reversal(state, t1, t2, t4, t3)
        if best_move.shape == _TWO_REVERSALS:
            _plan_reversal(state, t1, t4, t6, t5)


@rofw.kernel
def _activate_endpoints(
    state: ChainState, active_cities: rofw.SparseSet, first_reversal: int
) -> None:
    """Add the endpoints of the reversals from `first_reversal` on to `active_cities`."""
    for entry in range(first_reversal, state.counters.applied):
        for end in range(4):
            rofw.mark(active_cities, state.reversals[entry, end], True)


@rofw.kernel
def accept_changes(state: ChainState) -> None:
    """Clear the undo log, which makes the applied reversals permanent."""
    state.counters.planned = state.counters.applied = 0


@rofw.kernel
def write_solution(state: ChainState, x: Array) -> None:
    flatten_tour(state.tour, x)


@rofw.kernel
def _skip_logging(state: ChainState, cities: tuple[Index, ...]) -> None:
    pass


@functools.cache
def _make_tour_logger(compute_length: rofw.Kernel) -> rofw.Kernel:
    @rofw.kernel
    def log_tour(state: ChainState, cities: tuple[Index, ...]) -> None:
        """Log the tour that a move through `cities`, t1 and on, would give."""
        links, row = state.tour.links[:, :2].copy(), rofw.get_log_row(state.evaluation_log)
        for i, city in enumerate(cities):
            dropped, added = cities[i ^ 1], cities[(i + 1) % len(cities) if i % 2 else i - 1]
            links[city, int(links[city, 1] == dropped)] = added
        previous, row[0] = links[0, 0], 0
        for i in range(1, row.size):
            row[i] = links[row[i - 1], int(links[row[i - 1], 0] == previous)]
            previous = row[i - 1]
        rofw.commit_log_row(state.evaluation_log, compute_length(state.data, row))

    return log_tour


@functools.cache
def _make_search_kernel(get_distance: rofw.Kernel, log_tour: rofw.Kernel) -> rofw.Kernel:
    @rofw.kernel
    def find_best_move(
        state: ChainState, t1: Index, t2: Index, open_gain: float, max_evaluations: int
    ) -> None:
        """Set `state.best_move` to the first improving move, or else the best one to extend.

        `open_gain` is the chain's gain so far, with the edge t1-t2 removed. Lengths here include
        the node penalties, which cancel in a closed tour.
        """
        tour, best_move, counters = state.tour, state.best_move, state.counters
        candidates = state.candidate_lists.cities
        costs = state.candidate_lists.costs
        node_penalties = state.candidate_lists.node_penalties
        n, min_gain, one = len(candidates), _RELATIVE_TOLERANCE * abs(open_gain), np.uint64(1)
        origin, forward_link = locate_city(tour, t2)
        flip = np.uint64(tour.links[t2, forward_link] == t1)  # so that t2 comes first, and t1 last
        sign = 1 - 2 * int(np.int64(flip))
        best_move.shape, best_move.improves, best_move.open_gain = _NONE, False, 0.0
        for i in range(candidates.shape[1]):
            t3, gain1 = candidates[t2, i], open_gain - costs[t2, i]
            if gain1 <= min_gain:
                break
            if (t3 == tour.links[t2, 0]) | (t3 == tour.links[t2, 1]):
                continue
            offset3, forward_link3 = locate_city(tour, t3)
            offset3 = sign * (offset3 - origin)
            offset3 += n * (offset3 < 0)
            for splits in range(2):  # removing the edge after t3 would create a subtour
                link = forward_link3 ^ flip ^ np.uint64(1 - splits)
                t4 = tour.links[t3, link]
                open_gain2 = (
                    gain1 + tour.lengths[t3, link] + node_penalties[t3] + node_penalties[t4]
                )
                if not splits and counters.evaluations < max_evaluations:
                    counters.evaluations += 1
                    log_tour(state, (np.uint32(t1), np.uint32(t2), t3, t4))
                    if (
                        open_gain2
                        - get_distance(state.data, t4, t1)
                        - node_penalties[t4]
                        - node_penalties[t1]
                        > min_gain
                    ):
                        best_move.shape = _ONE_REVERSAL
                        best_move.improves = True
                        best_move.t3 = t3
                        best_move.t4 = t4
                        return
                for j in range(candidates.shape[1]):
                    t5, gain2 = candidates[t4, j], open_gain2 - costs[t4, j]
                    if gain2 <= min_gain:
                        break
                    if (t5 == tour.links[t4, 0]) | (t5 == tour.links[t4, 1]) | (t5 == t1):
                        continue
                    offset5, forward_link5 = locate_city(tour, t5)
                    offset5 = sign * (offset5 - origin)
                    offset5 += n * (offset5 < 0)
                    is_inside = offset5 < offset3
                    # The number of edges at t5 (before it, after it, or both) that can be removed.
                    option_count = is_inside * (1 + (t5 != t2)) if splits else 1
                    for option in range(min(option_count, max_evaluations - counters.evaluations)):
                        link = forward_link5 ^ flip ^ np.uint64(option) ^ np.uint64(is_inside) ^ one
                        t6 = tour.links[t5, link]
                        open_gain3 = (
                            gain2 + tour.lengths[t5, link] + node_penalties[t5] + node_penalties[t6]
                        )
                        counters.evaluations += 1
                        log_tour(state, (np.uint32(t1), np.uint32(t2), t3, t4, t5, t6))
                        improves = (
                            open_gain3
                            - get_distance(state.data, t6, t1)
                            - node_penalties[t6]
                            - node_penalties[t1]
                            > min_gain
                        )
                        is_new = (state.stamps[t5] != counters.stamp) | (
                            state.stamps[t6] != counters.stamp
                        )
                        if improves | (
                            (open_gain3 > max(best_move.open_gain, costs[t6, 0])) & is_new
                        ):
                            best_move.shape = _SHIFT + option if splits else _TWO_REVERSALS
                            best_move.t3, best_move.t4, best_move.t5, best_move.t6 = t3, t4, t5, t6
                            best_move.improves, best_move.open_gain = improves, open_gain3
                            if improves:
                                return

    return find_best_move


@functools.cache
def make_kernels(
    get_distance: rofw.Kernel, compute_length: rofw.Kernel | None
) -> dict[str, rofw.Kernel]:
    """Return the kernels of a `rofw.Chains`. Given `compute_length`, they log each tour."""
    log_tour = _make_tour_logger(compute_length) if compute_length else _skip_logging
    find_best_move = _make_search_kernel(get_distance, log_tour)

    @rofw.kernel
    def load_tour(state: ChainState, x: Array) -> None:
        tour = state.tour
        for i in range(x.size):
            before, city = x[i - 1], x[i]
            tour.links[before, 0], tour.links[city, 1], tour.links[city, INDEX] = city, before, i
            tour.lengths[before, 0] = tour.lengths[city, 1] = get_distance(state.data, before, city)
        reset_blocks(tour)
        accept_changes(state)

    @rofw.kernel
    def apply_planned_reversals(state: ChainState, x: Array) -> float:
        """Apply or undo reversals until `applied == planned`, and return the length change."""
        counters, change = state.counters, 0.0
        while counters.applied != counters.planned:
            undoes = counters.applied > counters.planned
            row = state.reversals[np.uint64(counters.applied - undoes)]
            if undoes:
                row[1], row[2] = row[2], row[1]
            reserve_blocks(state.tour, x, 1)
            new_lengths = (
                get_distance(state.data, row[0], row[2]),
                get_distance(state.data, row[1], row[3]),
            )
            change += reverse_segment(state.tour, row, *new_lengths)
            counters.applied += 1 - 2 * undoes
        return change

    @rofw.kernel
    def undo_changes(state: ChainState, x: Array) -> None:
        state.counters.planned = 0
        apply_planned_reversals(state, x)

    @rofw.kernel
    def improve_from_city(
        state: ChainState, x: Array, site: int, active_cities: rofw.SparseSet, max_evaluations: int
    ) -> tuple[float, int]:
        """Run a chain from each tour edge at `site`. Return the length change and evaluations."""
        tour = state.tour
        node_penalties = state.candidate_lists.node_penalties
        best_move = state.best_move
        counters = state.counters
        t1 = np.uint32(site)
        first_reversal = counters.applied
        counters.evaluations = 0
        forward_link = locate_city(tour, t1)[1]
        t2_options = tour.links[t1, forward_link], tour.links[t1, np.uint64(1) - forward_link]
        for t2 in t2_options:
            open_gain = (
                tour.lengths[t1, np.uint64(tour.links[t1, 1] == t2)]
                + node_penalties[t1]
                + node_penalties[t2]
            )
            change, size, end = 0.0, abs(open_gain), t2
            counters.stamp += 1
            for depth in range(_MAX_DEPTH + 1):
                best_move.shape, best_move.improves = _NONE, False
                if depth < _MAX_DEPTH and first_reversal + 3 * _MAX_DEPTH <= _UNDO_LOG_SIZE:
                    find_best_move(state, t1, end, open_gain, max_evaluations)
                counters.planned = first_reversal if best_move.shape == _NONE else counters.planned
                if best_move.shape != _NONE:
                    _plan_best_move(state, t1, end)
                change += apply_planned_reversals(state, x)
                size = max(size, abs(change))
                if best_move.improves and change < -_RELATIVE_TOLERANCE * size:
                    _activate_endpoints(state, active_cities, first_reversal)
                    return change, counters.evaluations
                if best_move.shape == _NONE:
                    break
                for city in (t1, end, best_move.t3, best_move.t4, best_move.t5, best_move.t6):
                    state.stamps[city] = counters.stamp
                end, open_gain = best_move.t6, best_move.open_gain
                if best_move.improves:  # only by rounding, so the chain is undone
                    end, open_gain = tour.links[t1, 0], -np.inf
        return 0.0, counters.evaluations

    @rofw.kernel
    def apply_double_bridge(
        state: ChainState, x: Array, rng: rofw.Rng, active_cities: rofw.SparseSet
    ) -> float:
        """Reverse the order of three consecutive segments, and return the length change."""
        tour, city, ends = state.tour, np.uint32(rofw.below(rng, x.size)), state.reversals[-2:]
        before = tour.links[city, np.uint64(1) - locate_city(tour, city)[1]]
        for segment in range(4):
            ends[0, segment], ends[1, segment] = before, city
            for _ in range(1 + rofw.below(rng, min(_MAX_KICK_SEGMENT, (x.size - 2) // 3))):
                before, city = city, tour.links[city, np.uint64(tour.links[city, 0] == before)]
        lasts, firsts, first_reversal = ends[0], ends[1], state.counters.applied
        _plan_reversal(state, lasts[0], firsts[0], lasts[3], firsts[3])
        _plan_reversal(state, lasts[0], lasts[3], firsts[2], lasts[2])
        _plan_reversal(state, lasts[3], lasts[2], firsts[1], lasts[1])
        _plan_reversal(state, lasts[2], lasts[1], firsts[0], firsts[3])
        change = apply_planned_reversals(state, x)
        log_tour(state, firsts[:0])
        _activate_endpoints(state, active_cities, first_reversal)
        return change

    return {
        "load": load_tour,
        "improve": improve_from_city,
        "kick": apply_double_bridge,
        "keep": accept_changes,
        "undo": undo_changes,
        "settle": write_solution,
    }
