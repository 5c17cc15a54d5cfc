"""Budget limits that are formulas in the problem's dimension, such as `100*n` or `10*n^2`."""

import ast
import math
import operator
from collections.abc import Callable, Mapping

import attrs

from rofw.engine.protocol.budget import Budget
from rofw.utils.errors import InputError, prefix_errors
from rofw.utils.params import Parameter

BUDGET_LIMIT_KEYS = ("evals", "iterations", "seconds")
_MAX_FORMULA_LENGTH = 200
# Operands are floats, so a huge power overflows at once.
_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "log": math.log,
    "log2": math.log2,
    "sqrt": math.sqrt,
}
Formula = Callable[[float], float]


def _convert_node(node: ast.expr) -> Formula:
    """Return the function of n that `node` denotes. Raise `SyntaxError` for other syntax."""
    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            return lambda n: float(number)
        case ast.Name("n"):
            return lambda n: n
        case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
            first, second = _convert_node(left), _convert_node(right)
            return lambda n: _OPERATORS[type(operation)](first(n), second(n))
        case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
            inner = _convert_node(argument)
            return lambda n: _FUNCTIONS[name](inner(n))
    raise SyntaxError


def _parse_formula(key: str, text: str) -> Formula:
    try:
        if len(text) > _MAX_FORMULA_LENGTH:
            raise SyntaxError
        return _convert_node(ast.parse(text.strip().replace("^", "**"), mode="eval").body)
    except (SyntaxError, ValueError):
        expected = "a number" if key == "seconds" else "an integer"
        raise InputError(
            f"{key} must be {expected} or a formula in n, the number of variables, "
            f"such as 100*n, 10*n^2 or n*log(n), not {text!r:.80}"
        ) from None


class _LimitParameter(Parameter):
    """A limit of `Budget` that also accepts a formula."""

    def validate_value(self, value: object) -> object:
        if not isinstance(value, str):
            return super().validate_value(value)
        _parse_formula(self.name, value)
        return value


def get_budget_parameter(key: str) -> Parameter:
    """Return the declaration of `key` in a study's budget."""
    parameter = Budget.get_parameters()[key]
    if key not in BUDGET_LIMIT_KEYS:
        return parameter
    return _LimitParameter(**attrs.asdict(parameter, recurse=False))


def select_formulas(budget: Mapping[str, object]) -> dict[str, str]:
    return {k: v for k, v in budget.items() if k in BUDGET_LIMIT_KEYS and isinstance(v, str)}


def validate_budget(budget: Mapping[str, object]) -> None:
    """Raise `InputError` if `budget` has an invalid key, number or formula."""
    formulas = select_formulas(budget)
    with prefix_errors("budget"):
        for key, text in formulas.items():
            _parse_formula(key, text)
    Budget.create({key: value for key, value in budget.items() if key not in formulas})


def resolve_budget(budget: Mapping[str, object], variable_count: int) -> Budget:
    """Return `budget` with its formulas evaluated. A count is rounded, to at least 1."""
    resolved = dict(budget)
    for key, text in select_formulas(budget).items():
        formula = _parse_formula(key, text)
        with prefix_errors(f"budget: {text} at n={variable_count}"):
            try:
                value = formula(float(variable_count))
                if key != "seconds" and value > 0:
                    value = max(1, round(value))
            except (ArithmeticError, ValueError):
                raise InputError(f"{key} is not a finite number") from None
            # As a float, a huge count is short in the error message.
            resolved[key] = Budget.get_parameters()[key].validate_value(float(value))
    return Budget.create(resolved)
