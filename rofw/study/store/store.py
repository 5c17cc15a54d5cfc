"""The studies and results in a store."""

import contextlib
import datetime
import json
import warnings
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from rofw.engine.results.result import Result, RunInfo
from rofw.study.planning import identity
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.entries import make_portable_values
from rofw.study.planning.plan import Plan, Task
from rofw.study.store.database import CORRUPTION_ERRORS, Database
from rofw.study.store.encoding import (
    decode_result,
    decode_run_info,
    encode_optional_parts,
    encode_result,
)
from rofw.utils.errors import InputError, make_unknown_name_error
from rofw.utils.json_values import to_json_value


class StudySummary(NamedTuple):
    """A stored study, with the numbers of its planned, finished and failed runs."""

    id: int
    name: str
    started: str
    planned_count: int
    finished_count: int
    failed_count: int


class StudyLocation(NamedTuple):
    """A stored study's ID, and the position in that study of a plan's first run."""

    study_id: int
    first_position: int


def _encode_definition(definition: StudyDefinition, store_path: Path) -> object:
    """Return `definition` as JSON values, with paths relative to the store's directory."""
    with contextlib.suppress(InputError, TypeError):  # it holds objects instead of names
        named = {key: value for key, value in definition.values.items() if key == "name"}
        return to_json_value(named | make_portable_values(definition, store_path.resolve().parent))
    return to_json_value(definition.values)


def _is_reusable(result: Result) -> bool:
    """Return False if the run ended in a failed evaluation, which resuming will retry."""
    history = result.history
    ends_with_last = history and history.evaluations[-1] == result.evaluations
    return not (history and ends_with_last and history.statuses[-1] != "ok")


