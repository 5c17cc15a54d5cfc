"""The strategies of `auto` that begin with a local search or with enumeration."""

import math

import rofw
from rofw_local.annealing_restarts import run_annealing_restarts

_MAX_EXHAUSTIVE_SIZE, _MAX_EXHAUSTIVE_SIZE_MULTI_OBJECTIVE = 10**9, 10**8
_SMALL_SPACE_SIZE = 1000
_MAX_CATEGORICAL_VALUES = 8  # more values are probably quantities, not labels
_MIN_LINKAGE_EVALS_PER_MOVE = 200  # with fewer, gomea's pyramid is too shallow to learn linkage
_MIN_MEMETIC_EVALS_PER_VARIABLE = 200_000
_TABU_EVALS_FACTOR = 30  # evaluations per variable and per move
_MAX_MEMETIC_VARIABLES, _MAX_CONFLICTS_PER_VARIABLE = 3000, 0.15
_RACE_FRACTION = 0.15
_MAX_RACE_EVALS_PER_MOVE = 1000
# gomea evaluates in full, at about n times the cost of a delta, and its trees take n² steps.
_MAX_GOMEA_VARIABLES = 3000
_MAX_GOMEA_VARIABLES_WITH_DELTA = 500
_MAX_GOMEA_EVALS_PER_MOVE_WITH_DELTA = 3000
_MAX_CMAES_VARIABLES = 100


def _is_combinatorial(run: rofw.Run) -> bool:
    """Return whether the problem has one deterministic objective, and its space is not a box."""
    return not (run.space.box or run.problem.objective_senses or run.problem.noisy)


def _may_preserve_start(run: rofw.Run) -> bool:
    """Return whether the problem's moves may preserve an invariant of the user's start."""
    return bool(run.problem.moves) and run.start is not None and not run.problem.construct


def _needs_problem_moves(run: rofw.Run) -> bool:
    problem = run.problem
    is_single_objective = not problem.objective_senses
    return is_single_objective and _may_preserve_start(run) and not _is_combinatorial(run)


def _anneal_from_start(run: rofw.Run) -> rofw.Requests:
    """Run `sa` on a noisy or continuous problem that has custom moves and a `start`."""
    run.explain("sa, because the problem's own moves may preserve a property of the start")
    yield rofw.make_stage(run, "sa")


