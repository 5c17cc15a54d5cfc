"""Relabel runs from multiple studies, so that each label identifies one problem or algorithm."""

import json
from collections.abc import Mapping, Sequence
from typing import TypeVar

import attrs

from rofw.engine.results.result import RunInfo
from rofw.study.planning.labels import disambiguate_label
from rofw.utils.containers import group_by

Run = TypeVar("Run", bound=RunInfo)


def _make_key(*parts: object) -> str:
    return json.dumps(parts, sort_keys=True, default=str)


def _split_keys_by_digest(keys: Sequence[str], digests: Sequence[str]) -> list[str]:
    """Append a run's digest to its key if runs with that key differ in their code or files.

    An empty digest means unknown, and does not count as a difference.
    """
    digests_by_key = group_by(
        {pair for pair in zip(keys, digests, strict=True) if pair[1]}, lambda p: p[0]
    )
    return [
        key + run_digest if len(digests_by_key.get(key, ())) > 1 else key
        for key, run_digest in zip(keys, digests, strict=True)
    ]


def _make_problem_key(run: RunInfo) -> str:
    """Return a key for the run's problem. One without parameters is identified by its label."""
    identifier = run.problem_params or run.problem_label
    return _make_key(run.problem, identifier, run.sense, run.objectives, run.start_label)


def _describe_configuration(run: RunInfo) -> dict[str, object]:
    return {"name": run.algorithm, **run.given_params, **run.budget}


def _assign_labels(
    keys: Sequence[str], labeled_params: Sequence[tuple[str, Mapping[str, object]]]
) -> list[str]:
    """Return a label for each of `keys`: its first in `labeled_params`, made unique if shared."""
    first: dict[str, tuple[str, Mapping[str, object]]] = {}
    for key, pair in zip(keys, labeled_params, strict=True):
        first.setdefault(key, pair)
    found: dict[str, str] = {}
    for label, label_keys in group_by(first, lambda key: first[key][0]).items():
        found.update(
            zip(
                label_keys,
                disambiguate_label(label, [first[key][1] for key in label_keys]),
                strict=True,
            )
        )
    return [found[key] for key in keys]


def relabel_runs(runs: Sequence[Run]) -> list[Run]:
    """Return `runs` with equal labels for equal problems and algorithms, and distinct otherwise."""
    problems = _assign_labels(
        _split_keys_by_digest(
            [*map(_make_problem_key, runs)], [run.design.problem_key for run in runs]
        ),
        [(r.problem_label, {**r.problem_params, "start": r.start_label or None}) for r in runs],
    )
    relabeled = {}
    for problem, indices in group_by(range(len(runs)), problems.__getitem__).items():
        problem_runs = [runs[index] for index in indices]
        labeled_params = [
            (run.algorithm_label, _describe_configuration(run)) for run in problem_runs
        ]
        keys = _split_keys_by_digest(
            [_make_key(*pair) for pair in labeled_params],
            [run.design.algorithm_key for run in problem_runs],
        )
        for index, run, label in zip(
            indices, problem_runs, _assign_labels(keys, labeled_params), strict=True
        ):
            design = run.design
            if label != run.algorithm_label:
                design = design._replace(algorithm_entry=label, algorithm_varied={})
            relabeled[index] = attrs.evolve(
                run, problem_label=problem, algorithm_label=label, design=design
            )
    return [relabeled[index] for index in range(len(runs))]
