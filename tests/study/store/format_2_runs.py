"""The runs in `format-2-journals.db` and `format-2-named-journal.db`.

Run as a script by the release with format 2, this file wrote those stores. Each journaled run was
interrupted after `STORED_CALLS` calls.
"""

import contextlib

import rofw

STORED_CALLS, EVALS = 12, 30
calls = []


def compute_bowl(x):
    if __name__ == "__main__" and len(calls) == STORED_CALLS:
        calls.clear()
        raise KeyboardInterrupt
    calls.append(x)
    return (p := list(x.values()) if isinstance(x, dict) else x)[0] ** 2 + len(p)


def run_lone(path, objective=compute_bowl):
    return rofw.minimize(objective, rofw.Reals(2, -1, 1), "de", evals=EVALS, journal=path)


def run_named(path):
    space = {
        "x": rofw.Real(-1, 1),
        "kind": rofw.Choice(["a", "b", "c", "d"]),
        "depth": rofw.Int(1, 5, when={"kind": {"a", "b", "c"}}),
    }
    return rofw.minimize(compute_bowl, space, "random", evals=EVALS, journal=path)


def run_study(path, algorithm, resume):
    problem = rofw.Problem(compute_bowl, {"x": rofw.Real(-1, 1)}, "min", on_error="skip")
    study = {"problems": [problem], "algorithms": [algorithm], "budget": {"evals": EVALS}}
    return rofw.run_study({"name": algorithm, **study}, store=path, jobs=1, resume=resume)


if __name__ == "__main__":
    front = {"name": "front", "problems": ["zdt"], "algorithms": ["nsga2"]}
    rofw.run_study({**front, "budget": {"evals": 60}}, store="format-2-journals.db")
    for run, *arguments in (
        (run_lone, "format-2-journals.db"),
        (run_named, "format-2-named-journal.db"),
        (run_study, "format-2-journals.db", "random", False),
        (run_study, "format-2-journals.db", "sa", False),
    ):
        with contextlib.suppress(KeyboardInterrupt):
            run(*arguments)
