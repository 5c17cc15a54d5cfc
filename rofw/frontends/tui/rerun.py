"""Running a row's problem again with other parameters."""

from rofw.frontends.tui.study_state import ConfigurationRow, StudyState
from rofw.study.planning.definition import StudyDefinition
from rofw.study.planning.entries import select_non_default_params
from rofw.study.planning.notation import format_value
from rofw.study.planning.plan import Plan, make_plan


def make_algorithm_entry(row: ConfigurationRow) -> dict[str, object]:
    """Return the study entry of the row's algorithm, with its non-default parameters."""
    info = row.info
    return {
        "name": info.algorithm,
        **select_non_default_params("algorithm", info.algorithm, info.algorithm_params),
    }


def get_calibrated_params(row: ConfigurationRow) -> dict[str, object]:
    """Return the parameter values that the row's algorithm calibrated in its first run."""
    effective_params = next((result.algorithm_params for result in row.results.values()), {})
    return {
        key: value
        for key, value in effective_params.items()
        if row.info.given_params.get(key, 0) is None
    }


def make_rerun_plan(
    study_state: StudyState, row: ConfigurationRow, entry: dict[str, object]
) -> Plan:
    """Plan the algorithm `entry` with the problem, budget, seeds and stopping observers of `row`.

    The new configuration gets a label that is unique for that problem in `study_state`.
    """
    info = row.info
    stored_problem = {
        "name": info.problem,
        **select_non_default_params("problem", info.problem, info.problem_params),
    }
    problem = {"name": row.job.problem} if row.job else stored_problem
    assignments = [f"{key}={format_value(value)}" for key, value in entry.items() if key != "name"]
    label = base_label = " ".join([str(entry["name"]), *assignments])
    used_labels = {
        other_row.info.algorithm_label for other_row in study_state.get_same_problem_rows(row)
    }
    for number in range(2, len(used_labels) + 2):
        label = f"{base_label} #{number}" if label in used_labels else label
    study: dict[str, object] = {
        "name": f"{info.problem_label}: {label}",
        "problems": [{**problem, "label": info.problem_label}],
        "algorithms": [{**entry, "label": label}],
        "observers": list(row.job.stoppers) if row.job else [],
        "budget": dict(info.budget),
        "seeds": list(row.seeds.values()),
    }
    if row.job and row.job.starts is not None:
        study["start"] = row.job.problem.space.shown_rows(row.job.starts)
    return make_plan(StudyDefinition.from_source(study))
