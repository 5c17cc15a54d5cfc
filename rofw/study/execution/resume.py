"""Find a run's journal, and verify that its values belong to the current problem."""

import json
import math
import re
import secrets
from collections.abc import Callable, Mapping

import attrs
import numpy as np

from rofw.engine.job import Job
from rofw.jit.compile import compiled
from rofw.model.evaluators.buffer import compute_key
from rofw.model.evaluators.evaluations import Evaluations, sum_violations
from rofw.model.problems.problem import Problem
from rofw.study.planning import identity
from rofw.study.store.journal import (
    Journal,
    JournalHeader,
    StoredJournal,
    VectorLayout,
    find_column_order,
    iterate_evaluations,
)
from rofw.utils.containers import Array
from rofw.utils.digests import compute_digest, digest_content
from rofw.utils.errors import InputError

Evaluate = Callable[[Array], Evaluations]
_RELATIVE_TOLERANCE = 1e-12  # by which a reordered sum may change a value


def open_journal(job: Job) -> Journal:
    assert job.journal
    return Journal(job.journal.path, job.journal.name, job.problem.space, job.journal.on_write)


def find_journal(job: Job, journal: Journal, jobs: int) -> StoredJournal | None:
    """Return the stored journal with the most successes, preferring one of identical code."""
    found = journal.list_stored("name = ?", journal.name)
    if not journal.name:  # a standalone run owns the file, and uses its latest journal
        return found[-1] if found else None
    found = found or _list_format_2_journals(job, journal, jobs)[:1]
    return max(
        found,
        key=lambda s: (
            s.success_count > 0,
            s.header.identity == job.identity,
            s.success_count,
            s.id,
        ),
        default=None,
    )


def start_journal(job: Job, journal: Journal, jobs: int) -> None:
    journal.create(_make_header(job, jobs))


def resume_from_journal(job: Job, journal: Journal, jobs: int, evaluate: Evaluate | None) -> Job:
    """Return a job that replays the journal, or that starts from its evaluations.

    `evaluate` calls the objective, and is None for ask-and-tell. If the journal belongs to another
    problem, a standalone run raises `InputError`, and a run in a study starts a new journal.
    """
    stored, header = find_journal(job, journal, jobs), _make_header(job, jobs)
    retries_failures = evaluate is not None  # failures reported through `tell` are kept
    if stored and (stored.success_count or (stored.failure_count and not retries_failures)):
        if not (mismatch := _describe_mismatch(job, journal, stored, evaluate)):
            journal.take_over(stored, header, retries_failures)
            return attrs.evolve(job, earlier=_read_inherited(job, journal))
        if not journal.name:
            raise InputError(
                f"{journal.path}: {mismatch}. To resume it, undo that change. "
                "To start over, give journal= another file."
            )
    journal.create(header)
    return job


def _read_inherited(job: Job, journal: Journal) -> Array | None:
    """Return the solutions that `journal` inherited from another setup, or None."""
    space = job.problem.space
    rows = np.empty((journal.inherited_count, space.n), space.dtype)
    for row, record in zip(rows, journal.iterate_stored(), strict=False):
        row[:] = record.solutions[0]
    return rows if len(rows) else None


def _make_header(job: Job, jobs: int) -> JournalHeader:
    layout = VectorLayout.from_space(job.problem.space)
    setup = _compute_setup_digest(
        job, jobs, identity.compute_source_digest(), identity.get_library_versions()
    )
    if not job.budget.evals and not job.budget.iterations:
        setup = secrets.token_hex()  # a run with only a time limit cannot be replayed
    subject = _describe_subject(job.problem)
    return JournalHeader(
        subject, job.info.seed, compute_digest(setup, layout.names), job.identity, layout
    )


def _compute_setup_digest(job: Job, jobs: int, source: str, libraries: Mapping[str, str]) -> str:
    """Return a digest of everything besides the problem that determines the run's trajectory."""
    starts = None if job.starts is None else job.starts.tolist()
    run = (
        identity.compute_component_key(job.algorithm),
        job.budget.params,
        starts,
        job.problem.noisy,
    )
    return compute_digest(*run, job.info.seed, jobs, source, libraries)


