"""`--save`: write each problem's best solution or Pareto front to a file."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rofw.analysis.hypervolumes import convert_to_hypervolume
from rofw.analysis.summary import get_cost
from rofw.engine.results.front import Front
from rofw.engine.results.result import Result
from rofw.model.problems.problem import Problem
from rofw.study.planning.notation import format_value
from rofw.study.planning.plan import Plan
from rofw.utils.containers import group_by
from rofw.utils.errors import InputError
from rofw.utils.files.output import FileNameAllocator, write_file
from rofw.utils.files.rows import SPREADSHEETS
from rofw.utils.files.text import uncompressed_name
from rofw.utils.formatting import spreadsheet_text
from rofw.utils.literals import export_solution, format_cell, to_exported


class SolutionSaver:
    """Write the best solutions of `plan` to `path`, in the format that its extension selects.

    With more than one problem, each gets its own file, with its label appended to the stem.
    """

    def __init__(self, plan: Plan, path: Path) -> None:
        uncompressed_path = uncompressed_name(path)
        self._suffix = uncompressed_path.suffix.lower()
        if self._suffix in SPREADSHEETS or path.suffix.lower() == ".zip":
            raise InputError(f"--save {path}: rofw cannot write this format. Use .csv or .txt.")
        self._problems = {c.job.info.problem_label: c.job.problem for c in plan.configurations}
        file_names, extension = FileNameAllocator(), path.name.removeprefix(uncompressed_path.stem)
        self.paths = dict.fromkeys(self._problems, path)
        if len(self._problems) > 1 and not (path.exists() and not path.is_file()):
            stems = {
                label: f"{uncompressed_path.stem}-{file_names.make_unique_stem(label)}"
                for label in self._problems
            }
            self.paths = {label: path.with_name(stem + extension) for label, stem in stems.items()}

    def save_best(self, results: Sequence[Result]) -> tuple[list[str], list[str]]:
        """Write each problem's best solution or front. Return (success, error) messages."""
        saved, failed = [], []
        by_problem = group_by(convert_to_hypervolume(results), lambda result: result.problem_label)
        for label, path in self.paths.items():
            problem, runs = self._problems[label], sorted(by_problem.get(label, ()), key=get_cost)
            candidates = (result.front or result.solution for result in runs)
            if (best := next((a for a in candidates if a is not None), None)) is None:
                old_file_note = ", so the file is unchanged" if path.is_file() else ""
                failed.append(
                    f"no feasible solution of {label} was found to save in {path}{old_file_note}"
                )
                continue
            kind = "front" if problem.objective_senses else "solution"
            try:
                write_file(
                    path,
                    (self._format_front if problem.objective_senses else self._format_solution)(
                        problem, best
                    ),
                )
            except OSError as error:
                failed.append(str(error))
            else:
                saved.append(f"Saved the best {kind} of {label} in {path}")
        return saved, failed

    def _format_solution(self, problem: Problem, solution: Any) -> str:
        """Return the file content for `solution`, in the problem family's format if it has one."""
        if text := problem.family and problem.family.solution_text(solution, self._suffix):
            return text
        if isinstance(solution, dict) and self._suffix == ".json":
            return json.dumps(export_solution(solution), indent=2) + "\n"
        if problem.names or not isinstance(solution, dict):
            rows = [[item] for item in (problem.names or np.ndarray.tolist)(solution)]
        else:
            rows = [[name, format_value(to_exported(value))] for name, value in solution.items()]
        if self._suffix not in (".csv", ".tsv"):
            return "".join(" = ".join(map(str, row)) + "\n" for row in rows)
        return self._format_csv(rows)

    def _format_front(self, problem: Problem, front: Front) -> str:
        """Return the file content for `front`: JSON, or a table with one row per point."""
        if self._suffix == ".json":
            return json.dumps(front.to_dict()) + "\n"
        frame = front.to_pandas()
        if problem.names:
            texts = ["; ".join(map(str, problem.names(x))) for x in front.solutions]
            frame = frame[list(front.objectives)]
            frame.insert(frame.shape[1], "solution", texts, allow_duplicates=True)
        rows = frame.astype(object).to_numpy().tolist()
        cells = [[format_cell(value) for value in row] for row in rows]
        return self._format_csv([list(frame.columns), *cells])

    def _format_csv(self, rows: Sequence[Sequence[object]]) -> str:
        dialect = "excel-tab" if self._suffix == ".tsv" else "excel"
        writer = csv.writer(out := io.StringIO(), dialect, lineterminator="\n")
        writer.writerows(map(spreadsheet_text, row) for row in rows)
        return out.getvalue()
