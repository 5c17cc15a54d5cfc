"""Problems of CEC 2006 (Liang and others), and classic designs, with their published optima.

Each function gives its objective, its inequalities and its equalities.
"""

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt

import rofw
from reference_problems.case import Case, mark_held_out

TOLERANCE = 1e-4  # the suite's
_SUITE, _DESIGNS = [], []


def _register_problem(group, optimum, low, high):
    """Return a decorator that appends a function, its optimum and its bounds to `group`."""
    return lambda function: group.append((function, optimum, low, high)) or function


@_register_problem(_SUITE, -15, 0, [1] * 9 + [100] * 3 + [1])
def evaluate_g01(x):
    a, b, c, d, e, f, g, h, i, j, k, m, _ = x
    inequalities = [
        2 * a + 2 * b + j + k - 10,
        2 * a + 2 * c + j + m - 10,
        2 * b + 2 * c + k + m - 10,
    ]
    inequalities += [j - 8 * a, k - 8 * b, m - 8 * c, j - 2 * d - e, k - 2 * f - g, m - 2 * h - i]
    return 5 * (x[:4] - x[:4] ** 2).sum() - x[4:].sum(), inequalities, []


@_register_problem(_SUITE, -0.80361910, 1e-9, [10] * 20)
def evaluate_g02(x):
    squares = cos(x) ** 2
    value = abs((squares @ squares - 2 * squares.prod()) / sqrt(np.arange(1, 21) @ x**2))
    return -value, [0.75 - x.prod(), x.sum() - 150], []


@_register_problem(_SUITE, -1.00050010, 0, [1] * 10)
def evaluate_g03(x):
    return -1e5 * x.prod(), [], [x @ x - 1]


@_register_problem(_SUITE, -30665.538672, [78, 33, 27, 27, 27], [102, 45, 45, 45, 45])
def evaluate_g04(x):
    a, b, c, d, e = x
    u = 85.334407 + 0.0056858 * b * e + 0.0006262 * a * d - 0.0022053 * c * e
    v = 80.51249 + 0.0071317 * b * e + 0.0029955 * a * b + 0.0021813 * c * c
    w = 9.300961 + 0.0047026 * c * e + 0.0012547 * a * c + 0.0019085 * c * d
    value = 5.3578547 * c * c + 0.8356891 * a * e + 37.293239 * a - 40792.141
    return value, [u - 92, -u, v - 110, 90 - v, w - 25, 20 - w], []


@_register_problem(_SUITE, 5126.496714, [0, 0, -0.55, -0.55], [1200, 1200, 0.55, 0.55])
def evaluate_g05(x):
    a, b, c, d = x
    flows = sin(np.array([[-c, -d], [c, c - d], [d, d - c]]) - 0.25).sum(1)
    value = 3 * a + 1e-6 * a**3 + 2 * b + 2e-6 / 3 * b**3
    return value, [c - d - 0.55, d - c - 0.55], 1000 * flows + [894.8 - a, 894.8 - b, 1294.8]


@_register_problem(_SUITE, -6961.813876, [13, 0], [100, 100])
def evaluate_g06(x):
    a, b = x
    inequalities = [100 - (a - 5) ** 2 - (b - 5) ** 2, (a - 6) ** 2 + (b - 5) ** 2 - 82.81]
    return (a - 10) ** 3 + (b - 20) ** 3, inequalities, []


@_register_problem(_SUITE, 24.306209, -10, [10] * 10)
def evaluate_g07(x):
    a, b, c, d, e, f, g, h, i, j = x
    squares = (x[2:] - [10, 5, 3, 1, 0, 11, 10, 7]) ** 2 @ [1, 4, 1, 2, 5, 7, 2, 1]
    inequalities = [4 * a + 5 * b - 3 * g + 9 * h - 105, 10 * a - 8 * b - 17 * g + 2 * h]
    inequalities += [
        2 * b - 8 * a + 5 * i - 2 * j - 12,
        5 * a * a + 8 * b + (c - 6) ** 2 - 2 * d - 40,
    ]
    inequalities += [3 * (a - 2) ** 2 + 4 * (b - 3) ** 2 + 2 * c * c - 7 * d - 120]
    inequalities += [a * a + 2 * (b - 2) ** 2 - 2 * a * b + 14 * e - 6 * f]
    inequalities += [0.5 * (a - 8) ** 2 + 2 * (b - 4) ** 2 + 3 * e * e - f - 30]
    inequalities += [6 * b - 3 * a + 12 * (i - 8) ** 2 - 7 * j]
    return a * a + b * b + a * b - 14 * a - 16 * b + squares + 45, inequalities, []


@_register_problem(_SUITE, -0.09582504, 1e-5, [10, 10])
def evaluate_g08(x):
    a, b = x
    value = -(sin(2 * pi * a) ** 3) * sin(2 * pi * b) / (a**3 * (a + b))
    return value, [a * a - b + 1, 1 - a + (b - 4) ** 2], []


