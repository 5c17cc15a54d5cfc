"""A progress bar on standard error."""

import sys
from collections.abc import Sequence

import rofw


class ProgressBar(rofw.Observer, name="progress"):
    """Show a bar for the study and one for each long run. `rofw run` enables it by default."""

    def study_started(self, name: str, runs: Sequence[rofw.RunInfo]) -> None:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        self._display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=24),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[state]}", markup=False),
            progress.TimeRemainingColumn(compact=True),
            console=console,
            transient=True,
            refresh_per_second=5,
            redirect_stdout=sys.stdout.isatty(),
            disable=not (console.is_terminal or console.is_jupyter),
        )
        self._run_count, self._finished_count = len(runs), 0
        self._study_bar = self._display.add_task(
            rofw.printable(name)[:30], total=len(runs), state=""
        )
        self._bars: dict[int, progress.TaskID] = {}
        self._run_progress: dict[int, float] = {}
        self._display.start()

    def iteration(self, event: rofw.Iteration) -> None:
        run = event.run
        if run.index not in self._bars:
            label = rofw.printable(f"  {run.algorithm_label}, seed {run.seed}")[:30]
            self._bars[run.index] = self._display.add_task(label, total=1, state="")
        best_text = f"best {rofw.numeral(event.best)}"
        if event.front is not None and event.trace:
            best_text = f"a front of {rofw.numeral(event.trace['front size'][-1])}"
        state = ", ".join([best_text, *event.activity])
        self._display.update(self._bars[run.index], completed=event.progress, state=state)
        self._run_progress[run.index] = event.progress
        self._update_study_bar()

    def run_finished(self, result: rofw.Result) -> None:
        if result.index in self._bars:
            self._display.remove_task(self._bars.pop(result.index))
            del self._run_progress[result.index]
        self._finished_count += 1
        self._update_study_bar()

    def _update_study_bar(self) -> None:
        done = self._finished_count + sum(self._run_progress.values())
        state = f"{self._finished_count:,} of {self._run_count:,} runs"
        self._display.update(self._study_bar, completed=done, state=state)

    def notice(self, text: str) -> None:
        self._display.console.print(
            rofw.printable(text), style="dim", markup=False, highlight=False, soft_wrap=True
        )

    def study_finished(self, name: str, results: Sequence[rofw.Result]) -> None:
        if not self._display.disable:
            self._display.stop()
