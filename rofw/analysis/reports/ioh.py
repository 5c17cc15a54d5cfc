"""Export of a study in the IOHprofiler format, as the `ioh` package's logger writes it."""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rofw.analysis.hypervolumes import convert_to_hypervolume
from rofw.analysis.study_result import StudyResult, as_study
from rofw.engine.results.result import Result
from rofw.host import get_host
from rofw.model.objective import get_sign
from rofw.model.problems.problem import Benchmark, ProblemFamily
from rofw.utils.containers import Array, group_by
from rofw.utils.errors import InputError
from rofw.utils.files.output import (
    FileNameAllocator,
    check_outputs,
    remove_stale_outputs,
    write_file,
)
from rofw.utils.files.text import FilePath
from rofw.utils.literals import export_solution

_FORMAT_VERSION = "0.3.15"
_CUSTOM_SUITE = "rofw"
_CUSTOM_FUNCTION_IDS = range(1001, 2**15)  # disjoint from the published suites' ids
_HEADER = "evaluations raw_y\n"


class _ExportedRun(NamedTuple):
    result: Result
    benchmark: Benchmark
    variables: Sequence[str | int]  # the problem's variable names, or a vector's indices


def export_ioh(study: StudyResult | Iterable[Result], out: FilePath) -> list[Path]:
    """Write every run that made an evaluation in the IOHprofiler format.

    A multi-objective run is written as one that maximized its hypervolume.

    Parameters
    ----------
    study
        A study, or any iterable of results.
    out
        The output directory.

    Returns
    -------
    list of Path
        The directories that were written, one per algorithm.
    """
    study = as_study(study)
    runs = [result for result in convert_to_hypervolume(study.results) if len(result.trace)]
    if not runs:
        raise InputError(f"{study.name} has no run that made an evaluation")
    problems = group_by(runs, lambda result: result.problem_label)
    function_ids = dict(_read_function_ids(Path(out)))
    benchmarks = {
        label: _resolve_benchmark(problem_runs[0], function_ids)
        for label, problem_runs in problems.items()
    }
    variables = {label: _find_variables(problem_runs) for label, problem_runs in problems.items()}
    directories, names = [], FileNameAllocator()
    for label, results in group_by(runs, lambda result: result.algorithm_label).items():
        directories.append(Path(out) / names.make_unique_stem(label))
        exported_runs = [
            _ExportedRun(r, benchmarks[r.problem_label], variables[r.problem_label])
            for r in results
        ]
        for function_runs in group_by(
            exported_runs, lambda run: (run.benchmark.number, run.benchmark.name)
        ).values():
            _write_function(directories[-1], function_runs, study.inputs)
    return directories


def _get_solution(result: Result) -> Any:
    """Return the best solution, a front's compromise, the least violating solution, or None."""
    if result.front:
        return result.front.solutions[result.front.compromise]
    return result.closest if result.solution is None else result.solution


def _find_variables(runs: Sequence[Result]) -> Sequence[str | int]:
    """Return all variables of the runs' problem, including those that `when` can deactivate."""
    for run in runs:
        if run.history is not None and run.history.variables:
            return list(run.history.variables)
    solutions = [x for x in map(_get_solution, runs) if x is not None]
    if solutions and isinstance(solutions[0], dict):
        return list(dict.fromkeys(name for solution in solutions for name in solution))
    return range(max(map(len, solutions), default=0))


def _read_function_ids(directory: Path) -> Iterator[tuple[str, int]]:
    """Yield the function names and ids of earlier exports to `directory`.

    Readers identify a problem by its id, so a later export must not reuse one.
    """
    for path in directory.glob("*/IOHprofiler_f*.json"):
        with contextlib.suppress(OSError, ValueError, LookupError):
            index = json.loads(path.read_bytes())
            if index["suite"] == _CUSTOM_SUITE:
                yield index["function_name"], index["function_id"]


def _resolve_benchmark(result: Result, function_ids: dict[str, int]) -> Benchmark:
    """Return the problem's identity in a published suite, or give it an id in `function_ids`."""
    family = get_host().catalog["problem"].get(result.problem)
    if family and result.problem_params and family.benchmark is not ProblemFamily.benchmark:
        published: Benchmark | None = family.create(result.problem_params).benchmark()
        if published:
            return published
    label = result.problem_label
    function_ids.setdefault(
        label, max(_CUSTOM_FUNCTION_IDS.start - 1, *function_ids.values(), 0) + 1
    )
    if function_ids[label] >= _CUSTOM_FUNCTION_IDS.stop:
        raise InputError(f"this format holds at most {len(_CUSTOM_FUNCTION_IDS):,} problems")
    return Benchmark(_CUSTOM_SUITE, function_ids[label], label, instance=1)


