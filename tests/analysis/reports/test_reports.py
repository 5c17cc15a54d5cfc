"""The HTML report and the exports of a study with sweeps and special characters in its names."""

import json
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

import rofw

SPECIAL_NAME = "=<script>$\\frac{$ _&|"
STUDY = {
    "name": SPECIAL_NAME,
    "seeds": 3,
    "budget": {"evals": 600},
    "problems": [{"name": "flipflop", "grid": {"n": [50, 90]}}],
    "algorithms": [
        {"name": "rhc", "restarts": 2, "label": SPECIAL_NAME, "budget": {"evals": 900}},
        {"name": "sa", "move": "sweep", "grid": {"t0": [1, 2], "decay": [0.9, 0.99]}},
    ],
}


@pytest.fixture
def study():
    return rofw.run_study(STUDY, jobs=1)


def test_report_includes_applicable_figures(study):
    names = {name.rpartition(": ")[2] for name in rofw.charts_of(study)}
    assert names >= {
        *("best value against evaluations", "best value against search time", "time to target"),
        *("evaluations against iterations", "best value against n", "search time against n"),
        *("summary", "solution", f"{SPECIAL_NAME} restarts", "sa move=sweep by t0 and decay"),
    }


def test_names_are_escaped_in_html_csv_and_latex(cli):
    rofw.run_study({**STUDY, "problems": ["flipflop"]}, jobs=1)
    assert cli("report --figures out").status == 0
    page = Path("report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and 'src="http' not in page
    assert "not get the same budget" in page and "uses move=one" in page and "optimistic" in page
    assert {path.suffix for path in Path("out").iterdir()} == {
        ".png",
        ".pdf",
        ".csv",
        ".md",
        ".tex",
    }
    assert f"'{SPECIAL_NAME}" in Path("out/flipflop-summary-table.csv").read_text()
    assert r"\$\textbackslash{}frac\{\$ \_\&" in Path("out/flipflop-summary-table.tex").read_text()


def test_failed_and_infeasible_runs_are_reported():
    problems = [
        rofw.Problem(lambda x: 1 / int(x[0]), rofw.Bits(3), "max", name="flaky"),
        rofw.Problem(sum, rofw.Bits(3), "max", constraint=lambda x: 1, name="infeasible"),
    ]
    definition = {
        "problems": problems,
        "algorithms": ["rhc", "ga"],
        "seeds": 6,
        "budget": {"evals": 1},
    }
    page = rofw.write_report(rofw.run_study(definition, jobs=1)).read_text()
    assert "Excluded as failed" in page and "found no feasible solution" in page


def test_result_plots_on_given_axes(study):
    ax = Figure().add_subplot()
    assert study[0].plot(ax=ax) is ax and ax.lines[0].get_ydata()[-1] == study[0].best


def test_csv_is_tidy_and_exact(study, cli):
    assert cli("export --format csv --out out").status == 0
    runs, traces = (pd.read_csv(f"out/{n}.csv") for n in ("runs", "traces"))
    assert runs["seconds"].tolist() == pytest.approx([r.seconds for r in study], rel=1e-12)
    assert runs["best"].tolist() == traces.groupby("run")["best"].max().tolist()
    assert runs["algorithm_label"][0] == traces["algorithm_label"][0] == f"'{SPECIAL_NAME}"
    assert set(runs["problem.n"]) == {50, 90} and len(traces) == len(study.traces())


def test_ioh_directories_follow_format(study, cli):
    assert cli("export --format ioh --out out").status == 0
    indices = sorted(Path("out").glob("*/IOHprofiler_f*.json"))
    assert len(indices) == 2 * 5
    for path in indices:
        [scenario] = json.loads(path.read_text())["scenarios"]
        blocks = (path.parent / scenario["path"]).read_text().split("evaluations raw_y\n")[1:]
        for index_entry, block in zip(scenario["runs"], blocks, strict=True):
            rows = [tuple(map(float, line.split())) for line in block.splitlines()]
            assert [count for count, _ in rows].count(1) == 1
            assert rows[-1] == (index_entry["evals"], index_entry["best"]["y"])
