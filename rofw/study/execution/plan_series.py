"""Execute plans one after another, as the rounds of a race do."""

from collections.abc import Callable, Iterable

import attrs

from rofw.engine.results.events import Observer
from rofw.engine.results.result import Result
from rofw.study.execution.execute import ExecutionOptions, StudyExecution
from rofw.study.planning.plan import Plan


class PlanSeries:
    """Executes plans, and stores those with the same name as one study.

    `study_ids` has the stored studies by name. `last_signal` is the signal that stopped a plan.
    """

    def __init__(
        self,
        options: ExecutionOptions,
        make_observers: Callable[[Plan], Iterable[Observer]] = lambda plan: (),
    ) -> None:
        self._options, self._make_observers = options, make_observers
        self.study_ids: dict[str, int] = {}
        self.last_signal: int | None = None

    def run_plan(self, plan: Plan) -> list[Result]:
        """Return the results of `plan`. Raise `KeyboardInterrupt` if a signal stops it."""
        options = attrs.evolve(self._options, target_study_id=self.study_ids.get(plan.name))
        execution = StudyExecution(plan, options, self._make_observers(plan))
        results = execution.run()
        self.study_ids[plan.name] = execution.store_location.study_id
        if execution.control.stop_all:
            self.last_signal = execution.interrupts.last_signal
            raise KeyboardInterrupt
        return results
