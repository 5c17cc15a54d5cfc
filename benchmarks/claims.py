"""Measure the claims of the three published studies, as the tables in docs/published.md."""

import math
import statistics
import sys
from typing import Any

import rofw
from measure import DATA
from nfl import build_pregame_table
from rofw.analysis.comparison import compare_entries
from rofw.analysis.entries import make_comparison_entries
from rofw.analysis.summary import compute_median_best, compute_median_metric
from rofw.study.planning.definition import StudyDefinition
from rofw.utils.containers import group_by

SEEDS = 20
CLAIMS = {
    "knapsack-onemax-flipflop": {"knapsack": "GA", "onemax": "SA", "flipflop": "MIMIC"},
    "tsp-peaks-knapsack": {"tsp": "GA", "peaks": "SA", "knapsack": "MIMIC"},
    "queens-coloring-knapsack": {"queens": "SA and RHC", "coloring": "MIMIC", "knapsack": "GA"},
}
NETWORKS = [("relu-network", "all", "test_f1"), ("deep-network", "56-23-23", "test_accuracy")]
ADULT = {"data": str(DATA / "adult/adult.csv.gz"), "target": "income"}


def extract_substudy(study: str, problem: str, **changes: Any) -> dict[str, Any]:
    """Return a bundled study reduced to `problem` at its largest size, without grid searches."""
    values = StudyDefinition.from_source(study).values
    [entry] = (e for e in values["problems"] if e.get("label", e["name"]) == problem)
    largest = {key: sizes[-1] for key, sizes in entry.pop("grid", {}).items()}
    algorithms = [
        {**algorithm, "problems": [problem], "seeds": min(algorithm.get("seeds", 99) * 2, SEEDS)}
        for algorithm in values["algorithms"]
        if problem in algorithm.get("problems", [problem])
        and not algorithm["label"].endswith(("grid", "varied", "defaults"))
    ]
    problems = [{**entry, **largest, **changes}]
    return {
        "budget": values.get("budget", {}),
        "problems": problems,
        "algorithms": algorithms,
    }


def print_discrete_table() -> None:
    print("| Study | Problem | Claimed winner | Medians at the end | At equal evaluations |")
    print("|---|---|---|---|---|")
    for study, claims in CLAIMS.items():
        for problem, claimed in claims.items():
            results = rofw.run_study(extract_substudy(study, problem), store=None).results
            entries = make_comparison_entries(results)
            medians = ", ".join(
                f"{c.label} {rofw.numeral(compute_median_best(c.runs), 4)}" for c in entries
            )
            optimum = results[0].optimum
            label = problem if optimum is None else f"{problem} (optimum {rofw.numeral(optimum)})"
            verdict = compare_entries(entries, "evaluations").verdict
            print(f"| `{study}` | {label} | {claimed} | {medians} | {verdict} |", flush=True)


def print_adult_table() -> None:
    print("\n| Study | Metric | Medians of 3 seeds |\n|---|---|---|")
    for study, problem, name in NETWORKS:
        values = extract_substudy(study, problem, **ADULT)
        values["algorithms"] = [{**algorithm, "seeds": 3} for algorithm in values["algorithms"]]
        for algorithm in values["algorithms"]:
            if algorithm["name"] == "ga":  # each configuration takes minutes
                algorithm.pop("grid", None)
        entries = make_comparison_entries(rofw.run_study(values, store=None).results)
        medians = [f"{c.label} {compute_median_metric(c.runs, name):.3f}" for c in entries]
        if name == "test_accuracy":
            medians.append(
                "always the larger class "
                f"{compute_median_metric(entries[0].runs, 'test_baseline'):.3f}"
            )
        print(f"| `{study}` | {name} | {', '.join(medians)} |", flush=True)


def print_generations_table() -> None:
    """Gupta's GA for the published 10,000 generations. One seed takes about ten minutes."""
    values = extract_substudy("relu-network", "all", **ADULT)
    [ga] = (algorithm for algorithm in values["algorithms"] if algorithm["name"] == "ga")
    values["algorithms"] = [{**ga, "seeds": 1, "budget": {"iterations": 10_000}}]
    [run] = rofw.run_study(values, store=None).results
    print("\n| Generations | Evaluations | Train loss | Test F1 |\n|---|---|---|---|")
    columns = (run.trace[name] for name in ("iteration", "evaluations", "train_loss", "test_f1"))
    measured = [row for row in zip(*columns, strict=True) if not math.isnan(row[-1])]
    for min_generation in (100, 1000, 3000, run.iterations):
        generation, evaluations, loss, f1 = next(
            row for row in measured if row[0] >= min_generation
        )
        print(f"| {generation:,} | {evaluations:,} | {loss:.4f} | {f1:.3f} |", flush=True)


def print_nfl_table() -> None:
    table = build_pregame_table(DATA / "nfl")
    print(f"\n{len(table):,} games, {table.shape[1] - 1} features.\n")
    print("| Training | Train loss | Test loss | Train accuracy | Test accuracy | Baseline |")
    print("|---|---|---|---|---|---|")
    values = StudyDefinition.from_source("sigmoid-network").values
    splits = {"data": table, "target": "covers", "grid": {"instance": list(range(SEEDS))}}
    problems = [{**problem, **splits} for problem in values["problems"]]
    algorithms = ["rhc", "sa", "ga", "gd"]
    study = {
        **values,
        "problems": problems,
        "algorithms": algorithms,
        "seeds": 1,
        "budget": {"evals": 5000},
    }
    study["observers"] = [{**values["observers"][0], "every": 5}]
    results = rofw.run_study(study, store=None)
    names = ("train_loss", "test_loss", "train_accuracy", "test_accuracy", "test_baseline")
    for (algorithm, problem_entry), runs in sorted(
        group_by(results, lambda r: (r.algorithm, r.design.problem_entry)).items()
    ):
        means = (f"{statistics.mean(run.metrics[name] for run in runs):.3f}" for name in names)
        print(f"| {algorithm}, {problem_entry} | {' | '.join(means)} |")


if __name__ == "__main__":
    printers = {
        "discrete": print_discrete_table,
        "adult": print_adult_table,
        "generations": print_generations_table,
        "nfl": print_nfl_table,
    }
    for table_name, print_table in printers.items():
        is_requested = table_name in (sys.argv[1:] or printers)
        if is_requested and (table_name == "discrete" or DATA.exists()):
            print_table()
