"""IOHexperimenter's problems (de Nobel, Ye, Vermetten, Wang, Doerr and Bäck, 2024)."""

import math
from typing import Any, Literal

import numpy as np

import rofw

# A BBOB function holds dense rotations, which take n³ steps to make.
_MAX_VARIABLES = {"bbob": 1000, "pbo": 100_000}
_DEFAULT_VARIABLES = {"bbob": 10, "pbo": 100}
_INDEPENDENT_SET, _QUEENS, _TRAP = 22, 23, 24


def _import_ioh() -> Any:
    try:
        import ioh
    except ImportError:
        raise rofw.InputError("it needs the ioh package: pip install 'rofw[ioh]'") from None
    return ioh


class IohFunction:
    """A picklable wrapper of an `ioh` problem, so that it can be sent to worker processes."""

    def __init__(self, suite: str, number: int, instance: int, n: int) -> None:
        ioh, self._arguments = _import_ioh(), (suite, number, instance, n)
        try:
            self.ioh_problem = ioh.get_problem(number, instance, n, ioh.ProblemClass[suite.upper()])
        except ValueError as error:
            raise rofw.InputError(f"{suite} function {number} with n={n}: {error}") from None

    def __call__(self, x: rofw.Array) -> float:
        return float(self.ioh_problem(x))

    def __reduce__(self) -> tuple[object, ...]:
        return IohFunction, self._arguments


class IohProblemFamily(rofw.ProblemFamily, name="ioh", reproducible=True):
    """A function of the BBOB (real numbers) or PBO (bits) suite. It needs `rofw[ioh]`."""

    objective_label = "function value"
    libraries = ("ioh",)

    suite: Literal["bbob", "pbo"] = rofw.param("bbob", help="BBOB is minimized, PBO maximized.")
    function: int | str = rofw.param(
        1,
        ordered=False,
        low=1,
        help="Its number (to 24 in BBOB, to 25 in PBO), or its name, such as Rastrigin.",
    )
    n: int | None = rofw.param(
        None, low=2, help="The number of variables. By default 10 in BBOB and 100 in PBO."
    )
    instance: int = rofw.param(
        1,
        ordered=False,
        low=1,
        high=100_000,
        help="Selects the shift, rotation or permutation of the function.",
    )

    def validate(self) -> None:
        if self.n and self.n > (max_variables := _MAX_VARIABLES[self.suite]):
            raise rofw.InputError(
                f"n must be at most {max_variables:,} in {self.suite}, not {self.n:,}"
            )

    def _make_function(self) -> tuple[IohFunction, int, int]:
        """Return the function, its number in the suite, and its number of variables."""
        number = self._resolve_function_number(
            _import_ioh().ProblemClass[self.suite.upper()].problems
        )
        n = self.n or _DEFAULT_VARIABLES[self.suite]
        return IohFunction(self.suite, number, self.instance, n), number, n

    def benchmark(self) -> rofw.Benchmark:
        """Return the affine map to the raw values that ioh logs, before instance transformation."""
        function, number, n = self._make_function()
        ioh_problem, scale = function.ioh_problem, 1.0
        offset = -ioh_problem.optimum.y
        if self.suite == "pbo":
            samples = [ioh_problem.optimum.x, *np.random.default_rng(0).integers(2, size=(20, n))]
            pairs = sorted((function(x), ioh_problem.state.current_internal.y) for x in samples)
            (low, raw_low), (high, raw_high) = pairs[0], pairs[-1]
            scale = (raw_high - raw_low) / (high - low) if high > low else 1.0
            offset = raw_high - scale * high
        name = ioh_problem.meta_data.name
        return rofw.Benchmark(self.suite.upper(), number, name, self.instance, scale, offset)

    def build(self) -> rofw.Problem:
        function, number, n = self._make_function()
        optimum, bounds = function.ioh_problem.optimum.y, function.ioh_problem.bounds
        if self.suite == "bbob":
            return rofw.Problem(function, rofw.Reals(n, bounds.lb, bounds.ub), "min", optimum)
        # Enumeration contradicts ioh's optimum in these cases, and a low one would end runs early.
        is_optimum_wrong = (
            (number == _INDEPENDENT_SET and self.instance > 1)
            or (number == _QUEENS and n in (4, 9))
            or (number == _TRAP and n % 5 > 0)
        )
        is_optimum_known = math.isfinite(optimum) and not is_optimum_wrong
        return rofw.Problem(function, rofw.Bits(n), "max", optimum if is_optimum_known else None)

    def _resolve_function_number(self, names: dict[int, str]) -> int:
        if isinstance(self.function, int):
            if self.function not in names:
                raise rofw.InputError(
                    f"{self.suite} has functions 1 to {len(names)}, not {self.function}"
                )
            return self.function
        for number, name in names.items():
            if name.lower() == self.function.lower():
                return number
        raise rofw.make_unknown_name_error(f"{self.suite} function", self.function, names.values())
