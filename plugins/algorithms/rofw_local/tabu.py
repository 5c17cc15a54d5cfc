"""Tabu search (Glover, 1989), with random tenures as in Taillard's robust version (1991)."""

import functools
import math
from typing import Any, NamedTuple

import rofw
from rofw_local import tabu_memory, tabucol
from rofw_local.base import find_discrete_moves
from rofw_local.scanning import NeighbourhoodScan, advance_scan
from rofw_local.tabu_memory import TabuKernels, TabuMemory

_MIN_SCAN_LENGTH = 50


class TabuState(NamedTuple):
    search: Any
    scan: rofw.Record
    tenure: rofw.Record
    memory: TabuMemory


@rofw.kernel
def propose_move(state: TabuState, walk: rofw.Walk, rng: rofw.Rng) -> int:
    """Propose moves cyclically, so that each scan continues where the last one stopped."""
    search = state.search
    search.index = search.index + 1 if search.index + 1 < search.neighbourhood_size else 0
    return int(search.index)


@rofw.kernel
def _draw_tenure(tenure: rofw.Record, iteration: int, rng: rofw.Rng) -> int:
    """Return a random tabu tenure.

    No single mean tenure suits all problems, so each phase draws its own, log-uniformly.
    """
    if iteration >= tenure.phase_end:
        tenure.mean_tenure = tenure.low * (tenure.high / tenure.low) ** rofw.uniform(rng)
        tenure.phase_end = iteration + tenure.phase_length
    return 1 + rofw.below(rng, int(2 * tenure.mean_tenure) - 1)


@functools.cache
def _make_decider(tabu_kernels: TabuKernels) -> rofw.Kernel:
    get_expiry, mark_tabu = tabu_kernels.get_expiry, tabu_kernels.mark_tabu

    @rofw.kernel
    def choose_verdict(
        state: TabuState, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
    ) -> int:
        """Shortlist the best admissible move, with random ties. Apply it when the scan ends."""
        search, scan, tenure, memory = state.search, state.scan, state.tenure, state.memory
        if scan.move_count == 0:
            search.scan_best_cost, search.tie_count = math.inf, 0
            search.best_cost = min(search.best_cost, current)
        if proposed <= search.scan_best_cost:
            ties = search.tie_count + 1 if proposed == search.scan_best_cost else 1
            meets_aspiration = proposed < search.best_cost - scan.tolerance * abs(search.best_cost)
            if ties > 1 and rofw.below(rng, ties):
                search.tie_count = ties
            elif meets_aspiration or get_expiry(memory, walk.x, walk.move) <= search.iteration:
                search.scan_best_cost, search.tie_count = proposed, ties
                rofw.shortlist(walk)
        if not advance_scan(
            scan,
            walk,
            search.scan_best_cost < current and scan.move_count + 1 >= search.min_scan_length,
        ):
            return rofw.REJECT
        search.iteration += 1
        if search.growth > 1:
            scan.length = round(search.min_scan_length * search.growth ** rofw.progress(walk))
        if not search.tie_count:
            return rofw.REJECT  # every move is tabu, so wait for one to expire
        mark_tabu(
            memory,
            walk.x,
            walk.shortlisted,
            search.iteration + _draw_tenure(tenure, search.iteration, rng),
        )
        walk.readings[0] = tenure.mean_tenure
        return rofw.ACCEPT_SHORTLISTED

    return choose_verdict


class TabuSearch(NeighbourhoodScan, name="tabu", reproducible=True):
    """Tabu search: apply the best non-tabu move of each scan, even if it is worse.

    A move is tabu if it undoes a recent move. The aspiration criterion allows it if it gives a new
    best solution. See Glover (1989), and Taillard (1991) for the random tabu tenure.
    """

    colour = "#8E44AD"
    requires = ("is_finite",)

    tenure: int | None = rofw.param(
        None,
        low=1,
        high=10**9,
        tune=(2, 200),
        help="The mean tabu tenure: iterations before a move may be undone. By default it varies.",
    )
    candidates: int | None = rofw.param(
        None,
        low=1,
        tune=(10, 10_000),
        help="The maximum moves per scan. By default all, under an iteration limit. Otherwise "
        "scans start short and grow over the budget.",
    )

    def choose_move_name(self, problem: rofw.Problem) -> str | None:
        return super().choose_move_name(problem) or find_discrete_moves(problem)

    def _choose_tenure_range(self, problem: rofw.Problem) -> tuple[float, float]:
        """Return the minimum and maximum of the mean tabu tenure."""
        n = problem.space.n
        if self.tenure:
            return self.tenure, self.tenure
        if self.resolve_moves(problem).kind == "swap":
            return n, 8 * n  # there are n² (item, position) attributes
        # A focused neighbourhood is small, however many variables there are.
        scale = min(n, 25 * math.sqrt(n)) if self.resolve_moves(problem).focused else n
        return max(scale / 50, min(3, n / 3), 1), max(scale / 8, min(10, n / 2), 1)

    def _choose_scan_lengths(self, run: rofw.Run, move_count: int) -> tuple[int, int]:
        """Return the first and last scan length. Short scans diversify, and long ones intensify."""
        if self.candidates or run.iterations:
            length = min(self.candidates or move_count, move_count)
            return length, length
        return min(_MIN_SCAN_LENGTH, move_count), move_count

    def search(self, run: rofw.Run) -> rofw.Requests:
        moves = self.resolve_moves(run.problem)
        if not self.candidates and (table := tabucol.find_conflict_table(run, moves)):
            yield tabucol.make_search(run, self.choose_move_name(run.problem), table, self.tenure)
            return
        low, high = self._choose_tenure_range(run.problem)
        min_scan_length, max_scan_length = self._choose_scan_lengths(run, moves.count)
        run.used.update(tenures=[low, high], scans=[min_scan_length, max_scan_length])
        tabu_kernels, memory = tabu_memory.make_tabu_memory(run.problem, moves)
        search = rofw.record(
            neighbourhood_size=moves.count,
            index=-1,
            min_scan_length=min_scan_length,
            growth=max_scan_length / max(min_scan_length, 1),
            iteration=0,
            best_cost=math.inf,
            scan_best_cost=math.inf,  # among admissible moves
            tie_count=0,
        )
        phase_length = max(run.space.n, round(high))
        tenure = rofw.record(
            low=float(low),
            high=float(high),
            mean_tenure=0.0,
            phase_length=phase_length,
            phase_end=0,
        )
        state = TabuState(
            search, self.make_scan_state(run.problem, min_scan_length), tenure, memory
        )
        yield from self.run_scans(run, propose_move, _make_decider(tabu_kernels), state, "tenure")
