import shlex
import sys
from pathlib import Path

import pytest

import rofw
from helpers import ROFW, parse_json_lines, run_subprocess, write_text_file

EXPECTED_JSON_KEYS = {
    *("problem", "problem_params", "algorithm", "algorithm_params", "seed", "status", "stop"),
    *("sense", "best", "solution", "optimum", "evaluations", "iterations", "seconds", "metrics"),
    "reused",
}
SQUARE_TSPLIB = (
    "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 4\n3 0 4\n4 3 0\n"
)


def test_json_output_matches_python_api(cli):
    output = cli(
        "run -p flipflop:n=1000 -a sa:t0=0.9,decay=0.999 -a ga --evals 2_000 --seeds 2 --json"
    )
    lines = parse_json_lines(output.out)
    assert (
        output.status == 0
        and len(lines) == 4
        and all(line.keys() >= EXPECTED_JSON_KEYS for line in lines)
    )
    sa = rofw.get_algorithm("sa", t0=0.9, decay=0.999)
    result = rofw.optimize(rofw.get_problem("flipflop", n=1000), sa, evals=2e3, seed=1)
    [line] = (line for line in lines if (line["algorithm"], line["seed"]) == ("sa", 1))
    assert (line["solution"], line["best"]) == (result.solution.tolist(), result.best)


def test_instance_file_runs_and_best_solution_is_saved(cli):
    write_text_file("square.TSP", SQUARE_TSPLIB)
    output = cli("run -p square.TSP:optimum=14 -a sa --save best.txt --no-store")
    assert "optimum 14" in output.out and not Path("rofw.db").exists()
    assert sorted(Path("best.txt").read_text().split()) == ["1", "2", "3", "4"]


def test_options_override_study_and_dry_run_creates_no_store(cli):
    write_text_file(
        "s.toml",
        '[[problems]]\nname="onemax"\n[[algorithms]]\nname="sa"\nseeds=9\nbudget={iterations=5}',
    )
    assert "9 runs" in cli("run s.toml --dry-run").out and not Path("rofw.db").exists()
    [line] = parse_json_lines(cli("run s.toml --evals 30 --seed 4 --set onemax.n=500 --json").out)
    assert (line["evaluations"], line["seed"], len(line["solution"])) == (30, 4, 500)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run -p flipflp", "Did you mean 'flipflop'"),
        ("run -p onemax:n=5,k", "not KEY=VALUE"),
        ("run -p onemax --evals lots", "evals must be an integer"),
        ("run -p onemax --seed 1 --seeds 2", "not both"),
        ("run -p onemax --jobs 0", "jobs must be"),
        ("run -p missing.tsp", "No such file"),
        ("run -p items.csv", "say which problem"),
        ("run berlin.tsp", "put -p before it"),
        ("run tuor", "Did you mean 'tour'"),
        ("run -p onemax -o log:file=no/such/directory.txt", "directory that exists"),
        ("run -p onemax --store no/such/directory.db", "cannot use this as a store"),
        ("report", "there is no store"),
        ("show saa", "Did you mean 'sa'"),
        ("tui", "use rofw run"),
        ("tune -p onemax -a random", "nothing to tune"),
    ],
)
def test_bad_input_prints_one_line_and_exits_with_status_2(cli, line, message):
    output = cli(line)
    assert (output.status, output.out) == (2, "") and message in output.err
    assert len(output.err.splitlines()) == 1 and not Path("rofw.db").exists()


def test_error_in_user_file_reports_source_line(cli):
    write_text_file("mine.py", "import rofw\nproblem = oops\n")
    assert "mine.py, line 2" in cli("run -p mine.py:problem").err


def test_labels_are_printed_without_markup_or_escape_sequences(cli):
    label = "[red]a[/b] \x1bc"
    out = cli(f"run -p onemax -a {shlex.quote(f'sa:label={label}')} --evals 9").out
    assert "[red]a[/b]" in out and "\x1b" not in out


def test_list_and_show_print_installed_items(cli):
    assert all(name in cli("list").out for name in ("flipflop", "mimic", "early-stop", "tour"))
    assert "crossover_rate" in cli("show ga").out and "[[problems]]" in cli("show tour").out


@pytest.mark.parametrize(
    ("line", "forbidden_modules"),
    [
        ("--help", {"numpy", "rich"}),
        ("list", {"numba", "scipy", "pandas", "sklearn", "matplotlib", "textual"}),
        ("run -p onemax -a sa", {"pandas", "sklearn", "matplotlib", "textual", "distributed"}),
    ],
)
def test_commands_do_not_import_unneeded_modules(line, forbidden_modules):
    process = run_subprocess(sys.executable, "-X", "importtime", *ROFW[1:], *line.split())
    imported = {text.rpartition("|")[2].strip() for text in process.stderr.splitlines()}
    assert process.returncode == 0 and "click" in imported and not imported & forbidden_modules


def test_tune_selects_best_configuration(cli):
    line = (
        "tune -p onemax:n=200 -a sa:decay=1 --over t0=[100,10,0.01,3] --grid --evals 3000 --jobs 1"
    )
    *_, winner_option = cli(line).out.splitlines()
    tuned = parse_json_lines(cli(f"run -p onemax:n=200 {winner_option} --evals 3000 --json").out)[0]
    assert tuned["algorithm_params"]["decay"] == 1 and tuned["best"] == 200


def test_tune_defaults_to_declared_ranges(cli):
    output = cli("tune -p flipflop -a ga --evals 500 --draws 6 --seeds 5 --jobs 1")
    assert (
        output.status == 0 and "Raced 7 configurations" in output.out and "defaults" in output.out
    )
