"""Print a digest of the result and trace of every algorithm on a problem of each kind.

Run it before and after a change that should alter no result, and compare the two outputs.
"""

import hashlib
import json
import warnings

import rofw
from rofw.host import get_host

PROBLEMS = [
    rofw.get_problem("flipflop", n=40),
    rofw.get_problem("coloring", n=30, colors=4),
    rofw.get_problem("knapsack", n=20),
    rofw.get_problem("tsp", n=20),
    rofw.get_problem("rosenbrock", n=4),
    rofw.get_problem("bandit", arms=[0.3, 0.6, 0.5]),
    rofw.Problem(lambda x: abs(x - 2 * x[::-1]).sum() + x[3], rofw.Permutation(7), "max"),
]
PARAMETERS = {"sequence": {"algorithms": ["ga", "rhc"]}}

warnings.simplefilter("ignore")
for name in sorted(get_host().catalog["algorithm"]):
    algorithm = rofw.get_algorithm(name, **PARAMETERS.get(name, {}))
    for problem in PROBLEMS:
        try:
            result = rofw.optimize(problem, algorithm, evals=4000, seed=1, stop_at_optimum=False)
        except rofw.InputError:
            continue
        columns = [result.trace[c].tobytes() for c in sorted(result.trace) if c != "seconds"]
        fields = result.to_dict() | {"seconds": 0, "message": ""}
        fields["algorithm_params"].pop("chose", None)  # like the message, it is only prose
        facts = json.dumps(fields, sort_keys=True).encode()
        digest = hashlib.sha256(b"".join([facts, *columns])).hexdigest()[:16]
        print(name, problem.name, result.best, digest, flush=True)
