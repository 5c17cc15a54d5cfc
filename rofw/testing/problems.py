"""Checks of a problem's deltas, moves and derivatives against its own objective."""

import math
from typing import Any

import numpy as np

from rofw.jit.compile import compiled
from rofw.jit.random import make_rng
from rofw.jit.structures import make_sparse_set
from rofw.model.evaluators.factory import make_evaluator
from rofw.model.problems.chains import Chains
from rofw.model.problems.pictures import Picture
from rofw.model.problems.problem import Problem
from rofw.model.spaces.crossovers import Crossover
from rofw.model.spaces.moves import Moves, new_move
from rofw.utils.containers import Array
from rofw.utils.errors import InputError

_RESTART_INTERVAL = 100
_MAX_TERM_CALLS = 10**6


def require_true(condition: object, message: str) -> None:
    """Raise `AssertionError(message)` unless `condition` is true, even under `python -O`."""
    if not condition:
        raise AssertionError(message)


def check_problem(problem: Problem, moves: int = 300, tolerance: float = 1e-9) -> None:
    """Check a problem's operators, deltas, terms and derivatives against its objective.

    Parameters
    ----------
    problem
        The problem to check.
    moves
        The length of the random walk with each kind of move.
    tolerance
        The relative error allowed for deltas that are not declared exact.

    Raises
    ------
    AssertionError
        If a check fails.
    """
    if problem.for_run:
        problem = problem.for_run(np.random.SeedSequence(0))
    vector = _sample_solution(problem, make_rng(0))
    _require_valid(problem, vector, "the space's sample")
    value = problem.evaluate(x := problem.space.shown(vector))
    require_true(
        isinstance(problem.draw(x), Picture), "picture must give a Drawing, a Grid or Bars"
    )
    if problem.metrics:
        problem.metrics(x.copy())
    if problem.noisy:
        return
    require_true(problem.evaluate(x) == value, "one solution gave two values: is it noisy=True?")
    has_plugin_moves = problem.space.is_restricted and not problem.space.repair
    for name in {**problem.moves, **problem.space.moves}:
        neighbourhood = problem.find_moves(name)[1]
        if neighbourhood.delta or name in problem.moves or has_plugin_moves:
            _check_moves(problem, name, neighbourhood, moves, tolerance)
    for name, crossover in problem.all_crossovers.items():
        is_default = name == next(iter(problem.all_crossovers))
        if not problem.space.repair and (
            name in problem.crossovers or (has_plugin_moves and is_default)
        ):
            _check_crossover(problem, name, crossover, moves)
    if problem.chains:
        _check_chains(problem, problem.chains, moves, tolerance)
    if problem.construct:
        problem.space.check(problem.construct())
    if problem.terms:
        _check_terms(problem, moves)
    _check_derivatives(problem, vector.astype(float))


def _sample_solution(problem: Problem, rng: Any) -> Array:
    x = np.zeros(problem.space.n, problem.space.dtype)
    compiled(problem.space.sample)(problem.space.shape, x, rng)
    return x


def _check_crossover(problem: Problem, name: str, crossover: Crossover, count: int) -> None:
    """Check that the children of `count` random pairs of parents are in the space."""
    rng, state, cross = make_rng(1), crossover.state(), compiled(crossover.cross)
    for _ in range(count):
        mother, father, child = (_sample_solution(problem, rng) for _ in range(3))
        cross(state, mother, father, child, rng)
        _require_valid(problem, child, f"crossover {name!r} of {mother} and {father}")


def _check_moves(problem: Problem, name: str, moves: Moves, count: int, tolerance: float) -> None:
    """Check on a random walk of `count` steps that moves are valid and their deltas correct."""
    rng, generator, delta = make_rng(1), np.random.default_rng(1), moves.delta
    move_state, evaluate = moves.state(None), make_evaluator(problem).evaluate_solution
    cache = delta.state() if delta and delta.state else move_state
    draw, nth, apply = compiled(moves.draw), compiled(moves.nth), compiled(moves.apply)
    for step in range(count):
        if step % _RESTART_INTERVAL == 0:
            x = _sample_solution(problem, rng)
            if delta and delta.reset:
                compiled(delta.reset)(cache, x)
        before, (value, _) = x.copy(), evaluate(x)
        trials = [(new_move(), x.copy()) for _ in range(2)]
        for move, after in trials:
            if moves.count and generator.random() < 0.3:
                nth(move_state, x, int(generator.integers(moves.count)), move)
            else:
                draw(move_state, x, rng, move)
            apply(after, move)
            context = f"move {name!r} with i={move.i}, j={move.j}, from {x.tolist()}"
            _require_valid(problem, after, context)
            new_value, violation = evaluate(after)
            if problem.optimum is not None and not violation:
                is_better_than_optimum = problem.sign * (problem.optimum - new_value) > 1e-9 * abs(
                    new_value
                )
                require_true(
                    not is_better_than_optimum,
                    f"{after.tolist()} has value {new_value}, which beats the optimum",
                )
            if not delta:
                continue
            change = compiled(delta.change)(cache, x, move)
            max_error = 0 if delta.exact else tolerance * max(abs(value), abs(new_value))
            message = (
                f"the delta is {change}, but the objective changes by {new_value - value}: "
                f"{context}"
            )
            if delta.reset:  # only a committed move can have corrupted the cache
                message += ". The mistake may be in reset"
                if step > 0:
                    message += " or commit"
            require_true(abs(value + change - new_value) <= max_error, message)
            reported = compiled(delta.violation)(cache, x, move) if delta.violation else 0.0
            message = (
                f"the delta's violation is {reported}, but the constraint's is {violation}: "
                f"{context}"
            )
            require_true(max(reported, 0) == violation, message)
            require_true(np.array_equal(x, before), f"the delta changed the solution: {context}")
        # On every other step, commit a move that was not the last one evaluated, as a search does
        # after scanning a neighbourhood.
        move, after = trials[step % 2]
        if delta and delta.commit:
            compiled(delta.commit)(cache, x, move)
            require_true(np.array_equal(x, after), f"commit must apply the move {name!r} to x")
        else:
            x = after
            if delta and delta.reset:
                compiled(delta.reset)(cache, x)


