"""Results that are built directly, for tests of analysis and reports that need no search."""

import numpy as np

import rofw


def make_result(label, seed=0, best=None, counts=(1, 100), columns=None, **fields):
    """Return a minimizing run whose trace has the value `best` at each of `counts`."""
    counts = np.array(counts)
    values = np.full(len(counts), np.nan if best is None else float(best))
    trace = {"iteration": counts, "evaluations": counts, "seconds": counts / 10}
    defaults = {
        "problem": "p",
        "problem_label": "p",
        "problem_params": {},
        "algorithm": label,
        "algorithm_label": label,
        "algorithm_params": {},
        "budget": {},
        "sense": "min",
        "optimum": None,
        "stop": "evals",
        "evaluations": int(counts[-1]),
        "trace": rofw.Trace(trace | {"best": values, "current": values} | (columns or {})),
    }
    return rofw.Result(seed=seed, best=best, **defaults | fields)
