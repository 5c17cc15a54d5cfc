"""The public API. The `rofw` package imports these names lazily, on first access."""

from rofw.analysis.landscape.explain import Explanation, explain
from rofw.analysis.plotting.style import label_axes
from rofw.analysis.reports.export import export_csv
from rofw.analysis.reports.ioh import export_ioh
from rofw.analysis.reports.plots import plot_curves, plot_study
from rofw.analysis.reports.report import charts_of, write_report
from rofw.analysis.study_result import StudyResult, load_study
from rofw.analysis.suite.comparison import AlgorithmComparison, compare_algorithms
from rofw.engine.protocol.algorithm import Algorithm, Requests, Stage, check_memory
from rofw.engine.protocol.budget import Budget
from rofw.engine.protocol.populations import (
    Batch,
    ConstraintRequest,
    ConstraintResult,
    FirstCompleted,
    Generations,
)
from rofw.engine.protocol.run import Run
from rofw.engine.protocol.strategy import Strategy
from rofw.engine.protocol.walk import (
    ACCEPT,
    ACCEPT_SHORTLISTED,
    CANDIDATE,
    OWN_MOVE,
    RANDOM_MOVE,
    RANDOM_SOLUTION,
    REJECT,
    ROLLBACK,
    LocalSearch,
    Walk,
    add_evaluations,
    begin_compound_move,
    checkpoint,
    checkpoint_cost,
    continue_iteration,
    current_cost,
    finish,
    get_remaining_evaluations,
    progress,
    report_applied_move,
    set_rejection_threshold,
    shortlist,
)
from rofw.engine.results.chart import Chart
from rofw.engine.results.events import Iteration, Observer, Stop, Stopper
from rofw.engine.results.front import Front
from rofw.engine.results.history import History
from rofw.engine.results.result import Interrupted, Result, RunInfo
from rofw.engine.results.trace import Trace
from rofw.frontends.api.ask_tell import Search
from rofw.frontends.api.optimize import maximize, minimize, optimize
from rofw.frontends.api.studies import run_study
from rofw.hookspecs import hookimpl
from rofw.host import get_algorithm, get_observer, get_problem, list_strategies, load_plugin
from rofw.jit.blas import one_blas_thread
from rofw.jit.compile import compiled
from rofw.jit.decorator import Kernel, kernel, trust_kernels
from rofw.jit.evaluation_log import EvaluationLog, commit_log_row, get_log_row
from rofw.jit.excluded_time import exclude_from_timing, late_import
from rofw.jit.primitives import (
    Record,
    copy,
    leading_zeros,
    local,
    popcount,
    rarely,
    record,
    write_back,
)
from rofw.jit.random import Rng, below, make_rng, normal, random_bits, uniform
from rofw.jit.structures import RaggedArray, SparseSet, group_by_key, make_sparse_set, mark
from rofw.model.evaluators.values import WORST
from rofw.model.problems.chains import Chains
from rofw.model.problems.distances import Distances
from rofw.model.problems.metrics import Metric
from rofw.model.problems.pictures import Bars, Drawing, Grid, Picture
from rofw.model.problems.problem import Benchmark, Problem, ProblemFamily
from rofw.model.spaces.capabilities import Domains, Enumeration, SpaceCapability
from rofw.model.spaces.crossovers import Crossover
from rofw.model.spaces.integers import Bits, Integers
from rofw.model.spaces.moves import BreakCounts, ConflictTable, Delta, Move, Moves, new_move
from rofw.model.spaces.named import Named
from rofw.model.spaces.permutations import Permutation
from rofw.model.spaces.reals import Reals, reflect
from rofw.model.spaces.space import Space
from rofw.model.spaces.subset import Subset
from rofw.model.spaces.variables import Choice, Int, Real, parse_variable
from rofw.model.terms.terms import Terms
from rofw.parallel.programs import run_program
from rofw.staging import make_stage, supports_problem
from rofw.utils.containers import Array
from rofw.utils.errors import InputError, ObjectiveError, make_unknown_name_error, prefix_errors
from rofw.utils.files.numbers import MISSING, is_number
from rofw.utils.files.output import write_atomically, write_file
from rofw.utils.files.rows import SPREADSHEETS
from rofw.utils.files.tables import Table, read_table
from rofw.utils.files.text import Line, read_bytes, read_text, scan_lines, uncompressed_name
from rofw.utils.formatting import brief, duration, numeral, printable, spreadsheet_text
from rofw.utils.limits import MOST_VARIABLES
from rofw.utils.params import param

# Each comment is a heading of docs/api.md.
# fmt: off
__all__ = [  # noqa: RUF022
    # Users: solving a problem
    "minimize", "maximize", "optimize", "Search", "Problem", "get_problem", "get_algorithm",
    "get_observer", "load_plugin", "kernel", "InputError", "ObjectiveError", "Interrupted",
    "Terms", "explain", "Explanation",
    # Users: spaces
    "Bits", "Subset", "Integers", "Permutation", "Reals", "Real", "Int", "Choice", "Named",
    "Space", "MOST_VARIABLES",
    # Users: results
    "Result", "RunInfo", "Front", "Trace", "History", "Iteration",
    # Users: studies and reports
    "run_study", "load_study", "StudyResult", "write_report", "plot_curves", "plot_study",
    "charts_of", "export_csv", "export_ioh",
    "compare_algorithms", "AlgorithmComparison",
    # Plugin authors: declaring
    "hookimpl", "param", "make_unknown_name_error", "prefix_errors", "check_memory",
    "parse_variable",
    # Plugin authors: problems
    "ProblemFamily", "Delta", "Move", "Moves", "new_move", "Crossover", "Distances", "Metric",
    "ConflictTable", "BreakCounts", "Chains", "Benchmark", "Picture", "Drawing", "Grid", "Bars",
    # Plugin authors: spaces
    "Domains", "Enumeration", "SpaceCapability",
    # Plugin authors: algorithms
    "Algorithm", "Run", "Budget", "Requests", "Batch", "ConstraintRequest", "ConstraintResult",
    "FirstCompleted", "Generations", "Stage", "WORST",
    # Plugin authors: strategies
    "Strategy", "list_strategies", "make_stage", "supports_problem",
    # Plugin authors: local searches
    "LocalSearch", "Walk", "progress", "current_cost", "finish", "continue_iteration", "shortlist",
    "set_rejection_threshold", "get_remaining_evaluations", "add_evaluations",
    "report_applied_move", "checkpoint", "checkpoint_cost",
    "RANDOM_MOVE", "RANDOM_SOLUTION", "CANDIDATE", "ACCEPT", "REJECT", "ACCEPT_SHORTLISTED",
    "OWN_MOVE", "ROLLBACK", "EvaluationLog", "begin_compound_move", "get_log_row", "commit_log_row",
    # Plugin authors: kernels
    "Kernel", "Array", "compiled", "trust_kernels", "record", "Record", "Rng", "make_rng", "below",
    "uniform", "normal", "random_bits", "copy", "reflect", "popcount", "leading_zeros", "rarely",
    "local", "write_back", "exclude_from_timing", "late_import", "one_blas_thread",
    "SparseSet", "make_sparse_set", "mark", "RaggedArray", "group_by_key",
    # Plugin authors: observers and figures
    "Observer", "Stopper", "Stop", "Chart", "label_axes", "numeral", "brief", "duration",
    "printable", "spreadsheet_text",
    # Plugin authors: files
    "read_table", "Table", "is_number", "MISSING", "SPREADSHEETS", "scan_lines",
    "Line", "read_text", "read_bytes", "uncompressed_name", "write_file", "write_atomically",
    "run_program",
]
# fmt: on
