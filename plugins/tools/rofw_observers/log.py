"""A line for each event, as text, JSON Lines or CSV."""

import csv
import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TextIO

import rofw

Format = Literal["text", "jsonl", "csv"]
_FORMAT_BY_EXTENSION: dict[str, Format] = {".jsonl": "jsonl", ".json": "jsonl", ".csv": "csv"}
_COLUMNS = (
    *("event", "problem", "algorithm", "seed", "iteration", "evaluations"),
    *("seconds", "best", "current", "stop", "readings"),
)


class Log(rofw.Observer, name="log"):
    """Write a line for each progress event and each finished run. A file is appended to."""

    file: Path | None = rofw.param(
        None, output=True, help="Where to write. By default, standard error."
    )
    format: Format | None = rofw.param(None, help="By default, inferred from the extension.")
    every: int | None = rofw.param(
        None, low=1, help="Write every Nth iteration. By default, about ten lines a second."
    )

    def cadence(self) -> int | None:
        return self.every

    def study_started(self, name: str, runs: Sequence[rofw.RunInfo]) -> None:
        suffix = self.file.suffix.lower() if self.file else ""
        self._format = self.format or _FORMAT_BY_EXTENSION.get(suffix, "text")
        self._open_file = self.file and self.file.open(
            "a", encoding="utf-8", errors="replace", newline=""
        )
        if self._format == "csv" and not (self._open_file and self._open_file.tell()):
            csv.writer(self._stream).writerow(_COLUMNS)

    @property
    def _stream(self) -> TextIO:
        return self._open_file or sys.stderr

    def iteration(self, event: rofw.Iteration) -> None:
        counts = event.iteration, event.evaluations, event.seconds
        self._write_row(
            "iteration", event.run, *counts, event.best, event.current, None, event.readings
        )
        if self.every is None:
            self._stream.flush()

    def run_finished(self, result: rofw.Result) -> None:
        counts = result.iterations, result.evaluations, result.seconds
        self._write_row("finished", result, *counts, result.best, None, result.stop, {})
        self._stream.flush()

    def study_finished(self, name: str, results: Sequence[rofw.Result]) -> None:
        if self._open_file:
            self._open_file.close()

    def _write_row(self, event: str, run: rofw.RunInfo, *values: object) -> None:
        """Write one event in the chosen format. `values` are the `_COLUMNS` after "seed"."""
        cells = (event, run.problem_label, run.algorithm_label, run.seed, *values)
        row: dict[str, Any] = dict(zip(_COLUMNS, cells, strict=True))
        readings = row.pop("readings")
        if self._format == "csv":
            readings_text = " ".join(f"{name}={value!r}" for name, value in readings.items())
            csv.writer(self._stream).writerow(
                map(rofw.spreadsheet_text, [*row.values(), readings_text])
            )
            return
        row = {name: value for name, value in {**readings, **row}.items() if value is not None}
        row = {name: row[name] for name in (*_COLUMNS, *readings) if name in row}
        if self._format == "jsonl":
            finite = {k: None if v in (math.inf, -math.inf) else v for k, v in row.items()}
            print(json.dumps({"best": None, **finite}), file=self._stream)
        else:
            pairs = (f"{k}={v:.8g}" if isinstance(v, float) else f"{k}={v}" for k, v in row.items())
            print(rofw.printable("  ".join(pairs)), file=self._stream)
