"""Simple, badly scaled problems, on which every algorithm should beat random search."""

import numpy as np

import rofw

_CITIES = np.exp(2j * np.pi * np.random.default_rng(0).random(20)) * np.linspace(0.2, 1, 20)
_COEFFICIENTS = np.random.default_rng(1).integers(1, 100, 40)
_SCALES = np.array([1e-6, 1e-2, 1e3, 1e7])

# Each is an objective to minimize, a space, and options.
PROBLEMS = {
    "wide bounds": (lambda x: ((x - 1) ** 2).sum(), rofw.Reals(2, 0, 1e6), {}),
    "unlike bounds": (lambda x: ((x / _SCALES - 0.3) ** 2).sum(), rofw.Reals(4, 0, _SCALES), {}),
    "unlike start": (lambda x: ((x / _SCALES - 2) ** 2).sum(), rofw.Reals(4), {"start": _SCALES}),
    "tiny values": (lambda x: 1e-12 * ((x - 0.3) ** 2).sum(), rofw.Reals(5, -1, 1), {}),
    "an offset": (lambda x: 1e6 + ((x - 0.3) ** 2).sum(), rofw.Reals(5, -1, 1), {}),
    "terraces": (lambda x: (np.floor(x) ** 2).sum(), rofw.Reals(5, -50, 50), {}),
    "a ball": (lambda x: x.sum(), rofw.Reals(6, -2, 2), {"constraint": lambda x: x @ x - 1}),
    "shares": (lambda x: _COEFFICIENTS[:5] @ x**2, rofw.Reals(5, 0, 1),
               {"equality": lambda x: x.sum() - 1, "tolerance": 1e-3}),
    "a limit": (lambda x: -_COEFFICIENTS @ x, rofw.Bits(40), {"constraint": lambda x: x.sum() - 12}),
    "a subset": (lambda x: 1e-9 * _COEFFICIENTS @ x, rofw.Subset(40, 12), {}),
    "amounts": (lambda x: abs(x - _COEFFICIENTS[:8]).sum(), rofw.Integers(8, 100), {}),
    "a tour": (lambda x: abs(_CITIES[x] - _CITIES[np.roll(x, 1)]).sum(), rofw.Permutation(20), {}),
    "a queue": (lambda x: _COEFFICIENTS[x] @ _COEFFICIENTS[20 + x].cumsum(), rofw.Permutation(20), {}),
}  # fmt: skip


def measure_median_best(
    name: str, algorithm: str, seeds: int = 3, evals: int = 5000
) -> float | None:
    """Return the median best value over `seeds`, or None if `algorithm` rejects the problem."""
    objective, space, options = PROBLEMS[name]
    try:
        runs = [
            rofw.minimize(objective, space, algorithm, evals=evals, seed=s, **options)
            for s in range(seeds)
        ]
    except rofw.InputError:
        return None
    return float(np.median([np.inf if run.best is None else run.best for run in runs]))
