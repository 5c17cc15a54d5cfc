"""The strategy of `auto` for one noisy choice."""

import rofw


def _is_bandit(run: rofw.Run) -> bool:
    return run.problem.noisy and rofw.supports_problem("thompson", run.problem)


def _play_bandit(run: rofw.Run) -> rofw.Requests:
    """Run `thompson` on a noisy problem with a single integer variable."""
    run.explain("thompson, because one choice with a noisy reward is a bandit")
    yield rofw.make_stage(run, "thompson")


STRATEGIES = [rofw.Strategy("noisy-choice", 70, _is_bandit, _play_bandit)]
