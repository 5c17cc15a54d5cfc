"""The base class and scan bookkeeping of algorithms that enumerate a neighbourhood."""

from typing import Any

import rofw
from rofw_local.base import NeighbourhoodSearch

# A smaller relative improvement may be an inexact delta's rounding error, and cause cycling.
_RELATIVE_TOLERANCE = 1e-14


class NeighbourhoodScan(NeighbourhoodSearch):
    move: str | None = rofw.param(
        None,
        help="The neighbourhood. By default the problem's focused moves, its own, or its space's.",
    )

    def choose_move_name(self, problem: rofw.Problem) -> str | None:
        return self.move or next((n for n, m in problem.all_moves.items() if m.focused), None)

    def make_scan_state(self, problem: rofw.Problem, length: int) -> Any:
        """Return the record that `advance_scan` updates, for scans of at most `length` moves."""
        delta = self.resolve_moves(problem).delta
        return rofw.record(
            length=length,
            move_count=0,
            tolerance=_RELATIVE_TOLERANCE if delta and not delta.exact else 0.0,
            can_wrap=self.resolve_moves(problem).focused,
            first_i=0,
            first_j=0,
        )

    def run_scans(
        self, run: rofw.Run, propose: rofw.Kernel, decide: rofw.Kernel, state: Any, *readings: str
    ) -> rofw.Requests:
        """Yield the local search, or evaluate one solution if the neighbourhood is empty."""
        if self.resolve_moves(run.problem).count:
            yield self.make_local_search(run, propose, decide, state, *readings)
        else:
            run.ending = "exhausted"
            yield run.first_population(1)


@rofw.kernel
def advance_scan(scan: rofw.Record, walk: rofw.Walk, should_stop: bool) -> bool:
    """Count one move, and return whether the scan has ended. A scan is one iteration.

    It ends on `should_stop`, after `scan.length` moves, or when focused moves wrap around to the
    first one. Call this once for each move, from the `decide` kernel.
    """
    has_wrapped = False
    if scan.move_count == 0:
        scan.first_i, scan.first_j = walk.move.i, walk.move.j
    elif scan.can_wrap:
        has_wrapped = walk.move.i == scan.first_i and walk.move.j == scan.first_j
    scan.move_count += 1
    if should_stop or has_wrapped or scan.move_count == scan.length:
        scan.move_count = 0
        return True
    rofw.continue_iteration(walk)
    return False
