"""The `auto` algorithm, which runs the strategies that plugins offer."""

import warnings

import rofw


class Auto(rofw.Algorithm, name="auto", reproducible=True):
    """Run the strategies that suit the space, the budget and the problem's capabilities.

    The result's `chose` parameter says what it chose and why, and `stages` lists what ran.
    """

    colour = "#D7263D"
    several_objectives = True
    uses_strategies = True

    def search(self, run: rofw.Run) -> rofw.Requests:
        if run.start is None and run.problem.construct:
            run.start = run.space.check(run.prepare(run.problem.construct))
        if run.space.box and not run.counted_evals() and not run.known:
            first = run.first_population(1)  # time one evaluation, to estimate the budget
            run.known = first, (yield rofw.ConstraintRequest(first))
        explanations: list[str] = []
        for strategy in rofw.list_strategies():
            if _is_applicable(strategy, run):
                yield from _run_strategy(strategy, run, explanations)
                if run.progress >= 1 or run.ending == "exhausted":
                    return
        if not explanations:
            raise rofw.InputError(f"auto has no strategy for {run.problem}. Name an algorithm")


def _is_applicable(strategy: rofw.Strategy, run: rofw.Run) -> bool:
    """Return `strategy.applies(run)`. If that raises, warn and return False."""
    try:
        return bool(strategy.applies(run))
    except Exception as error:
        message = f"auto skips the strategy {strategy.name}, because its applies raised {error!r}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return False


def _run_strategy(strategy: rofw.Strategy, run: rofw.Run, explanations: list[str]) -> rofw.Requests:
    """Yield the requests of `strategy`, and append its explanation to `explanations`."""
    evaluations_before = run.spent
    run.explain(strategy.name)  # unless it gives an explanation
    try:
        yield from strategy.search(run)
    finally:  # the engine closes this generator when the run ends
        if run.spent > evaluations_before:
            explanations.append(run.used["chose"])
        run.explain(", then ".join(explanations) or run.used["chose"])