@_register_problem(_SUITE, 680.630057, -10, [10] * 7)
def evaluate_g09(x):
    a, b, c, d, e, f, g = x
    value = (a - 10) ** 2 + 5 * (b - 12) ** 2 + c**4 + 3 * (d - 11) ** 2 + 10 * e**6
    inequalities = [2 * a * a + 3 * b**4 + c + 4 * d * d + 5 * e - 127]
    inequalities += [
        7 * a + 3 * b + 10 * c * c + d - e - 282,
        23 * a + b * b + 6 * f * f - 8 * g - 196,
    ]
    inequalities += [4 * a * a + b * b - 3 * a * b + 2 * c * c + 5 * f - 11 * g]
    return value + 7 * f * f + g**4 - 4 * f * g - 10 * f - 8 * g, inequalities, []


@_register_problem(_SUITE, 7049.248021, [100, 1000, 1000] + [10] * 5, [1e4] * 3 + [1000] * 5)
def evaluate_g10(x):
    a, b, c, d, e, f, g, h = x
    inequalities = [0.0025 * (d + f) - 1, 0.0025 * (e + g - d) - 1, 0.01 * (h - e) - 1]
    inequalities += [833.33252 * d + 100 * a - a * f - 83333.333, 1250 * (e - d) + b * (d - g)]
    return a + b + c, [*inequalities, 1250000 + c * (e - h) - 2500 * e], []


@_register_problem(_SUITE, 0.7499, -1, [1, 1])
def evaluate_g11(x):
    return x[0] ** 2 + (x[1] - 1) ** 2, [], [x[1] - x[0] ** 2]


@_register_problem(_SUITE, -1, 0, [10] * 3)
def evaluate_g12(x):
    return ((x - 5) ** 2).sum() / 100 - 1, [((x - x.round().clip(1, 9)) ** 2).sum() - 0.0625], []


@_register_problem(_SUITE, 0.05394151, [-2.3] * 2 + [-3.2] * 3, [2.3] * 2 + [3.2] * 3)
def evaluate_g13(x):
    a, b, c, d, e = x
    return exp(x.prod()), [], [x @ x - 10, b * c - 5 * d * e, a**3 + b**3 + 1]


@_register_problem(_SUITE, -47.764888, 1e-9, [10] * 10)
def evaluate_g14(x):
    energy = [6.089, 17.164, 34.054, 5.914, 24.721, 14.986, 24.1, 10.708, 26.662, 22.179]
    atoms = [[1, 2, 2, 0, 0, 1, 0, 0, 0, 1], [0, 0, 0, 1, 2, 1, 1, 0, 0, 0]]
    atoms += [[0, 0, 1, 0, 0, 0, 1, 1, 2, 1]]
    return x @ (log(x / x.sum()) - energy), [], atoms @ x - [2, 1, 1]


@_register_problem(_SUITE, 961.715022, 0, [10] * 3)
def evaluate_g15(x):
    a, b, c = x
    return 1000 - x @ x - b * b - a * b - a * c, [], [x @ x - 25, 8 * a + 14 * b + 7 * c - 56]


@_register_problem(_SUITE, -0.8660254, [-10] * 8 + [0], [10] * 8 + [20])
def evaluate_g18(x):
    a, b, c, d, e, f, g, h, i = x
    sides = np.array([c, d, i, 0, e, f, a, b - i, a - e, b - f, a - g, b - h, c - e, d - f])
    sides = (np.r_[sides, c - g, d - h, g, h - i] ** 2).reshape(-1, 2).sum(1)
    areas = np.array([a * d - b * c, c * i, -e * i, e * h - f * g])
    return -0.5 * areas.sum(), np.r_[sides - 1, -areas], []


@_register_problem(
    _SUITE, 193.72451, [0, 0, 0, 100, 6.3, 5.9, 4.5], [1000, 40, 40, 300, 6.7, 6.4, 6.25]
)
def evaluate_g21(x):
    a, b, c, d, e, f, g = x
    equalities = [-300 * c + 7500 * (e - f) + 25 * d * (f - e) + c * d]
    equalities += [100 * b + 155.365 * d + 2500 * g - b * d - 25 * d * g - 15536.5]
    equalities += [log(900 - d) - e, log(d + 300) - f, log(700 - 2 * d) - g]
    return a, [35 * b**0.6 + 35 * c**0.6 - a], equalities


@_register_problem(
    _SUITE, -400.0551, [0] * 8 + [0.01], [300, 300, 100, 200, 100, 300, 100, 200, 0.03]
)
def evaluate_g23(x):
    a, b, c, d, e, f, g, h, i = x
    inequalities = [i * c + 0.02 * f - 0.025 * e, i * d + 0.02 * g - 0.015 * h]
    equalities = [a + b - c - d, 0.03 * a + 0.01 * b - i * (c + d), c + f - e, d + g - h]
    return 6 * a + 16 * b + 10 * (f + g) - 9 * e - 15 * h, inequalities, equalities


