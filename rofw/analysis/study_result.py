"""The results of a study, and their conversion to tidy data frames."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from rofw.analysis.hypervolumes import convert_to_hypervolume
from rofw.engine.results.history import make_variables_frame
from rofw.engine.results.result import Result
from rofw.model.problems.problem import Problem
from rofw.study.planning import identity
from rofw.study.planning.combining import relabel_runs
from rofw.study.planning.notation import format_value
from rofw.study.planning.plan import Plan
from rofw.study.store.database import DEFAULT_PATH
from rofw.study.store.store import Store
from rofw.utils.errors import InputError
from rofw.utils.formatting import printable
from rofw.utils.json_values import to_json_value
from rofw.utils.params import validate_argument

if TYPE_CHECKING:
    import pandas as pd

_IDENTITY_COLUMNS = ("problem", "problem_label", "algorithm", "algorithm_label", "seed")
_OUTCOME_COLUMNS = (
    *("status", "stop", "sense", "best", "optimum", "gap"),
    *("evaluations", "iterations", "seconds", "objective_seconds", "algorithm_seconds", "reused"),
)
_MAX_LIST_LENGTH = 50


@attrs.frozen(eq=False, repr=False, slots=False)
class StudyResult:
    """The completed runs of a study, as a sequence of `Result`.

    Attributes
    ----------
    name
        The study's name.
    results
        The runs that have ended so far.
    planned
        The number of runs that the study defines.
    definition
        The study's definition, as plain values.
    software
        The versions of the software that ran the study, by name.
    problems
        The problems, by label. Empty if the study was loaded from a store.
    """

    name: str
    results: Sequence[Result]
    planned: int
    definition: Mapping[str, Any]
    software: Mapping[str, str]
    problems: Mapping[str, Problem] = attrs.field(factory=dict)

    @classmethod
    def from_plan(cls, plan: Plan, results: Sequence[Result]) -> "StudyResult":
        values = to_json_value(plan.definition.values)
        problems = {c.job.info.problem_label: c.job.problem for c in plan.configurations}
        return cls(
            plan.name, results, len(plan.tasks), values, identity.get_software_versions(), problems
        )

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "problems": {}}  # a lambda cannot be pickled

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, index: int) -> Result:
        return self.results[index]

    def __repr__(self) -> str:
        return f"<Study {printable(self.name)}: {len(self):,} of {self.planned:,} runs>"

    @functools.cached_property
    def inputs(self) -> dict[Path, str]:
        """The problems' input files with a description of each, as `check_outputs` takes them."""
        string_params = {
            v for result in self for v in result.problem_params.values() if isinstance(v, str)
        }
        return {
            Path(name): "a file that the study read" for name in string_params if Path(name).suffix
        }

    def to_pandas(self) -> "pd.DataFrame":
        """Return a data frame with one row per run.

        Parameters (such as `algorithm.t0`) and metrics are columns.
        """
        import pandas as pd

        frame = pd.DataFrame(
            [_make_run_row(result) for result in convert_to_hypervolume(self.results)]
        )
        solutions = [r.solution if isinstance(r.solution, dict) else {} for r in self.results]
        variables = make_variables_frame(solutions, (), ()).add_prefix("solution.")
        return pd.concat([frame, variables], axis=1) if variables.size else frame

    def traces(self) -> "pd.DataFrame":
        """Return all traces as one data frame. Its column `run` joins it to `to_pandas()`."""
        import pandas as pd

        lengths = [len(result.trace) for result in self]
        columns: dict[str, object] = {"run": np.repeat([result.index for result in self], lengths)}
        for name in _IDENTITY_COLUMNS:
            codes, values = pd.factorize(pd.Series([getattr(result, name) for result in self]))
            columns[name] = values.take(np.repeat(codes, lengths))
        traced = [
            result.trace for result in convert_to_hypervolume(self.results) if len(result.trace)
        ]
        for name in dict.fromkeys(name for trace in traced for name in trace):
            parts = [t[name] if name in t else np.full(len(t), np.nan) for t in traced]
            columns[name] = np.concatenate(parts)
        return pd.DataFrame(columns)


def as_study(source: StudyResult | Iterable[Result]) -> StudyResult:
    """Return `source` as a `StudyResult`, without duplicates of a configuration and seed."""
    if isinstance(source, StudyResult):
        return source
    results = validate_argument(
        "results", list(source) if isinstance(source, Iterable) else source, list[Result]
    )
    unique_results: dict[tuple[tuple[str, str], int], Result] = {}
    for result in relabel_runs(results):
        key = result.configuration, result.seed
        first = unique_results.setdefault(key, attrs.evolve(result, index=len(unique_results)))
        if first.evaluations == result.evaluations and first.best != result.best:
            raise InputError(
                f"two runs of {result.algorithm_label} on {result.problem_label} "
                f"with seed {result.seed} "
                "differ. If they are of different problems, give each a name."
            )
    name = ", ".join(dict.fromkeys(result.problem for result in results)) or "the list"
    return StudyResult(
        name,
        list(unique_results.values()),
        len(unique_results),
        {},
        identity.get_software_versions(),
    )


def _make_run_row(result: Result) -> dict[str, object]:
    """Return the row of `result` in `StudyResult.to_pandas`."""
    row = {
        "run": result.index,
        **{name: getattr(result, name) for name in (*_IDENTITY_COLUMNS, *_OUTCOME_COLUMNS)},
    }
    row |= {name: np.nan for name, value in row.items() if value is None}
    row |= {} if result.stderr is None else {"stderr": result.stderr}
    tables = {
        "problem.": {**result.design.problem_varied, **result.problem_params},
        "algorithm.": result.algorithm_params,
        "budget.": result.budget,
        "": result.metrics,
    }
    for prefix, table in tables.items():
        for key, value in table.items():
            is_nested = isinstance(value, list | dict)
            if value is not None and not (is_nested and len(value) > _MAX_LIST_LENGTH):
                row.setdefault(prefix + key, format_value(value) if is_nested else value)
    return row


def load_study(
    store: str | os.PathLike[str] = DEFAULT_PATH, study: str | int | None = None
) -> StudyResult:
    """Load a study from a store.

    Parameters
    ----------
    store
        The path of the store.
    study
        The study's name or id. By default, the latest study.

    Returns
    -------
    StudyResult
        The study's completed runs.
    """
    with Store(store) as opened:
        study_id, name = opened.find_study(study)
        planned = opened.read_planned_runs(study_id)
        return StudyResult(
            name,
            opened.read_results(study_id, planned),
            len(planned),
            *opened.read_metadata(study_id),
        )
