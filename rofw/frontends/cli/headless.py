"""Execution of a plan without the TUI, and the output that follows it."""

import contextlib
import json
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import attrs

from rofw.engine.results.events import Observer
from rofw.engine.results.result import Result
from rofw.frontends.cli.saving import SolutionSaver
from rofw.frontends.cli.summary import print_failures, print_summary, print_table
from rofw.host import get_host
from rofw.parallel.signals import (
    handle_termination_signals,
    is_closed_output_error,
    redirect_to_null,
)
from rofw.study.execution.execute import ExecutionOptions, StudyExecution, check_files
from rofw.study.execution.messages import StudyControl
from rofw.study.execution.plan_series import PlanSeries
from rofw.study.planning.notation import format_entry
from rofw.study.planning.plan import Plan, make_plan
from rofw.utils.containers import group_by
from rofw.utils.errors import InputError
from rofw.utils.formatting import printable
from rofw.utils.json_values import to_json_value

__all__ = [
    "execute_plan",
    "make_plan",
    "make_progress_observers",
    "print_plan_size",
    "reserve_stdout",
]


@contextlib.contextmanager
def reserve_stdout(reserved: bool) -> Iterator[TextIO]:
    """Yield a stream for standard output.

    If `reserved`, redirect all other output to stderr, including that of workers and C code.
    """
    if not reserved:
        yield sys.stdout
        return
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as original_stdout:
        os.dup2(2, 1)
        try:
            with contextlib.redirect_stdout(sys.stderr):
                yield original_stdout
        finally:
            os.dup2(original_stdout.fileno(), 1)


class _JsonLinesObserver(Observer, name="json"):
    """Print each result as a JSON line to `out`, and stop `control` if the pipe is closed."""

    out: Any
    control: StudyControl

    def run_finished(self, result: Result) -> None:
        try:
            print(json.dumps(result.to_dict()), file=self.out, flush=True)
        except OSError as error:
            if not is_closed_output_error(error, self.out.fileno()):
                raise
            redirect_to_null(self.out.fileno())
            self.control.stop_all = True


def make_progress_observers(plan: Plan) -> list[Observer]:
    """Return the default progress observer in a list, unless `plan` already includes it."""
    name = get_host().defaults.get("progress")
    if not name or any(watcher.name == name for watcher in plan.observers):
        return []
    return [get_host().find_item("observer", name)()]


def print_plan_size(plan: Plan, json_out: TextIO | None) -> None:
    """Print the configuration and run counts of `plan`, as JSON if `json_out` is given."""
    configurations = plan.configurations
    evals = sum((c.job.budget.evals or 0) * len(c.seeds) for c in configurations)
    if json_out:
        size = {"name": plan.name, "configurations": len(configurations), "runs": len(plan.tasks)}
        print(json.dumps(size), file=json_out)
        return
    for label, group in group_by(configurations, lambda c: c.job.info.problem_label).items():
        print(printable(label))
        for entry, entry_configurations in group_by(
            group, lambda c: c.job.info.design.algorithm_entry
        ).items():
            budget = format_entry("", entry_configurations[0].job.info.budget).lstrip(":")
            print(
                printable(
                    f"  {entry}: {len(entry_configurations):,} × "
                    f"{len(entry_configurations[0].seeds):,} seeds, {budget}"
                )
            )
    runs = f"{len(plan.tasks):,} runs of {len(configurations):,} configurations"
    if all(configuration.job.budget.evals for configuration in configurations):
        runs += f", at most {evals:,} evaluations"
    if plan.tuning_candidate_count:
        runs += f", after tuning each with {plan.tuning_candidate_count:,} candidates"
    print(printable(f"{plan.name}: {runs}"))


def _tune_plan(plan: Plan, series: PlanSeries) -> Plan:
    """Return `plan` with its algorithms tuned, and print the chosen parameters."""
    from rofw.analysis.study_tuning import tune_study

    def print_round(number: int, round_plan: Plan) -> None:
        print(f"Tuning, round {number}: {len(round_plan.tasks):,} runs", file=sys.stderr)

    tuned = tune_study(plan, series.run_plan, print_round)
    print_failures(tuned.results)
    rows = []
    for index, configuration in enumerate(plan.configurations):
        choice = "nothing to tune"
        if index in tuned.winners:
            choice = format_entry("", to_json_value(tuned.winners[index]))[1:] or "the defaults"
        rows.append([*configuration.job.info.configuration, choice])
    title = f"Tuned in {len(tuned.results):,} runs on other seeds"
    if reused_count := sum(result.reused for result in tuned.results):
        title += f", {reused_count:,} of them from the store"
    print_table(title, ("problem", "algorithm", "chosen parameters"), rows)
    return tuned.plan


def _report_interruption(options: ExecutionOptions, last_signal: int | None) -> int:
    """Print that the study was interrupted, and return the exit status."""
    stored = " Finished runs are in the store." if options.store else ""
    print(f"Interrupted.{stored}", file=sys.stderr)
    return 128 + (last_signal or signal.SIGINT)


def execute_plan(
    plan: Plan,
    options: ExecutionOptions,
    json_out: TextIO | None,
    save_path: str | None,
    report_path: str | None,
) -> int:
    """Run `plan`, print and save its results even if interrupted, and return the exit status."""
    saver = SolutionSaver(plan, Path(save_path)) if save_path else None
    outputs = [(f"--save {path}", path) for path in saver.paths.values()] if saver else []
    if report_path:
        if Path(report_path).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--report {report_path}: a report's name must end in .html")
        with contextlib.suppress(OSError):  # `check_files` reports the error
            Path(report_path).parent.mkdir(parents=True, exist_ok=True)
        outputs.append((f"--report {report_path}", Path(report_path)))
    check_files(plan, options, outputs)
    options = attrs.evolve(options, isolates_user_code=True)
    if plan.tuning_candidate_count:
        series = PlanSeries(options, make_progress_observers)
        try:
            plan = _tune_plan(plan, series)
        except KeyboardInterrupt:
            return _report_interruption(options, series.last_signal)
    control = StudyControl()
    observers = make_progress_observers(plan)
    if json_out:  # after a closed pipe, continue only if there are output files
        observers.append(
            _JsonLinesObserver(out=json_out, control=StudyControl() if outputs else control)
        )
    execution = StudyExecution(plan, options, observers, control)
    errors = []
    # A second signal, which a closed terminal sends, must not kill the process before it saves.
    with handle_termination_signals(execution.interrupts.handle_signal):
        try:
            execution.run()
        except OSError as error:  # raised by the store or the cluster
            errors.append(str(error))
        results = execution.results
        saved_messages, save_errors = saver.save_best(results) if saver else ([], [])
    print_failures(results)
    if not json_out:
        print_summary(results, len(plan.tasks))
    for line in saved_messages:
        print(printable(line))
    for line in (*errors, *save_errors):
        print(printable(f"rofw: {line}"), file=sys.stderr)
    if control.stop_all:
        return _report_interruption(options, execution.interrupts.last_signal)
    if report_path and any(result.status == "ok" for result in results):
        from rofw.analysis.reports.report import write_report
        from rofw.analysis.study_result import StudyResult

        print(
            printable(
                f"Open {write_report(StudyResult.from_plan(plan, results), report_path).resolve()}"
            )
        )
    elif report_path:
        print(
            printable(f"rofw: no run finished, so {report_path} was not written"), file=sys.stderr
        )
    return int(bool(errors or save_errors) or any(result.status != "ok" for result in results))