def _check_chains(problem: Problem, chains: Chains, count: int, tolerance: float) -> None:
    """Check that `kick`, `improve` and `undo` change the objective by the reported amounts."""
    rng, active_set = make_rng(3), make_sparse_set(problem.space.n)
    state = chains.state(chains.prepare()) if chains.prepare else chains.state()
    x, evaluate = _sample_solution(problem, rng), make_evaluator(problem).evaluate_solution
    kick, improve, settle = compiled(chains.kick), compiled(chains.improve), compiled(chains.settle)
    compiled(chains.load)(state, x)
    value = checkpoint_value = evaluate(x)[0]
    for step in range(count):
        if step % 10 == 9:
            compiled(chains.undo)(state, x)
            name, change = "undo", checkpoint_value - value
        elif step % 5 == 0:
            name, change = "kick", kick(state, x, rng, active_set)
        else:
            max_evaluations = 1 + step % 7 * 50
            change, evaluation_count = improve(state, x, step % x.size, active_set, max_evaluations)
            require_true(
                0 <= evaluation_count <= max_evaluations,
                f"improve used {evaluation_count} evaluations, but the limit is {max_evaluations}",
            )
            require_true(problem.sign * change <= 0, f"improve made a change of {change}")
            name = "improve"
        settle(state, x)
        _require_valid(problem, x, name)
        before, value = value, evaluate(x)[0]
        max_error = 0 if chains.exact else tolerance * max(abs(value), abs(before))
        message = f"{name} should change the objective by {change}, but does by {value - before}"
        require_true(abs(before + change - value) <= max_error, message)
        if step % 10 == 4:
            checkpoint_value = value
            compiled(chains.keep)(state)


def _check_terms(problem: Problem, count: int) -> None:
    """Check that a term keeps its value while its variables are unchanged, as caching assumes."""
    assert problem.terms
    rng, moves, move = make_rng(2), next(iter(problem.space.moves.values())), new_move()
    state, draw, apply = moves.state(None), compiled(moves.draw), compiled(moves.apply)
    for layout in problem.terms.layouts.values():
        x = _sample_solution(problem, rng)
        values = layout.evaluate_terms(x)
        term_indices = np.repeat(np.arange(len(layout.rows)), layout.lengths)
        for _ in range(max(2, min(count, _MAX_TERM_CALLS // max(len(values), 1)))):
            before, previous_values = x.copy(), values
            draw(state, x, rng, move)
            apply(x, move)
            values = layout.evaluate_terms(x)
            if np.isnan(values).any():
                raise AssertionError(str(problem.terms.make_nan_error(x)))
            has_changed = values != previous_values
            has_changed[term_indices[(x != before)[layout.variables]]] = False
            if has_changed.any():
                t = np.flatnonzero(has_changed)[0]
                message = f"gave {previous_values[t]:g} and then {values[t]:g}: is it noisy=True?"
                raise AssertionError(
                    f"{layout.describe_term(t, layout.get_group_values(x, t))} {message}"
                )


def _require_valid(problem: Problem, x: Array, context: str) -> None:
    try:
        problem.space.check_vector(x)
    except InputError as error:
        raise AssertionError(f"{error}, after {context}") from None


def _check_derivatives(problem: Problem, x: Array) -> None:
    """Compare each derivative at `x` with central differences, for up to 20 variables."""

    def evaluate_objective(point: Array) -> Array:
        return np.array(make_evaluator(problem).evaluate_solution(point)[0])

    pairs = {
        "gradient": (evaluate_objective, problem.gradient),
        "hessian": (problem.gradient, problem.hessian),
        "jacobian": (problem.residuals, problem.jacobian),
    }
    for name, (function, derivative) in pairs.items():
        if function is None or derivative is None:
            continue
        reported = np.asarray(derivative(x.copy()))
        for i in np.random.default_rng(2).permutation(len(x))[:20]:
            step = np.zeros(len(x))
            step[i] = 1e-6 * max(1.0, abs(x[i]))
            finite_difference = (function(x + step) - function(x - step)) / (2 * step[i])
            max_error = 1e-4 * float(np.abs(reported).max()) + math.ulp(1e8)
            message = (
                f"the {name} for variable {i} is {reported[..., i]}; "
                f"finite differences give {finite_difference}"
            )
            require_true(np.abs(reported[..., i] - finite_difference).max() <= max_error, message)