class Store(Database):
    """Reads and writes the studies, configurations and results in a database."""

    def find_reusable_runs(self, tasks: Iterable[Task]) -> dict[int, int]:
        """Return the ID of the latest successful run of each task that has one, by task index."""
        query = "SELECT max(id) FROM runs WHERE key = ? AND status = 'ok'"
        with self.translate_read_errors():
            found = [
                (t.info.index, *self._connection.execute(query, [t.key]).fetchone()) for t in tasks
            ]
        return {index: run for index, run in found if run is not None}

    def exclude_from_reuse(self, tasks: Sequence[Task]) -> None:
        """Keep the tasks' stored runs and journals from being reused. They can still be read."""
        with self._open_transaction():
            keys, names = ([task.key] for task in tasks), ([task.journal_name] for task in tasks)
            self._connection.executemany("UPDATE runs SET key = NULL WHERE key = ?", keys)
            if stored := self.list_resumable_journals():
                update = "UPDATE journals SET name = NULL WHERE name = ?"
                self._connection.executemany(update, (name for name in names if name[0] in stored))

    def list_resumable_journals(self) -> set[str]:
        """Return the names of the journals that have at least one successful evaluation."""
        query = """SELECT name FROM journals WHERE id IN
            (SELECT journal FROM evaluations WHERE status = 'ok')"""
        return {name for (name,) in self.query_rows(query)}

    def register_plan(
        self, plan: Plan, reused: dict[int, int], target_study_id: int | None = None
    ) -> StudyLocation:
        """Record `plan` as a new study, or append it to `target_study_id` if that study exists.

        `reused` maps task indices to the IDs of stored runs.
        """
        infos = [configuration.job.info for configuration in plan.configurations]
        run_entries = [
            (t.configuration_index, t.info.seed, reused.get(i)) for i, t in enumerate(plan.tasks)
        ]
        texts = _encode_definition(plan.definition, self.path), identity.get_software_versions()
        with self._open_transaction():
            target_rows = list(
                self.query_rows(
                    "SELECT id FROM studies WHERE id = ? AND name NOT NULL", target_study_id
                )
            )
            return self._append_to_study(
                target_study_id
                if target_study_id and target_rows
                else self._insert_study(plan.name, *texts),
                infos,
                run_entries,
            )

    def _insert_study(self, name: str, definition: object, software: Mapping[str, object]) -> int:
        started = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        # The name may come from a file name, whose bytes need not be UTF-8.
        row = (
            name.encode(errors="replace").decode(),
            started,
            json.dumps(definition),
            json.dumps(software),
        )
        return (
            self._connection.execute("INSERT INTO studies VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
            or 0
        )

    def _append_to_study(
        self,
        study: int,
        infos: Sequence[RunInfo],
        run_entries: Sequence[tuple[int, int, int | None]],
    ) -> StudyLocation:
        """Append the configurations `infos` and the planned runs `run_entries` to `study`.

        Each entry is `(index in infos, seed, run ID or None)`.
        """
        [(configuration_count,)], [(first_position,)] = (
            self.query_rows(f"SELECT count(*) FROM {table} WHERE study = ?", study)
            for table in ("configurations", "members")
        )
        texts = (json.dumps(attrs.asdict(i, recurse=False), default=attrs.asdict) for i in infos)
        self._connection.executemany(
            "INSERT INTO configurations VALUES (?, ?, ?)",
            ((study, number, text) for number, text in enumerate(texts, configuration_count)),
        )
        self._connection.executemany(
            "INSERT INTO members VALUES (?, ?, ?, ?, ?)",
            (
                (study, i, configuration_count + n, str(seed), run)
                for i, (n, seed, run) in enumerate(run_entries, first_position)
            ),
        )
        return StudyLocation(study, first_position)

    def add_results(self, location: StudyLocation, finished: Iterable[tuple[Task, Result]]) -> None:
        """Store the `finished` results in one transaction, and link them to their study."""
        study, first_position = location.study_id, location.first_position
        with self._open_transaction():
            for task, result in finished:
                run = self._connection.execute(
                    "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    (
                        task.key if _is_reusable(result) else None,
                        result.status,
                        study,
                        *encode_result(result),
                    ),
                ).lastrowid
                for table, blob in encode_optional_parts(result).items():
                    self._connection.execute(f"INSERT INTO {table} VALUES (?, ?)", (run, blob))
                self._connection.execute(
                    "UPDATE members SET run = ? WHERE study = ? AND position = ?",
                    (run, study, first_position + result.index),
                )

    def list_studies(self) -> list[StudySummary]:
        """Return a summary of each study, oldest first."""
        query = """
            SELECT studies.id, name, started, count(*),
                count(nullif(status = 'ok', 0)), count(nullif(status = 'failed', 0))
            FROM studies JOIN members ON study = studies.id LEFT JOIN runs ON runs.id = run
            GROUP BY studies.id ORDER BY studies.id"""
        return [StudySummary(*row) for row in self.query_rows(query)]

    def find_study(self, name_or_id: str | int | None) -> tuple[int, str]:
        """Return the ID and name of the latest study that matches `name_or_id`.

        A name takes precedence over an ID, and None matches every study.
        """
        studies: list[tuple[int, str]] = list(
            self.query_rows("SELECT id, name FROM studies WHERE name NOT NULL ORDER BY -id")
        )
        if not studies:
            raise InputError(f"{self.path}: the store holds no study")
        named = [study for study in studies if name_or_id in (None, study[1])]
        if matches := named or [study for study in studies if str(study[0]) == str(name_or_id)]:
            return matches[0]
        raise make_unknown_name_error(
            f"study in {self.path}", name_or_id, {name for _, name in studies}
        )

    def read_metadata(self, study: int) -> tuple[dict[str, Any], dict[str, str]]:
        """Return the definition of `study`, and the versions of the software that ran it."""
        with self.translate_read_errors():
            [texts] = self.query_rows(
                "SELECT definition, software FROM studies WHERE id = ?", study
            )
            return json.loads(texts[0]), json.loads(texts[1])

    def read_planned_runs(self, study: int) -> list[RunInfo]:
        """Return the `RunInfo` of every run of `study` in order, whether finished or not."""
        configurations_query = "SELECT info FROM configurations WHERE study = ? ORDER BY number"
        runs_query = (
            "SELECT position, configuration, seed FROM members WHERE study = ? ORDER BY position"
        )
        with self.translate_read_errors():
            infos = [
                decode_run_info(json.loads(text))
                for (text,) in self.query_rows(configurations_query, study)
            ]
            runs = self.query_rows(runs_query, study)
            return [attrs.evolve(infos[n], seed=int(seed), index=i) for i, n, seed in runs]

    def read_results(
        self,
        study: int,
        planned: list[RunInfo],
        skipped_indices: Container[int] = (),
        first_position: int = 0,
    ) -> list[Result]:
        """Return the stored results of `study`, except those in `skipped_indices`.

        `planned` describes its runs from `first_position` on. A corrupt result is omitted with a
        warning.
        """
        positions_query = """SELECT position - ?2, run FROM members
            WHERE study = ?1 AND run NOT NULL AND position >= ?2 AND position < ?3
            ORDER BY position"""
        query = """SELECT made_by, outcome, solution, trace, history, front, improvements
            FROM runs LEFT JOIN histories h ON h.run = id LEFT JOIN fronts f ON f.run = id
            LEFT JOIN improvements i ON i.run = id WHERE id = ?"""
        results, damaged = [], []
        for position, run in list(
            self.query_rows(positions_query, study, first_position, first_position + len(planned))
        ):
            if position in skipped_indices:
                continue
            try:
                made_by, *stored = self._connection.execute(query, [run]).fetchone()
                results.append(decode_result(planned[position], made_by != study, *stored))
            except CORRUPTION_ERRORS:
                damaged.append(position + first_position)
        if damaged:
            listed = f"{', '.join(map(str, damaged)):.100}"
            warnings.warn(
                f"{self.path}: the store is damaged, so these runs are left out: {listed}",
                stacklevel=3,
            )
        return results
