"""Curve fits from a rough start. The models are those of NIST's StRD, and the data are simulated.

The optimum is what SciPy's `least_squares` reaches from the parameters that made the data.
"""

import numpy as np
from numpy import arctan, exp, pi
from scipy.optimize import least_squares

import rofw
from reference_problems.case import Case, mark_held_out


def _evaluate_gaussian_peaks(b, t):
    return b[0] * exp(-b[1] * t) + sum(
        b[i] * exp(-(((t - b[i + 1]) / b[i + 2]) ** 2)) for i in (2, 5)
    )


def _evaluate_rational_function(b, t):
    top = len(b) // 2 + 1
    return np.polyval(b[:top][::-1], t) / np.polyval([*b[top:][::-1], 1], t)


# The model, the range of t, the true parameters, and the start.
# fmt: off
_FITS = {
    "Misra1a": (lambda b, t: b[0] * (1 - exp(-b[1] * t)), (77, 790), [239, 5.5e-4], [500, 1e-4]),
    "Chwirut": (lambda b, t: exp(-b[0] * t) / (b[1] + b[2] * t), (0.5, 6), [0.17, 0.0052, 0.012], [0.1, 0.01, 0.02]),
    "DanWood": (lambda b, t: b[0] * t ** b[1], (1.3, 1.7), [0.77, 3.86], [1, 5]),
    "Gauss": (_evaluate_gaussian_peaks, (1, 250), [99, 0.0105, 100, 67, 23, 72, 179, 18], [97, 0.009, 100, 65, 20, 70, 178, 16.5]),
    "Kirby2": (_evaluate_rational_function, (10, 370), [1.67, -0.139, 2.6e-3, -1.72e-3, 2.17e-5], [2, -0.1, 0.003, -0.001, 1e-5]),
    "Misra1b": (lambda b, t: b[0] * (1 - (1 + b[1] * t / 2) ** -2), (77, 790), [338, 3.9e-4], [500, 1e-4]),
    "MGH17": (lambda b, t: b[0] + b[1] * exp(-t * b[3]) + b[2] * exp(-t * b[4]), (0, 320), [0.375, 1.94, -1.46, 0.0129, 0.0221], [0.5, 1.5, -1, 0.01, 0.02]),
    "MGH09": (lambda b, t: b[0] * t * (t + b[1]) / (t * t + t * b[2] + b[3]), (0.06, 4), [0.193, 0.191, 0.123, 0.136], [25, 39, 41.5, 39]),
    "Roszman": (lambda b, t: b[0] - b[1] * t - arctan(b[2] / (t - b[3])) / pi, (-4870, -460), [0.2, -6.2e-6, 1204, -181], [0.1, -1e-5, 1000, -100]),
    "BoxBOD": (lambda b, t: b[0] * (1 - exp(-b[1] * t)), (1, 10), [214, 0.547], [1, 1]),
    "Thurber": (_evaluate_rational_function, (-3, 2.2), [1288, 1491, 583, 75.4, 0.966, 0.398, 0.0497], [1000, 1000, 400, 40, 0.7, 0.3, 0.03]),
    "Rat42": (lambda b, t: b[0] / (1 + exp(b[1] - b[2] * t)), (9, 79), [72.5, 2.62, 0.0674], [100, 1, 0.1]),
    "MGH10": (lambda b, t: b[0] * exp(b[1] / (t + b[2])), (50, 125), [5.6e-3, 6181, 345], [2, 4e5, 25000]),
    "Eckerle4": (lambda b, t: b[0] / b[1] * exp(-0.5 * ((t - b[2]) / b[1]) ** 2), (400, 500), [1.55, 4.09, 451.5], [1, 10, 500]),
    "Hahn1": (_evaluate_rational_function, (14, 850), [1.08, -0.123, 4.09e-3, -1.43e-6, -5.76e-3, 2.41e-4, -1.23e-7], [10, -1, 0.05, -1e-5, -0.05, 1e-3, -1e-6]),
    "Lanczos": (lambda b, t: b[::2] @ exp(-np.outer(b[1::2], t)), (0, 1.15), [0.0951, 1, 0.861, 3, 1.558, 5], [1.2, 0.3, 5.6, 5.5, 6.5, 7.6]),
    "Bennett5": (lambda b, t: b[0] * (b[1] + t) ** (-1 / b[2]), (7.4, 12.3), [-2523, 46.7, 0.932], [-2000, 50, 0.8]),
    "Rat43": (lambda b, t: b[0] / (1 + exp(b[1] - b[2] * t)) ** (1 / b[3]), (1, 15), [700, 5.28, 0.76, 1.28], [100, 10, 1, 1]),
}
# fmt: on


def _make_case(name, with_residuals):
    model, span, true_parameters, start = _FITS[name]
    t = np.linspace(*span, 50)
    clean = model(np.array(true_parameters), t)
    observed = clean + np.random.default_rng(0).normal(0, 0.002 * clean.std(), t.size)

    @np.errstate(all="ignore")
    def compute_residuals(b):
        return np.nan_to_num(model(b, t) - observed, nan=1e100).clip(-1e100, 1e100)

    def sum_squared_residuals(b):
        return (compute_residuals(b) ** 2).sum()

    def compute_optimum():
        return sum_squared_residuals(
            least_squares(
                compute_residuals,
                true_parameters,
                x_scale=np.abs(true_parameters),
                xtol=1e-14,
                ftol=1e-14,
                gtol=None,
                max_nfev=10**5,
            ).x
        )

    residual_function = compute_residuals if with_residuals else None
    return Case(
        name,
        rofw.Problem(
            sum_squared_residuals,
            rofw.Reals(len(true_parameters)),
            "min",
            residuals=residual_function,
        ),
        compute_optimum,
        start,
    )


def make_cases(with_residuals: bool) -> list[Case]:
    return mark_held_out([_make_case(name, with_residuals) for name in _FITS])
