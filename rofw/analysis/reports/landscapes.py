"""The landscape analysis section of a report."""

import attrs

from rofw.analysis.landscape.explain import Explanation, explain
from rofw.analysis.reports.contents import ReportSection
from rofw.analysis.reports.solutions import rebuild_problem
from rofw.analysis.study_result import StudyResult
from rofw.engine.results.result import Result
from rofw.host import get_host


def explain_study_problem(study: StudyResult, result: Result) -> Explanation | str:
    """Return the landscape analysis of the problem of `result`, or the reason why there is none.

    A problem from a store is rebuilt only if it is `reproducible`, so that evaluating it is safe.
    """
    problem = study.problems.get(result.problem_label)
    family = get_host().catalog["problem"].get(result.problem)
    if problem is None and family and family.reproducible:
        problem = rebuild_problem(result)
    if problem is None:
        return (
            "This problem cannot be rebuilt from the store. "
            "Use rofw explain, or rofw run with --explain."
        )
    return attrs.evolve(explain(problem), problem=result.problem_label)


def make_landscape_section(label: str, explanation: Explanation | str) -> ReportSection:
    title = f"{label} landscape"
    if isinstance(explanation, str):
        return ReportSection(title, caveats=[explanation])
    return ReportSection(title, explanation.sentences, charts=list(explanation.charts.values()))
