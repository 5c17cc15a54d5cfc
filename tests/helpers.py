"""Test helpers for files, subprocesses, polling and comparing results."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ROFW = [sys.executable, "-m", "rofw"]


def write_text_file(name, text):
    """Write the dedented `text` to the file `name`, creating its directory. Return its path."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def run_subprocess(*command, **environment):
    env = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    return subprocess.run(command, capture_output=True, text=True, env=env, timeout=280)


def start_cli(*arguments):
    """Start `rofw` with `arguments` in a subprocess whose output is piped."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*ROFW, *arguments], text=True, **pipes)


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition is still false after {timeout} s"
        time.sleep(0.02)


def get_deterministic_fields(result):
    """Return the parts of `result` that the seed determines, for comparison."""
    trace = {name: result.trace[name].tobytes() for name in result.trace if name != "seconds"}
    return result.configuration, result.seed, result.best, result.to_dict()["solution"], trace