def _describe_subject(problem: Problem) -> str:
    """Return the sense and the space as text, which is all that format 2 knows of a problem."""
    space = problem.space
    roles = [
        role for role, function in problem.functions.items() if function and role != "objective"
    ]
    sense = f"{problem.sense} under {' and '.join(roles)}" if roles else str(problem.sense)
    if space.variables:
        return f"{sense} over " + re.sub(" at 0x[0-9a-f]+", "", repr(space.variables))
    limits = [np.asarray(getattr(space, name, None)).tolist() for name in ("low", "high", "sizes")]
    return f"{sense} over {space} ({compute_digest(limits)[:8]})"


def _sort_sets(subject: str) -> str:
    """Sort the elements of the set literals in `subject`, whose order differs between processes."""
    return re.sub(r"(?<=\{)[^{}:]+(?=\})", lambda m: ", ".join(sorted(m[0].split(", "))), subject)


def _list_format_2_journals(job: Job, journal: Journal, jobs: int) -> list[StoredJournal]:
    """Find this run's journal by its setup, since format 2 named some by a pickle's digest."""
    query = """SELECT DISTINCT software FROM studies JOIN configurations ON study = id
        WHERE json_extract(info, '$.problem') = ?"""
    condition = "identity IS NULL AND name != '' AND seed = ?"
    if not (unidentified := journal.list_stored(condition, str(job.info.seed))):
        return []
    setups = set()
    for (text,) in journal.query_rows(query, job.info.problem):
        software = json.loads(text)
        libraries = {name: software.get(name) for name in ("numpy", "numba", "scipy")}
        setups.add(_compute_setup_digest(job, jobs, software.get("source"), libraries))
    found = [stored for stored in unidentified if stored.header.setup in setups]
    # Only a deterministic objective can be re-evaluated to choose among multiple journals.
    return found if len(found) == 1 or not job.problem.noisy else []


def _describe_mismatch(
    job: Job, journal: Journal, stored: StoredJournal, evaluate: Evaluate | None
) -> str | None:
    """Return why the stored values are not this problem's, or None if they are."""
    assert job.identity
    stored_identity, subject = stored.header.identity, _describe_subject(job.problem)
    is_same_subject = _sort_sets(stored.header.subject) == _sort_sets(subject)
    subject_mismatch = f"this journal is of {stored.header.subject:.300}, not of {subject:.300}"
    if stored_identity is None:
        if not is_same_subject:
            return subject_mismatch
    elif changes := job.identity.describe_changes(stored_identity):
        is_clear = is_same_subject or job.problem.space.variables
        cause = "this journal is of another problem" if is_clear else subject_mismatch
        return f"{cause}: {'; '.join(changes[:4])}"
    edited = (
        " and ".join(job.identity.list_edited_code(stored_identity))
        if stored_identity
        else "the problem"
    )
    if not edited or not evaluate:
        return None
    if job.problem.noisy:
        advice = "and a noisy objective cannot show that its values are still the same"
        return f"{edited} has changed, {advice}" if stored_identity else None
    difference = _compare_one_evaluation(job.problem, journal, stored, evaluate)
    return difference and f"{edited} has changed: {difference}"


def _compare_one_evaluation(
    problem: Problem, journal: Journal, stored: StoredJournal, evaluate: Evaluate
) -> str | None:
    """Re-evaluate the best stored solution. Describe how its scores differ, or return None."""
    layout = stored.header.layout
    rows = iterate_evaluations(journal, stored.id, layout, find_column_order(layout, problem.space))
    successes = (record for record, _ in rows if record.status == "ok")
    old = min(successes, key=lambda record: _rank_for_comparison(problem, record))
    new = evaluate(old.solutions[0].astype(problem.space.dtype))
    constraints = [record.constraint_values for record in (old, new)]
    if problem.terms or problem.deltas:  # a local search stores only the total violation
        constraints = [sum_violations(matrix)[:, np.newaxis] for matrix in constraints]
    for name, before, now in (
        ("value", old.values[0], new.values[0]),
        ("constraint values", constraints[0][0], constraints[1][0]),
    ):
        if before.shape != now.shape or not np.allclose(before, now, _RELATIVE_TOLERANCE, atol=0):
            texts = (f"{part.tolist()!s:.200}" for part in (before, now))
            return "a solution that had the {} {} now has {}".format(name, *texts)
    return None


def _rank_for_comparison(problem: Problem, scores: Evaluations) -> tuple[bool, float, float]:
    """Return a sort key that prefers the best solution, but not a cost of 0 or infinity.

    Those costs would not reveal that the objective has been rescaled.
    """
    cost = float(np.ravel(problem.signs * scores.values)[0])
    return cost == 0 or math.isinf(cost), float(sum_violations(scores.constraint_values)[0]), cost
