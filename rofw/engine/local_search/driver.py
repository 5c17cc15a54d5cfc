"""Binding of a `LocalSearch` to a problem: choosing its evaluator, and building its loop."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from rofw.engine.local_search.loop import LoopFrame, make_loop
from rofw.engine.local_search.move_evaluators import (
    MoveEvaluator,
    make_chain_evaluator,
    make_delta_evaluator,
    make_full_evaluator,
    make_sparse_evaluator,
)
from rofw.engine.local_search.proposals import (
    MOVE_LOG_COLUMNS,
    MoveKernels,
    ProposalRules,
    make_proposal_writers,
)
from rofw.engine.local_search.steps import LoopOptions
from rofw.engine.local_search.term_evaluator import make_term_evaluator
from rofw.engine.local_search.verification import DeltaVerifier, return_zero
from rofw.engine.protocol.budget import BudgetUsage, BudgetWindow
from rofw.engine.protocol.run import Run
from rofw.engine.protocol.walk import Cursor, LocalSearch, Walk
from rofw.engine.state.penalty_weights import set_term_mode
from rofw.engine.state.run_state import RunState
from rofw.jit.compile import compiled, make_interpreted, specialize
from rofw.jit.decorator import Kernel, is_kernel, is_trusted
from rofw.model.evaluators.base import EvaluationKernel, Evaluator
from rofw.model.evaluators.factory import make_evaluator
from rofw.model.objective import ProblemBase
from rofw.model.problems.problem import Problem
from rofw.model.spaces.integers import set_variable
from rofw.model.spaces.moves import Moves, new_move
from rofw.model.terms.cache import TermCache
from rofw.model.terms.structure import TermKernels, TermStructure
from rofw.utils.containers import Array

# Replaying more moves would cost more than copying the solution.
_VARIABLES_PER_LOGGED_MOVE = 64
_TARGET_SLACK = 1e-11  # a sum of inexact deltas this close to a target is evaluated in full


class LocalSearchDriver:
    """Runs one `LocalSearch` on one problem."""

    def __init__(
        self,
        search: LocalSearch,
        run: Run,
        run_state: RunState,
        evaluator: Evaluator,
        user_start: Array | None,
        stage_best: Array,
    ) -> None:
        problem, space, self._search = run.problem, run.space, search
        if search.uses_moves:
            run.used["move"], moves = problem.find_moves(search.move, search.step)
        else:
            moves = _select_candidate_moves(search, problem)
        terms = None if moves.delta or search.settle else problem.walked_terms
        self.verifier = DeltaVerifier(problem, evaluator, search, moves.delta, terms)
        if (
            terms
            and search.uses_moves
            and problem.on_error != "skip"
            and (delta := terms.make_delta(moves))
        ):
            moves, terms = attrs.evolve(moves, delta=delta), None
        self._moves, self._terms = moves, terms
        self._is_exact = search.exact and not (moves.delta and not moves.delta.exact)
        moves_state = moves.state(search.step)
        cache = moves.delta.state() if moves.delta and moves.delta.state else None
        function: EvaluationKernel | None = None if terms else evaluator.kernel
        if terms and isinstance(moves_state, TermCache):
            moves_state = _prepare_term_cache(moves_state, terms, run, run_state, evaluator)
        elif terms:
            cache = _prepare_term_cache(terms.make_term_cache(), terms, run, run_state, evaluator)
        if terms and (remainder := _remove_terms(problem, terms)):
            function = evaluator.make_partial_kernel(make_evaluator(remainder))
        # A problem's own moves may preserve an invariant of the user's start, such as a count.
        keeps_invariant = user_start is not None and run.used.get("move") in problem.moves
        candidate = run.first_population(1)[0]
        if user_start is not None and keeps_invariant and run.start is None:
            candidate[:] = user_start
        self.walk = search.walk = Walk(
            x=candidate.copy(),
            candidate=candidate,
            move=new_move(),
            replayed=new_move(),
            readings=run.readings(*search.readings),
            shortlisted=new_move(),
            cursor=Cursor.create(move_count=moves.count, has_random_start=run.start is None),
            run_state=run_state,
            move_log=np.zeros((space.n // _VARIABLES_PER_LOGGED_MOVE, MOVE_LOG_COLUMNS), np.int64),
            saved=np.zeros(space.n if search.rolls_back else 0, space.dtype),
            stage_best=stage_best,
            changed=np.zeros(0, np.int64) if search.changed is None else search.changed,
        )
        states = search.state, run.rng, space.shape, moves_state, cache
        self._frame = LoopFrame(self.walk, *states, function.data if function else 0)
        self._loop = self._build_loop(
            function, None if keeps_invariant else space.sample, space.repair
        )

    def _build_loop(
        self, function: EvaluationKernel | None, sample: Kernel | None, repair: Kernel | None
    ) -> Kernel:
        """Compile the loop, or if a part is plain Python interpret it over the compiled parts."""
        search, run_state = self._search, self.walk.run_state
        kernels = MoveKernels.from_moves(self._moves)
        search_parts = (search.propose, search.decide, search.settle, sample, repair)
        parts = [part for part in (*search_parts, *kernels) if part]
        is_compiled = all(map(is_kernel, parts))
        link: Callable[[Kernel], Kernel] = (lambda part: part) if is_compiled else compiled
        # Built-in kernels never raise, so a loop that calls no user's code omits the recovery code.
        is_built_in = function and not function.is_pointer and all(map(is_trusted, parts))
        may_raise = bool(self._terms) or not is_built_in
        options = LoopOptions(
            constrained=run_state.penalty_weights.table.size > 0,
            may_raise=may_raise,
            may_log=may_raise or len(run_state.log.rows) > 0,
            has_repair=bool(repair),
            shares_cache=self._frame.cache is None,
            sees_cache=search.sees_cache,
        )
        kernels = MoveKernels._make(part and link(part) for part in kernels)
        rules = ProposalRules(
            sample=sample and link(sample),
            repair=repair and link(repair),
            allows_rollback=search.rolls_back,
            allows_applied_moves=bool(search.settle),
            is_checked=may_raise,
        )
        evaluator = self._make_move_evaluator(function, kernels, options, link)
        loop = make_loop(
            link(search.propose), link(search.decide), kernels, rules, evaluator, options
        )
        return specialize(loop, self._frame, 0, 0) if is_compiled else make_interpreted(loop)

    def _make_move_evaluator(
        self,
        function: EvaluationKernel | None,
        kernels: MoveKernels,
        options: LoopOptions,
        link: Callable[[Kernel], Kernel],
    ) -> MoveEvaluator:
        search, moves, terms = self._search, self._moves, self._terms
        constrained = options.constrained
        sums_violation = constrained and not (terms and terms.constraints)
        evaluate = link(function.evaluate) if function else return_zero
        evaluator = make_full_evaluator(evaluate, kernels.apply, sums_violation, options.may_raise)
        if terms:
            term_kernels = terms.select_kernels(moves)
            term_kernels = TermKernels(*(part and link(part) for part in term_kernels))
            return make_term_evaluator(evaluator, term_kernels, kernels.apply, bool(function))
        if moves.delta:
            sets_integers = moves.kind == "set" and self.walk.x.dtype.kind == "i"
            evaluator = make_delta_evaluator(
                evaluator, kernels, moves.delta.exact, constrained, sets_integers, options.may_raise
            )
        if moves.delta and not search.uses_moves:
            evaluator = make_sparse_evaluator(evaluator, kernels)
        if search.settle:
            evaluator = make_chain_evaluator(evaluator, link(search.settle), search.exact)
        return evaluator

    def resume_search(self) -> bool:
        """Prepare the run state for this search. Return whether its best needs re-evaluation."""
        cursor, run_state, terms = self.walk.cursor, self.walk.run_state, self._terms
        cursor.is_finished, cursor.holds_best, cursor.logged_move_count = False, False, -1
        if not self._is_exact:
            run_state.best.state.target_slack = _TARGET_SLACK
        set_term_mode(run_state.penalty_weights, bool(terms and terms.constraints))
        return not self._is_exact or self.verifier.checks_delta or bool(terms and terms.objective)

    def set_progress_scale(self, window: BudgetWindow, now: BudgetUsage) -> None:
        """Set the origins and rates with which `progress` converts counts to a budget fraction."""
        cursor, spent = self.walk.cursor, now.evaluations - window.start.evaluations
        cursor.last_evaluation = window.end.evaluations
        cursor.evaluation_origin, cursor.iteration_origin, _ = window.start
        if window.evals:
            cursor.evaluation_rate = 1 / window.evals
        if window.iterations:
            cursor.iteration_rate = 1 / window.iterations
        if spent and not (window.evals or window.iterations):
            cursor.evaluation_rate = window.compute_progress(now) / spent

    def advance_walk(self, last_evaluation: int, last_iteration: int) -> None:
        """Run the loop until a count reaches its limit, or the loop pauses."""
        self._loop(self._frame, last_evaluation, last_iteration)

    def get_proposal(self) -> Array:
        """Return the latest proposal as a solution."""
        solution = self.walk.candidate.copy()
        make_proposal_writers(compiled(self._moves.apply))[0](solution, self.walk)
        return solution

    def verify_values(self) -> None:
        self.verifier.verify_walk(self.walk, self._is_exact)


def _select_candidate_moves(search: LocalSearch, problem: Problem) -> Moves:
    """Return the space's default moves, with the problem's delta if it can evaluate `changed`."""
    name, default = next(iter(problem.space.moves.items()))
    moves = problem.all_moves.get(name, default)
    is_plain = not (problem.constrained or problem.noisy or problem.space.repair)
    if search.changed is not None and is_plain and moves.apply is set_variable and moves.delta:
        is_incremental = moves.delta.commit or not moves.delta.reset
        return moves if moves.delta.exact and is_incremental else default
    return default


def _prepare_term_cache(
    cache: TermCache, terms: TermStructure, run: Run, run_state: RunState, evaluator: Evaluator
) -> TermCache:
    """Return `cache` with guarded terms and the run's weights, which outlive one local search."""
    weights = run_state.penalty_weights.term_weights
    if weights.size and not weights[1, 0]:
        adapts = run_state.penalty_weights.state.adapts
        weights[:] = (
            terms.estimate_initial_weights(run.sample, run.problem.on_error == "skip")
            if adapts
            else 1.0
        )
    objective, constraints = (
        part._replace(term_pointer=evaluator.guard_pointer(part.term_pointer, math.nan, (0,)))
        if len(part.rows)
        else part
        for part in (cache.objective, cache.constraints)
    )
    return cache._replace(weights=weights, objective=objective, constraints=constraints)


def _remove_terms(problem: Problem, terms: TermStructure) -> ProblemBase | None:
    """Return the part of `problem` that `terms` do not cover, or None."""
    if not terms.objective:
        return ProblemBase(problem.objective, problem.space, problem.sense, data=problem.data)
    if problem.constrained and not terms.constraints:
        return attrs.evolve(problem, objective=return_zero)
    return None
