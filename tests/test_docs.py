"""The docs' examples run in order in an empty directory, and the generated pages are current."""

import os
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from helpers import ROFW, ROOT, parse_json_lines, run_subprocess

CODE_BLOCK = re.compile(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES_WITH_EXAMPLES = [
    page for page in PAGES if re.search("^```(python|sh)", page.read_text(), re.MULTILINE)
]


@pytest.fixture
def temporary_site(tmp_path, monkeypatch):
    """Make pip install into a temporary directory, using the dependencies already installed."""
    directory = tmp_path / "site"
    paths = [str(directory), *filter(None, [os.environ.get("PYTHONPATH")])]
    # pip inverts PIP_NO_BUILD_ISOLATION: 0 disables isolation.
    settings = {"PIP_TARGET": directory, "PIP_NO_DEPS": 1, "PIP_NO_BUILD_ISOLATION": 0}
    for name, value in {
        **settings,
        "PYTHONPATH": os.pathsep.join(paths),
        "MPLBACKEND": "agg",
    }.items():
        monkeypatch.setenv(name, str(value))


def run_successfully(line):
    program, *arguments = shlex.split(line, comments=True)
    # -P keeps the current directory off the path, as it is for the real command.
    start = {"rofw": [sys.executable, "-P", *ROFW[1:]], "python": [sys.executable]}[program]
    process = run_subprocess(*start, *arguments)
    assert process.returncode == 0, f"{line}\n{process.stdout}\n{process.stderr}"
    return process


def apply_added_lines(path, diff):
    text = path.read_text()
    for added, before in re.findall(r"^\+(.*\n) (.*\n)", diff, re.MULTILINE):
        assert before in text
        text = text.replace(before, added + before)
    path.write_text(text)


@pytest.mark.usefixtures("temporary_site")
@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda page: page.name)
def test_page_examples_run(page):
    script, outputs = [], []
    for language, title, text in CODE_BLOCK.findall(page.read_text()):
        if language == "diff":
            apply_added_lines(Path(title), text)
        elif title:
            Path(title).write_text(text)
        elif language == "python":
            script.append(text)
        elif language == "sh":
            outputs += [run_successfully(line).stdout for line in text.splitlines()]
    if script:
        Path("example.py").write_text("\n".join(script))
        run_successfully("python example.py")
    if page.name == "tutorial.md":
        late = [found[1] for out in outputs if (found := re.search(r"^late +(\S+)", out, re.M))]
        plain, compiled, version, installed = late[1:3] + late[-2:]
        assert plain == compiled == installed and version == "0.1.0"


@pytest.mark.usefixtures("temporary_site")
def test_the_example_plugin_installs_and_works_with_the_built_ins():
    shutil.copytree(ROOT / "plugins/example", "source")
    run_successfully("python -m pip install ./source")
    assert "The learning rate" in run_successfully("rofw show pbil").stdout
    line = "rofw run -p partition -p onemax -a threshold -a pbil -a ga -o records --evals 3000"
    process = run_successfully(f"{line} --jobs 2 --json")
    bests = {
        (run["problem"], run["algorithm"]): run["best"] for run in parse_json_lines(process.stdout)
    }
    assert len(bests) == 6 and bests["onemax", "pbil"] > 85 and "New record by" in process.stderr
    run_successfully("rofw report")
    page = Path("report.html").read_text()
    assert (
        "threshold" in page
        and "The best value of each run." in page
        and "numbers of the best" in page
    )
    checks = """
import rofw, rofw.testing as t
t.check_problem(rofw.get_problem('partition'))
t.check_problem(rofw.get_problem('allocation'))
t.check_algorithm('pbil')
t.check_algorithm('threshold', [rofw.Bits(12)])
"""
    run_successfully(f"python -c {shlex.quote(checks)}")


@pytest.mark.parametrize("name", ["reference", "api"])
def test_the_generated_pages_are_current(name):
    generate = runpy.run_path(str(ROOT / "docs/generate.py"))
    assert (ROOT / f"docs/{name}.md").read_text() == generate[f"render_{name}"](), (
        "run docs/generate.py"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
