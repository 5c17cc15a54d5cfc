"""Conversion of `RunInfo` and `Result` to and from the rows of the store."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rofw.engine.results.front import Front
from rofw.engine.results.history import History
from rofw.engine.results.result import Design, Result, RunInfo
from rofw.engine.results.trace import Trace
from rofw.host import get_host
from rofw.model.problems.metrics import Metric
from rofw.utils.containers import Array
from rofw.utils.literals import dump_json, load_json

_OUTCOME_FIELDS = (
    *("algorithm_params", "optimum", "status", "stop", "best", "stderr"),
    *("evaluations", "iterations", "seconds", "objective_seconds"),
    *("metrics", "message", "contributions", "broken"),
)


def decode_run_info(stored: dict[str, Any]) -> RunInfo:
    """Build a `RunInfo` from its `stored` JSON object, filling in what older formats lack."""
    if "declared_metrics" in stored:
        metrics = tuple(Metric(**metric) for metric in stored["declared_metrics"])
    else:  # format 1 did not store them, so use those of the problem's plugin
        family = get_host().catalog["problem"].get(stored["problem"])
        metrics = family.declared_metrics if family and stored["problem_params"] else ()
    stored = {"given_params": stored["algorithm_params"], **stored}
    return RunInfo(**{**stored, "design": Design(*stored["design"]), "declared_metrics": metrics})


def _compress_floats(numbers: ArrayLike) -> bytes:
    return zlib.compress(np.asarray(numbers, "<f8").tobytes(), 1)


def _decompress_floats(compressed: bytes) -> Array:
    return np.frombuffer(bytearray(zlib.decompress(compressed)), "<f8")


def encode_result(result: Result) -> tuple[str, bytes | None, bytes]:
    """Return the `outcome`, `solution` and `trace` columns of the `runs` table for `result`."""
    outcome = {name: getattr(result, name) for name in _OUTCOME_FIELDS}
    solution = result.solution if result.closest is None else result.closest
    outcome["is_closest"] = result.closest is not None
    if isinstance(solution, dict):
        outcome["named"], solution = solution, None
    outcome["columns"] = list(result.trace)
    outcome["whole"] = solution is not None and solution.dtype.kind == "i"
    trace = _compress_floats(list(result.trace.columns.values()))
    return dump_json(outcome), None if solution is None else _compress_floats(solution), trace


def encode_optional_parts(result: Result) -> dict[str, bytes]:
    """Return the encoded history, front and improvements that `result` has, by table name."""
    parts = {
        table: zlib.compress(part.to_json().encode(), 1)
        for table, part in (("histories", result.history), ("fronts", result.front))
        if part is not None
    }
    if result.improvements is not None:
        parts["improvements"] = _compress_floats(list(result.improvements.columns.values()))
    return parts


def decode_result(
    info: RunInfo,
    reused: bool,
    text: str,
    solution: bytes | None,
    trace: bytes,
    history: bytes | None,
    front: bytes | None,
    improvements: bytes | None,
) -> Result:
    """Rebuild a `Result` from the output of `encode_result` and `encode_optional_parts`."""
    outcome = load_json(text)
    names, dtype = outcome.pop("columns"), np.int64 if outcome.pop("whole") else np.float64
    columns = dict(
        zip(names, _decompress_floats(trace).reshape(len(names), -1) if names else (), strict=True)
    )
    for name in columns.keys() & {"iteration", "evaluations"}:
        columns[name] = columns[name].astype(np.int64)
    field = "closest" if outcome.pop("is_closest", False) else "solution"
    outcome["history"] = history and History.from_json(zlib.decompress(history))
    outcome["front"] = None if front is None else Front.from_json(zlib.decompress(front))
    if improvements is not None:
        counts, values = _decompress_floats(improvements).reshape(2, -1)
        outcome["improvements"] = Trace({"evaluations": counts.astype(np.int64), "best": values})
    outcome[field] = (
        outcome.pop("named", None)
        if solution is None
        else _decompress_floats(solution).astype(dtype)
    )
    return Result.from_run_info(info, **outcome, trace=Trace(columns), reused=reused)
