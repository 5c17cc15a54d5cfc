"""Renaming, deleting and combining the studies of a store."""

import os
from collections.abc import Sequence
from typing import Any

import attrs

from rofw.engine.results.result import RunInfo
from rofw.study.planning.combining import relabel_runs
from rofw.study.store.store import Store
from rofw.utils.errors import InputError


def _validate_study_name(name: str) -> str:
    """Return `name` stripped. Reject a blank name, or digits that could be mistaken for an ID."""
    if not name.strip() or name.strip().isdigit():
        raise InputError(f"a study's name needs a letter, so that it is no id: not {name!r}")
    return name.strip()


class StoreEditor(Store):
    """An existing store, opened for writing."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        Store(path).close()  # raises if there is no store, instead of creating one
        super().__init__(path, create=True)

    def rename_study(self, study: int, name: str) -> None:
        with self._open_transaction():
            self._connection.execute(
                "UPDATE studies SET name = ? WHERE id = ?", (_validate_study_name(name), study)
            )

    def delete_study(self, study: int) -> None:
        """Delete `study` and the runs that no other study references. Journals are kept."""
        exclusive_runs = """SELECT run FROM members WHERE study = ?1
            EXCEPT SELECT run FROM members WHERE study != ?1"""
        with self._open_transaction():
            for statement in (
                f"DELETE FROM histories WHERE run IN ({exclusive_runs})",
                f"DELETE FROM fronts WHERE run IN ({exclusive_runs})",
                f"DELETE FROM improvements WHERE run IN ({exclusive_runs})",
                f"DELETE FROM runs WHERE id IN ({exclusive_runs})",
                "UPDATE runs SET made_by = NULL WHERE made_by = ?1",
                "DELETE FROM members WHERE study = ?1",
                "DELETE FROM configurations WHERE study = ?1",
                # Keep the row, so that its ID is not reused while another command still refers to
                # it.
                "UPDATE studies SET name = NULL, definition = NULL, software = NULL WHERE id = ?1",
            ):
                self._connection.execute(statement, [study])

    def combine_studies(self, studies: Sequence[int], name: str) -> int:
        """Create a study called `name` that references the runs of `studies`, and return its ID.

        Among duplicate runs, the latest successful one is used, or else the latest.
        """
        query = """SELECT run, status = 'ok' FROM members LEFT JOIN runs ON runs.id = run
            WHERE study = ? ORDER BY position"""
        with self._open_transaction():
            planned = relabel_runs(
                [info for study in studies for info in self.read_planned_runs(study)]
            )
            stored_runs = [row for study in studies for row in self.query_rows(query, study)]
            infos: dict[tuple[str, str], RunInfo] = {}
            chosen_runs: dict[tuple[tuple[str, str], int], tuple[int, int]] = {}
            for info, (run, is_ok) in zip(planned, stored_runs, strict=True):
                infos.setdefault(info.configuration, attrs.evolve(info, index=0))
                key = info.configuration, info.seed
                chosen_runs[key] = max(chosen_runs.get(key, (0, 0)), (is_ok or 0, run or 0))
            configuration_indices = {
                configuration: number for number, configuration in enumerate(infos)
            }
            run_entries = [
                (configuration_indices[c], seed, run or None)
                for (c, seed), (_, run) in chosen_runs.items()
            ]
            metadata = [self.read_metadata(study) for study in studies]
            study = self._insert_study(
                _validate_study_name(name), *map(_merge_metadata, zip(*metadata, strict=True))
            )
            return self._append_to_study(study, list(infos.values()), run_entries).study_id


def _merge_metadata(tables: Sequence[dict[str, Any]]) -> dict[str, object]:
    """Merge definitions or software versions: unite lists, and join distinct strings."""
    merged: dict[str, object] = {}
    for key in dict.fromkeys(key for table in tables for key in table if key != "name"):
        values = [table[key] for table in tables if key in table]
        if all(isinstance(value, list) for value in values):
            merged[key] = list({repr(item): item for value in values for item in value}.values())
        else:
            merged[key] = (
                ", ".join(dict.fromkeys(values)) if isinstance(values[0], str) else values[0]
            )
    return merged