def _get_max_enumeration_evals(run: rofw.Run) -> int:
    problem, remaining_evals = run.problem, round(run.expected_evals() * (1 - run.progress))
    if not run.counted_evals():  # only an estimate
        remaining_evals = min(remaining_evals, _SMALL_SPACE_SIZE)
    if problem.objective_senses:
        return min(remaining_evals, _MAX_EXHAUSTIVE_SIZE_MULTI_OBJECTIVE)
    # With one objective, enumeration uses one worker. It must not take longer than a population.
    is_serial = problem.deltas or problem.moves or problem.equality or problem.groups
    return min(remaining_evals // (1 if is_serial else run.jobs), _MAX_EXHAUSTIVE_SIZE)


def _can_enumerate(run: rofw.Run) -> bool:
    if not run.space.enumeration or run.problem.noisy or _may_preserve_start(run):
        return False
    return run.space.enumeration.count <= _get_max_enumeration_evals(run)


def _enumerate_solutions(run: rofw.Run) -> rofw.Requests:
    """Run `exhaustive` if the budget covers every solution, after a short `sa` if needed."""
    assert run.space.enumeration
    size, annealing_evals = run.space.enumeration.count, 0
    if size > _SMALL_SPACE_SIZE and not run.problem.objective_senses:
        annealing_evals = min(_get_max_enumeration_evals(run) - size, size // 10)
    chosen = "a short sa, then exhaustive" if annealing_evals else "exhaustive"
    run.explain(f"{chosen}, because the budget covers all {size:,} solutions")
    if annealing_evals:  # a search reaches a known optimum or a target far sooner
        yield rofw.make_stage(run, "sa", max_evals=annealing_evals)
    yield rofw.make_stage(run, "exhaustive")


def _has_chains(run: rofw.Run) -> bool:
    return _is_combinatorial(run) and run.problem.chains is not None


def _run_chains(run: rofw.Run) -> rofw.Requests:
    """Run `ils` on a problem that provides `Chains` of moves."""
    run.explain("ils, because the problem provides chains of moves")
    yield rofw.make_stage(run, "ils")


def _has_break_counts(run: rofw.Run) -> bool:
    # The break counts of `Terms` cover only the constraints, and not the objective.
    problem = run.problem
    return (
        _is_combinatorial(run) and not problem.terms and rofw.supports_problem("focused", problem)
    )


def _run_focused_then_annealing(run: rofw.Run) -> rofw.Requests:
    """Run `focused`, then annealing, on a problem that provides break counts."""
    run.explain("focused, because the problem provides break counts, and then sa")
    yield rofw.make_stage(run, "focused", 0.7)
    yield from run_annealing_restarts(run)  # better where not every term can be satisfied


def _can_use_crossover(run: rofw.Run) -> bool:
    n, evals = run.space.n, run.counted_evals() or math.inf
    is_affordable = n <= _MAX_MEMETIC_VARIABLES and evals >= _MIN_MEMETIC_EVALS_PER_VARIABLE * n
    return _is_combinatorial(run) and bool(run.problem.crossovers) and is_affordable


def _run_tabu_then_memetic(run: rofw.Run) -> rofw.Requests:
    """Run `tabu`, then `memetic`, given `Problem.crossovers` and a large budget or a time limit."""
    run.explain("tabu, then memetic, because the problem provides its own crossover")
    move_count = run.problem.find_moves()[1].count
    # Some problems need one long search, and others many short ones.
    cost = yield rofw.make_stage(run, "tabu", 0.3, _TABU_EVALS_FACTOR * run.space.n * move_count)
    bound = run.problem.bound
    if (
        bound is not None
        and cost - run.problem.sign * bound > _MAX_CONFLICTS_PER_VARIABLE * run.space.n
    ):
        yield from _run_annealing(run, "tabu left too many conflicts for a focused search")
    else:
        yield rofw.make_stage(run, "memetic", restart=True)


def _needs_space_moves(run: rofw.Run) -> bool:
    space = run.space
    has_generic_operators = space.repair or space.domains or space.is_permutation
    return _is_combinatorial(run) and space.is_restricted and not has_generic_operators


def _anneal_with_space_moves(run: rofw.Run) -> rofw.Requests:
    """Run `sa` on a plugin's space that offers only moves, after a race if it has several kinds."""
    if len(moves := _list_candidate_moves(run)) > 1 and not run.problem.moves:
        yield from _select_move_by_race(run, moves)
        return
    run.explain("sa, because only the space's own moves are known to stay inside it")
    yield rofw.make_stage(run, "sa", move=None if run.problem.moves else moves[0])


def _has_problem_moves(run: rofw.Run) -> bool:
    return _is_combinatorial(run) and bool(run.problem.moves)


def _anneal_with_problem_moves(run: rofw.Run) -> rofw.Requests:
    """Anneal with the problem's custom moves."""
    return _run_annealing(run, "the problem provides its own moves")


def _has_terms(run: rofw.Run) -> bool:
    return _is_combinatorial(run) and "groups" in run.problem.all_moves and not run.problem.deltas


def _search_terms(run: rofw.Run) -> rofw.Requests:
    """Anneal a problem in `Terms`, after a race with `gomea` if the terms may be deceptive."""
    move = "sweep" if run.problem.find_moves()[0] == "sweep" else "groups"
    move_count = run.problem.find_moves()[1].count
    # A multi-variable term may be a deceptive trap, which only a change of its whole group escapes.
    may_deceive = move == "groups" and run.problem.groups and not run.problem.constrained
    if (
        may_deceive
        and rofw.supports_problem("gomea", run.problem)
        and run.expected_evals() >= _MIN_LINKAGE_EVALS_PER_MOVE * move_count
    ):
        return _compare_sa_and_gomea(run, move_count, move, anneals_last=True)
    return _run_annealing(run, "the problem is written in terms", move)


def _has_vector_moves(run: rofw.Run) -> bool:
    has_moves = {"mixed", "sweep"} <= run.space.moves.keys()
    return _is_combinatorial(run) and run.space.domains is not None and has_moves


def _search_vectors(run: rofw.Run) -> rofw.Requests:
    """Run `sa` on bits or integers, with `gomea`, `ea` or `rhc` by their count and the budget."""
    problem, space = run.problem, run.space
    assert space.domains
    max_value_count, has_delta = space.domains.sizes.max(), "set" in problem.deltas
    if has_delta and (max_value_count > 2 or space.n > _MAX_GOMEA_VARIABLES_WITH_DELTA):
        return _run_annealing(run, "the problem has a delta")
    if max_value_count > _MAX_CATEGORICAL_VALUES and "nudge" in space.moves:
        return _anneal_then_climb(run)
    if problem.constrained and not has_delta:
        return _run_annealing(run, "exchange moves can preserve a constraint", "mixed")
    move_count = problem.find_moves()[1].count
    if space.n > _MAX_GOMEA_VARIABLES:
        return _anneal_then_mutate(run, "there are too many variables to learn their linkage")
    if run.expected_evals() < _MIN_LINKAGE_EVALS_PER_MOVE * move_count:
        return _anneal_then_mutate(run, "the budget is too small to learn linkage")
    return _compare_sa_and_gomea(
        run, move_count, None if has_delta else "mixed", anneals_last=has_delta
    )


def _has_many_reals(run: rofw.Run) -> bool:
    problem = run.problem
    is_smooth = not (problem.noisy or problem.constrained)
    is_large = run.space.n > _MAX_CMAES_VARIABLES
    return is_large and is_smooth and rofw.supports_problem("lbfgs", problem)


def _search_many_reals(run: rofw.Run) -> rofw.Requests:
    """Run `sa`, `lbfgs`, then `rhc` on more than 100 real variables."""
    run.explain("sa and lbfgs, because there are many variables")
    yield rofw.make_stage(run, "sa", 0.5)
    yield rofw.make_stage(run, "lbfgs")
    yield rofw.make_stage(run, "rhc", restarts=0)


def _anneal_with_best_move(run: rofw.Run) -> rofw.Requests:
    """Anneal in any other discrete space, with a move selected by distances, deltas or a race."""
    problem, moves = run.problem, _list_candidate_moves(run)
    if problem.distances and problem.distances.symmetric and "reverse" in run.space.moves:
        return _run_annealing(run, "the problem has symmetric distances", "reverse")
    if len(moves) > 1:
        return _select_move_by_race(run, moves)
    has_delta = moves[0] in problem.deltas
    reason = "the problem has a delta for that move" if has_delta else "the space has no other"
    return _run_annealing(run, reason, moves[0])


def _list_candidate_moves(run: rofw.Run) -> list[str]:
    """Return the names of the space's moves that have a delta, or all if none has."""
    return [name for name in run.space.moves if name in run.problem.deltas] or [*run.space.moves]


def _run_annealing(run: rofw.Run, reason: str, move: str | None = None) -> rofw.Requests:
    name = run.problem.find_moves(move)[0]
    run.explain(f"sa with the move {name}, because {reason}")
    yield from run_annealing_restarts(run, move)


def _anneal_then_climb(run: rofw.Run) -> rofw.Requests:
    run.explain("sa, then rhc in steps of one, because the variables have many values")
    yield rofw.make_stage(run, "sa", 0.9, move="mixed")
    yield rofw.make_stage(run, "rhc", move="nudge")


def _anneal_then_mutate(run: rofw.Run, reason: str) -> rofw.Requests:
    run.explain(f"sa, then ea with heavy-tailed mutation, because {reason}")
    yield rofw.make_stage(run, "sa", 0.25, move="sweep")  # a sweep visits every variable
    yield rofw.make_stage(run, "ea", mutation="heavy-tailed", resample=True)


def _select_move_by_race(run: rofw.Run, moves: list[str]) -> rofw.Requests:
    """Run a short sa with each of `moves` from one start, then anneal with the best."""
    run.explain(f"a race of sa with the moves {', '.join(moves)}")
    start, costs = run.first_population(1)[0], {}
    for move in moves:
        algorithm = rofw.get_algorithm("sa", move=move)
        costs[move] = yield rofw.Stage(algorithm, _RACE_FRACTION / len(moves), start=start)
    winner = min(moves, key=costs.__getitem__)
    yield from _run_annealing(run, "that move won a race", winner)


def _compare_sa_and_gomea(
    run: rofw.Run, move_count: int, move: str | None, anneals_last: bool
) -> rofw.Requests:
    """Run a short sa and a short gomea, and give the remaining budget to the winner."""
    run.explain("a race of sa and gomea")
    race_limits = _RACE_FRACTION, _MAX_RACE_EVALS_PER_MOVE * move_count
    sa_cost = yield rofw.Stage(rofw.get_algorithm("sa", move=move), *race_limits, start=run.start)
    gomea_cost = yield rofw.Stage(rofw.get_algorithm("gomea"), *race_limits)
    if sa_cost < gomea_cost:
        yield from _run_annealing(run, "it won a race against gomea", move)
        return
    # In a tie both reached the optimum or the same trap, and only gomea can escape a trap.
    chosen = "gomea, then sa" if anneals_last else "gomea"
    outcome = "won" if gomea_cost < sa_cost else "tied"
    run.explain(f"{chosen}, because gomea {outcome} a race with sa")
    gomea_evals = _MAX_GOMEA_EVALS_PER_MOVE_WITH_DELTA * move_count if anneals_last else None
    yield rofw.make_stage(run, "gomea", max_evals=gomea_evals)
    yield from run_annealing_restarts(run)


STRATEGIES = [
    rofw.Strategy("start-preserving-moves", 90, _needs_problem_moves, _anneal_from_start),
    rofw.Strategy("enumeration", 80, _can_enumerate, _enumerate_solutions),
    rofw.Strategy("chains", 48, _has_chains, _run_chains),
    rofw.Strategy("break-counts", 46, _has_break_counts, _run_focused_then_annealing),
    rofw.Strategy("custom-crossover", 44, _can_use_crossover, _run_tabu_then_memetic),
    rofw.Strategy("custom-space", 42, _needs_space_moves, _anneal_with_space_moves),
    rofw.Strategy("custom-moves", 40, _has_problem_moves, _anneal_with_problem_moves),
    rofw.Strategy("terms", 30, _has_terms, _search_terms),
    rofw.Strategy("integer-vectors", 20, _has_vector_moves, _search_vectors),
    rofw.Strategy("many-reals", 20, _has_many_reals, _search_many_reals),
    rofw.Strategy("annealing", 10, _is_combinatorial, _anneal_with_best_move),
]
