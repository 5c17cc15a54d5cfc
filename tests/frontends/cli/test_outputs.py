"""Output paths are validated before the run, and files are written atomically."""

import csv
import shlex
import sys
from pathlib import Path

import pytest

import rofw
from helpers import ROFW, run_subprocess, write_text_file

CITIES_CSV = 'city,x,y\n"Washington, D.C.",0,0\nBoston,3,4\n"The ""Hub""",0,4\nAlbany,3,0\n'


def run_shell(line):
    return run_subprocess("sh", "-c", line.replace("ROFW", shlex.join(ROFW)))


@pytest.mark.parametrize(
    "arguments",
    [
        "-p tsp:file=trip.csv --save trip.csv",
        "-p tsp:file=trip.csv --save link.csv",
        "-p tsp:file=trip.csv -o log:file=./trip.csv",
        "-p tsp:file=trip.csv --store trip.csv",
        "-p onemax --save rofw.db",
        "-p onemax --save rofw.db --no-store",
        "-p onemax --save rofw.db-wal",
        "-p onemax --save both.html --report both.html",
        "-p mine.py --save mine.py",
        "-p mine.py --save trip.csv",
        "s.toml --save s.toml",
    ],
)
def test_outputs_cannot_overwrite_study_inputs(arguments, cli):
    Path("link.csv").symlink_to(write_text_file("trip.csv", CITIES_CSV))
    write_text_file("s.toml", 'problems = ["onemax"]')
    write_text_file(
        "mine.py",
        "import rofw\nproblem = rofw.Problem(sum, rofw.Bits(len(open('trip.csv').read())), 'max')",
    )
    cli("run -p onemax:n=3 -a rhc")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    output = cli(f"run {arguments} -a rhc --evals 9")
    assert output.status == 2 and len(output.err.splitlines()) == 1
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before


def test_python_api_and_export_cannot_overwrite_inputs(cli):
    problem = rofw.get_problem("tsp", file=write_text_file("runs.csv", CITIES_CSV))
    with pytest.raises(rofw.InputError, match="would write over"):
        rofw.optimize(problem, "rhc", observers=[rofw.get_observer("log", file="runs.csv")])
    cli("run -p tsp:file=runs.csv -a rhc")
    assert cli("export --out .").status == 2 and Path("runs.csv").read_text() == CITIES_CSV


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a limit on file sizes")
def test_failed_write_preserves_existing_file():
    write_text_file("best.txt", "old")
    process = run_shell(
        "ulimit -f 8; ROFW run -p onemax:n=9999 -a rhc --evals 9 --no-store --save best.txt"
    )
    assert process.returncode == 1 and "best.txt: cannot write it" in process.stderr
    assert Path("best.txt").read_text() == "old" and len(list(Path().iterdir())) == 1


def test_save_reports_missing_feasible_solution(cli):
    write_text_file("best.txt", "old")
    output = cli("run -p knapsack:n=200,fill=0.01 -a random --evals 5 --save best.txt")
    assert output.status == 1 and "no feasible solution" in output.err and "unchanged" in output.err


def test_saved_csv_quotes_special_characters(cli):
    cli(f"run -p tsp:file={write_text_file('trip.csv', CITIES_CSV)} -a rhc --save best.csv")
    rows = sorted(csv.reader(Path("best.csv").read_text().splitlines()))
    assert rows == [["Albany"], ["Boston"], ['The "Hub"'], ["Washington, D.C."]]


@pytest.mark.parametrize("name", ["best.tour", "best.tour.gz"])
def test_saved_tour_round_trips(name, cli):
    cli(f"run -p tsp:file={write_text_file('trip.csv', CITIES_CSV)} -a rhc --save {name}")
    assert rofw.get_problem("tsp", file="trip.csv", tour=name).optimum == 14


@pytest.mark.parametrize("json_flag", ["", "--json"])
def test_output_files_are_written_after_broken_pipe(json_flag):
    line = f"ROFW run -p onemax -p flipflop -a rhc --evals 99 --save s --report r.html {json_flag}"
    assert "Traceback" not in run_shell(f"{line} | true").stderr
    assert all(Path(name).exists() for name in ("s-onemax", "s-flipflop", "r.html"))
