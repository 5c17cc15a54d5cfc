"""Probes that sample random solutions, walks and neighbourhoods, and the hill-climb kernel."""

from typing import Any

import attrs
import numpy as np

from rofw.engine.protocol.algorithm import Requests
from rofw.engine.protocol.populations import ConstraintRequest
from rofw.engine.protocol.run import Run
from rofw.engine.protocol.walk import RANDOM_MOVE, LocalSearch, Walk, finish
from rofw.jit.decorator import kernel
from rofw.jit.primitives import Record, record
from rofw.jit.random import Rng
from rofw.utils.containers import Array

_MAX_SAMPLE_SIZE, _MAX_SAMPLE_ELEMENTS = 2000, 2**24
_RANDOM_WALK, _SAMPLE_NEIGHBOURS, HILL_CLIMB = range(3)
# Improvements on plateaus become rarer, so a climb's plateau limit grows to this multiple of its
# plateau steps so far.
_PLATEAU_GROWTH = 4


@kernel
def _is_scanning(probe_state: Record) -> bool:
    """Whether the hill climb is scanning the neighbourhood in order, rather than moving at random.

    If a scan finds only ties, the climb tries `plateau_steps` random moves, accepting neutral ones,
    and scans again. In continuous spaces `plateau_steps` is 0, and all moves are random.
    """
    return bool(
        probe_state.plateau_steps > 0
        and not probe_state.step_limit
        <= probe_state.steps
        < probe_state.step_limit + probe_state.plateau_steps
    )


@kernel
def _propose_move(state: tuple[Record, Array], walk: Walk, rng: Rng) -> int:
    probe_state = state[0]
    probe_state.index = (
        probe_state.index + 1 if probe_state.index + 1 < probe_state.move_count else 0
    )
    return probe_state.index if _is_scanning(probe_state) else RANDOM_MOVE


@kernel
def _accept_climb_move(probe_state: Record, walk: Walk, current: float, proposed: float) -> bool:
    """Return whether a hill climb accepts the move, and finish the climb when it stagnates.

    `steps` counts from the last improvement, and `age` from the start of the climb.
    """
    is_scanning = _is_scanning(probe_state)
    if probe_state.age == 0:
        probe_state.reference_cost = current
    probe_state.steps += 1
    probe_state.age += 1
    probe_state.plateau_age += not is_scanning
    if proposed < probe_state.reference_cost - probe_state.min_improvement:
        probe_state.steps, probe_state.reference_cost, probe_state.has_ties = 0, proposed, False
        if probe_state.plateau_steps:
            probe_state.plateau_steps = max(
                probe_state.plateau_steps, _PLATEAU_GROWTH * probe_state.plateau_age
            )
    elif is_scanning and abs(proposed - current) <= probe_state.min_improvement:
        probe_state.has_ties = True
    max_steps = (
        2 * probe_state.step_limit + probe_state.plateau_steps
        if probe_state.has_ties
        else probe_state.step_limit
    )
    if probe_state.steps >= max_steps or probe_state.age == probe_state.max_age:
        finish(walk)
    return bool(proposed < current or (proposed == current and not is_scanning))


@kernel
def _accept_move(
    state: tuple[Record, Array], walk: Walk, rng: Rng, current: float, proposed: float
) -> bool:
    """Return whether to accept the move. Except in a hill climb, also record its cost.

    One pair of kernels serves all three modes, so that only one loop is compiled.
    """
    probe_state, costs = state
    if probe_state.mode == HILL_CLIMB:
        return _accept_climb_move(probe_state, walk, current, proposed)
    if probe_state.steps == 0:
        costs[0] = current
    probe_state.steps += 1
    costs[probe_state.steps] = proposed
    if probe_state.steps >= probe_state.step_limit:
        finish(walk)
    return bool(probe_state.mode == _RANDOM_WALK)


def make_search(run: Run, mode: int, costs: Array, step_limit: int, **options: Any) -> LocalSearch:
    """Return a local search in `mode` that records its costs in `costs`.

    A walk ends after `step_limit` steps, and a hill climb after that many without improvement.
    """
    defaults = {"index": 0, "min_improvement": 0.0, "plateau_steps": 0, "max_age": 0}
    counters = {"steps": 0, "age": 0, "plateau_age": 0, "reference_cost": np.inf, "has_ties": False}
    move_count = run.problem.find_moves()[1].count
    probe_state = record(
        mode=mode, step_limit=step_limit, move_count=move_count, **counters, **defaults | options
    )
    return LocalSearch(_propose_move, _accept_move, (probe_state, costs))


@attrs.define
class RandomSampleProbe:
    """Samples random solutions. `evaluates_twice` repeats each evaluation, to measure noise."""

    evaluates_twice: bool
    solutions: list[Array] = attrs.field(factory=list)
    costs: list[Array] = attrs.field(factory=list)
    violations: list[float] = attrs.field(factory=list)

    def __call__(self, run: Run) -> Requests:
        repeat_count = 2 if self.evaluates_twice else 1
        max_count = min(_MAX_SAMPLE_SIZE, _MAX_SAMPLE_ELEMENTS // run.space.n + 8)
        # Batches grow gradually, because one that the budget interrupts is lost.
        while len(self.costs) < max_count:
            remaining = (run.expected_evals() - run.spent) // repeat_count
            rows = run.sample(
                max(1, min(len(self.costs) // 4, max_count - len(self.costs), remaining))
            )
            costs, constraint_values = yield ConstraintRequest(rows.repeat(repeat_count, axis=0))
            self.solutions += list(rows)
            self.costs += list(costs.reshape(-1, repeat_count))
            self.violations += np.maximum(constraint_values[::repeat_count], 0).sum(axis=1).tolist()


@attrs.define
class RandomWalkProbe:
    """Records one row of costs per random start. NaN pads a row that the budget interrupted.

    With `accepts_moves`, a row is a random walk. Otherwise it holds the start and its neighbours.
    """

    accepts_moves: bool
    rows: list[Array] = attrs.field(factory=list)

    def __call__(self, run: Run) -> Requests:
        # Use many walks, because the variance of the costs only shows across walks.
        walk_count = 40 if self.accepts_moves else 600
        length = max(
            min(
                run.expected_evals() // walk_count,
                (20 if self.accepts_moves else 2) * run.space.n + 20,
            ),
            3,
        )
        while len(self.rows) < 2 * walk_count:
            self.rows.append(np.full(length + 1, np.nan))
            yield make_search(
                run,
                _RANDOM_WALK if self.accepts_moves else _SAMPLE_NEIGHBOURS,
                self.rows[-1],
                length,
            )