@_register_problem(_SUITE, -5.50801327, 0, [3, 4])
def evaluate_g24(x):
    a, b = x
    curves = [np.polyval(p, a) for p in ([-2, 8, -8, 0, -2], [-4, 32, -88, 96, -36])]
    return -a - b, [b + curve for curve in curves], []


@_register_problem(_DESIGNS, 5885.332774, [0, 0, 10, 10], [99, 99, 200, 200])
def evaluate_pressure_vessel(x):
    shell, head, r, length = x
    value = 0.6224 * shell * r * length + 1.7781 * head * r * r
    inequalities = [
        0.0193 * r - shell,
        0.00954 * r - head,
        1296000 - pi * r * r * (length + 4 / 3 * r),
    ]
    return value + shell * shell * (3.1661 * length + 19.84 * r), inequalities, []


@_register_problem(_DESIGNS, 0.012665233, [0.05, 0.25, 2], [2, 1.3, 15])
def evaluate_spring(x):
    d, coil, turns = x
    shear = (4 * coil * coil - d * coil) / (12566 * (coil * d**3 - d**4)) + 1 / (5108 * d * d)
    inequalities = [1 - coil**3 * turns / (71785 * d**4), 1 - 140.45 * d / (coil * coil * turns)]
    return (turns + 2) * coil * d * d, [*inequalities, shear - 1, (coil + d) / 1.5 - 1], []


@_register_problem(_DESIGNS, 1.724852, 0.1, [2, 10, 10, 2])
def evaluate_welded_beam(x):
    h, weld, t, b = x
    radius, direct = sqrt(weld * weld + (h + t) ** 2) / 2, 6000 / (sqrt(2) * h * weld)
    polar = 2 * sqrt(2) * h * weld * (weld * weld / 12 + (h + t) ** 2 / 4)
    twist = 6000 * (14 + weld / 2) * radius / polar
    shear = sqrt(direct**2 + direct * twist * weld / radius + twist**2)
    buckling = 4.013 * 30e6 * t * b**3 / 6 / 196 * (1 - t / 28 * sqrt(30 / 48))
    inequalities = [shear - 13600, 504000 / (b * t * t) - 30000, h - b, 0.125 - h, 6000 - buckling]
    value = 1.10471 * h * h * weld + 0.04811 * t * b * (14 + weld)
    return value, [*inequalities, 2.1952 / (t**3 * b) - 0.25], []


@_register_problem(_DESIGNS, 263.895843, 1e-6, [1, 1])
def evaluate_truss(x):
    a, b = x
    shared = sqrt(2) * a * a + 2 * a * b
    stresses = np.array([(sqrt(2) * a + b) / shared, b / shared, 1 / (a + sqrt(2) * b)])
    return 100 * (2 * sqrt(2) * a + b), 2 * stresses - 2, []


@_register_problem(_DESIGNS, 1.339956, 0.01, [100] * 5)
def evaluate_cantilever(x):
    return 0.0624 * x.sum(), [[61, 37, 19, 7, 1] @ x**-3.0 - 1], []


@_register_problem(_DESIGNS, 3 * (2 * pi * 1e-6) ** (1 / 3), 1e-6, [10, 10])
def evaluate_can_in_metres(x):
    return 2 * pi * x[0] * (x[0] + x[1]), [1e-3 - pi * x[0] ** 2 * x[1]], []


def _make_case(function, optimum, low, high, as_inequalities):
    """Build a case that calls `function` once per point for the objective and all constraints."""
    latest = {}

    def make_output_getter(index):
        def get_output(x):
            if x.tobytes() not in latest:
                latest.clear()
                latest[x.tobytes()] = function(x)
            return latest[x.tobytes()][index]

        return get_output

    space = rofw.Reals(len(high), low, high)
    _, inequalities, equalities = function((space.low + 2 * space.high) / 3)
    options = {"constraint": make_output_getter(1) if len(inequalities) else None}
    if len(equalities) and as_inequalities:
        options["constraint"] = lambda x: np.r_[
            make_output_getter(1)(x), np.abs(make_output_getter(2)(x)) - TOLERANCE
        ]
    elif len(equalities):
        options |= {"equality": make_output_getter(2), "tolerance": TOLERANCE}
    problem = rofw.Problem(make_output_getter(0), space, "min", **options)
    name = function.__name__.removeprefix("evaluate_").replace("_", " ")
    return Case(name, problem, lambda: optimum)


def make_cec_cases(as_inequalities: bool = False) -> list[Case]:
    """`as_inequalities` writes each equality as `abs(h) - 1e-4`."""
    return mark_held_out([_make_case(*parts, as_inequalities) for parts in _SUITE])


def make_design_cases() -> list[Case]:
    return mark_held_out([_make_case(*parts, False) for parts in _DESIGNS])
