"""Selection of the evaluator class for a problem."""

from rofw.jit.decorator import is_kernel
from rofw.model.evaluators.base import Evaluator
from rofw.model.evaluators.kernel_evaluator import KernelEvaluator
from rofw.model.evaluators.python_evaluators import BatchEvaluator, PythonEvaluator
from rofw.model.objective import ProblemBase


def make_evaluator(problem: ProblemBase) -> Evaluator:
    """Return an evaluator that calls the functions of `problem` in this process."""
    if problem.batch:
        return BatchEvaluator(problem)
    layouts = problem.terms.layouts if problem.terms else {}
    plain_functions = (f for role, f in problem.functions.items() if f and role not in layouts)
    return (KernelEvaluator if all(map(is_kernel, plain_functions)) else PythonEvaluator)(problem)
