"""Export of a study as CSV files."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rofw.analysis.study_result import StudyResult, as_study
from rofw.engine.results.history import History
from rofw.engine.results.result import Result
from rofw.utils.containers import Solution
from rofw.utils.files.output import check_outputs, remove_stale_outputs, write_atomically
from rofw.utils.formatting import spreadsheet_text
from rofw.utils.literals import export_solution, format_cell

if TYPE_CHECKING:
    import pandas as pd

_ROWS_PER_BLOCK = 200_000
_OPTIONAL_TABLE_HEADERS = {"evaluations": b"run,evaluation,", "fronts": b"run,point,"}


def export_csv(study: StudyResult | Iterable[Result], out: str | os.PathLike[str]) -> list[Path]:
    """Write a study as runs.csv, traces.csv and solutions.csv, joined by the column `run`.

    Evaluation histories go to evaluations.csv, and Pareto fronts to fronts.csv. If the study has
    none, those files of an earlier export are deleted.

    Parameters
    ----------
    study
        A study, or any iterable of results.
    out
        The output directory, which is created if necessary.

    Returns
    -------
    list of Path
        The files that were written.
    """
    import pandas as pd

    study = as_study(study)
    solved = [(r.index, r.solution) for r in study if r.solution is not None]
    solutions = [(index, _format_solution(solution)) for index, solution in solved]
    frames = {"runs": study.to_pandas(), "traces": study.traces()}
    frames["solutions"] = pd.DataFrame(solutions, columns=["run", "solution"])
    if histories := {r.index: r.history for r in study if r.history}:
        frames["evaluations"] = _concat_histories(histories, "run")
    if fronts := {r.index: r.front.to_pandas() for r in study if r.front}:
        frames["fronts"] = pd.concat(fronts, names=["run", "point"]).reset_index(
            allow_duplicates=True
        )
    paths = _write_frames(frames, Path(out), study.inputs)
    for name, header in _OPTIONAL_TABLE_HEADERS.items():
        if name not in frames:
            remove_stale_outputs([Path(out) / f"{name}.csv"], header, study.inputs)
    return paths


def export_journals(histories: Mapping[int, History], out: str | os.PathLike[str]) -> Path:
    """Write journals.csv, which has the evaluations of unfinished runs too."""
    return _write_frames({"journals": _concat_histories(histories, "journal")}, Path(out), {})[0]


def _concat_histories(histories: Mapping[int, History], key: str) -> "pd.DataFrame":
    """Return `histories` as one data frame, with their keys in the column `key`."""
    import pandas as pd

    frames = {number: history.to_pandas() for number, history in histories.items()}
    return pd.concat(frames, names=[key]).reset_index(allow_duplicates=True)


def _write_frames(
    frames: Mapping[str, "pd.DataFrame"], directory: Path, inputs: Mapping[Path, str]
) -> list[Path]:
    """Write each of `frames` to `<name>.csv` in `directory`, without overwriting `inputs`."""
    directory.mkdir(parents=True, exist_ok=True)
    paths = [directory / f"{name}.csv" for name in frames]
    check_outputs([(f"the export {path}", path) for path in paths], inputs)
    with contextlib.ExitStack() as pending_files:  # replace the files only if all were written
        for path, frame in zip(paths, frames.values(), strict=True):
            with pending_files.enter_context(write_atomically(path)).open(
                "w", encoding="utf-8", errors="replace"
            ) as file:
                file.write(",".join(map(_format_csv_cell, frame.columns)) + "\n")
                for first in range(0, len(frame), _ROWS_PER_BLOCK):
                    block = frame.iloc[first : first + _ROWS_PER_BLOCK]
                    columns = [_format_column(column) for _, column in block.items()]
                    file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")
    return paths


def _format_solution(solution: Solution) -> str:
    return (
        json.dumps(export_solution(solution))
        if isinstance(solution, dict)
        else " ".join(map(str, solution.tolist()))
    )


def _format_column(column: "pd.Series") -> list[str]:
    """Format each distinct value of `column` once, which is several times faster than `to_csv`."""
    codes, values = (column.map(format_cell) if column.dtype == object else column).factorize()
    texts = map(repr if column.dtype.kind in "iuf" else _format_csv_cell, values.tolist())
    return list(np.array([*texts, ""], object)[codes].tolist())  # a missing value has the code -1


def _format_csv_cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    text = str(spreadsheet_text(value))
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",\r\n]', text) else text
