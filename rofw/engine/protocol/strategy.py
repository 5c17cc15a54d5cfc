"""A plan that a plugin offers to the default algorithm, for the problems that it suits."""

from collections.abc import Callable

import attrs

from rofw.engine.protocol.algorithm import Requests
from rofw.engine.protocol.run import Run


@attrs.frozen
class Strategy:
    """A way to spend a run's budget, which `auto` considers for every problem.

    `auto` runs the applicable strategies in order of decreasing `priority`. A strategy that returns
    before the budget is spent hands the rest to the next one. A strategy can therefore exploit one
    capability, such as a gradient, and leave the remaining search to others.

    Parameters
    ----------
    name
        The name in the reference and in error messages.
    priority
        How well it suits the problems to which it applies, from 0 to 100.
    applies
        `applies(run)` returns whether it can search `run.problem` within the budget of `run`. It
        must not evaluate anything or draw random numbers.
    search
        `search(run)` yields requests, as `Algorithm.search` does, typically each a `Stage`. It
        calls `run.explain` to say what it runs and why. The result's `chose` has that text, or else
        `name`.
    """

    name: str
    priority: float
    applies: Callable[[Run], bool]
    search: Callable[[Run], Requests]