def _write_function(
    directory: Path, runs: Sequence[_ExportedRun], inputs: Mapping[Path, str]
) -> None:
    """Write the JSON index and the data files for one algorithm's `runs` on one function."""
    first, function = runs[0].result, runs[0].benchmark
    name = (
        function.name
        if function.name.isalnum()
        else FileNameAllocator().make_unique_stem(function.name)
    )
    stem, scenarios = f"f{function.number}_{name.replace('.', '-')}", []
    data_directory, files = directory / f"data_{stem}", {}
    for dimension, dimension_runs in group_by(runs, lambda run: len(run.variables)).items():
        data_path = data_directory / f"IOHprofiler_f{function.number}_DIM{dimension}.dat"
        files[data_path] = "".join(map(_format_data_block, dimension_runs))
        relative_path = data_path.relative_to(directory).as_posix()
        entries = [*map(_make_index_entry, dimension_runs)]
        scenarios.append({"dimension": dimension, "path": relative_path, "runs": entries})
    index = {
        "version": _FORMAT_VERSION,
        "suite": function.suite,
        "function_id": function.number,
        "function_name": function.name,
        "maximization": first.sense == "max",
        "algorithm": {"name": first.algorithm_label, "info": first.algorithm},
        "attributes": ["evaluations", "raw_y"],
        "scenarios": scenarios,
    }
    files[directory / f"IOHprofiler_{stem}.json"] = json.dumps(index)
    data_directory.mkdir(parents=True, exist_ok=True)
    check_outputs([(f"the export {path}", path) for path in files], inputs)
    for path, text in files.items():
        write_file(path, text)
    earlier_paths = set(data_directory.glob(f"IOHprofiler_f{function.number}_DIM*.dat"))
    remove_stale_outputs(earlier_paths - files.keys(), _HEADER.encode(), inputs)


def _rescale_values(values: Array, benchmark: Benchmark) -> Array:
    """Convert objective `values` to the benchmark suite's raw values."""
    raw = benchmark.scale * values + benchmark.offset
    return raw if benchmark.scale == 1 else np.round(raw, 10)  # undo the scaling's rounding


def _make_index_entry(run: _ExportedRun) -> dict[str, object]:
    """Return the entry of `run` in the JSON index."""
    result, benchmark, variables = run.result, run.benchmark, run.variables
    solution = export_solution(_get_solution(result))
    if isinstance(solution, dict):
        solution = [solution.get(name) for name in variables]
    # JSON has no infinity, which is the value of a run that found nothing feasible.
    value = float(np.nan_to_num(_to_raw_values(run, np.array(result.best, float))))
    best = {"evals": int(result.at_best("evaluations") or 1), "y": value, "x": solution or []}
    return {"instance": benchmark.instance, "evals": result.evaluations, "best": best}


def _to_raw_values(run: _ExportedRun, values: Array) -> Array:
    """Return the suite's raw `values`. NaN, which means infeasible, becomes the worst value."""
    worst = get_sign(run.result.sense) * np.inf
    return np.where(np.isnan(values), worst, _rescale_values(values, run.benchmark))


def _get_best_values(result: Result) -> tuple[Array, Array]:
    """Return increasing evaluation counts from 1 to the last, and the best value at each."""
    trace, improvements = result.trace, result.improvements
    if improvements is None:  # a front, a noisy run, or a run from an older store
        return trace["evaluations"], trace["best"]
    counts = np.concatenate([improvements["evaluations"], trace["evaluations"][[0, -1]]])
    values = np.concatenate([improvements["best"], trace["best"][[0, -1]]])
    counts, rows = np.unique(counts, return_index=True)
    return counts, values[rows]


def _format_data_block(run: _ExportedRun) -> str:
    """Format the data rows of `run`: evaluation 1, each improvement, and the last evaluation.

    Readers require a row for evaluation 1, even if it was infeasible.
    """
    counts, values = _get_best_values(run.result)
    values = _to_raw_values(run, values)
    is_logged = np.concatenate([[True], values[1:] != values[:-1]])
    is_logged[-1] = True
    pairs = zip(counts[is_logged].tolist(), values[is_logged].tolist(), strict=True)
    return _HEADER + "".join(f"{count} {value!r}\n" for count, value in pairs)
