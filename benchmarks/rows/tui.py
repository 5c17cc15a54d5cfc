"""The TUI in a pseudo-terminal: its overhead on a study, and its key latency under load."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator

from measure import BenchmarkRow, format_duration
from rows.commands import measure_fastest_repeat

STUDY = "-p tsp:n=1000 -a rhc -a sa --evals 4e7 --seeds 8 --jobs 2"


def wait_for_text(terminal: int, text: str, timeout: float = 300) -> None:
    seen, deadline = b"", time.perf_counter() + timeout
    while text.encode() not in seen and time.perf_counter() < deadline:
        if select.select([terminal], [], [], 0.01)[0]:
            seen = seen[-200:] + os.read(terminal, 2**16)


def measure_tui_session(key_count: int) -> tuple[float, list[float]]:
    """The study's wall time, and the delay of each key that changes the plot."""
    terminal, child_terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 140, 0, 0))
    command, delays = [sys.executable, "-m", "rofw", "tui", *STUDY.split()], []
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.perf_counter()
        with subprocess.Popen(
            command,
            cwd=directory,
            stdin=child_terminal,
            stdout=child_terminal,
            stderr=child_terminal,
        ):
            wait_for_text(terminal, "2 of 16 runs")
            for number in range(key_count):
                wait_for_text(terminal, "never", 0.23)
                pressed = time.perf_counter()
                os.write(terminal, b"x")
                wait_for_text(terminal, ("against iter", "against sec", "against eval")[number % 3])
                delays.append(time.perf_counter() - pressed)
            wait_for_text(terminal, "16 of 16 runs", 1 if key_count else 300)
            seconds = time.perf_counter() - start_time
            os.write(terminal, b"\x11")
            wait_for_text(terminal, "never", 2)
    return seconds, delays


def measure_rows() -> Iterator[BenchmarkRow]:
    cost = (
        min(measure_tui_session(0)[0] for _ in range(2))
        / measure_fastest_repeat(f"run {STUDY}", 2)[0]
        - 1
    )
    yield BenchmarkRow(
        "The TUI's cost to a study on both cores", f"{cost:.0%}", "", "15%", cost <= 0.15
    )
    delays = measure_tui_session(21)[1]
    median, worst = statistics.median(delays), max(delays)
    measured = f"{format_duration(median)}, at worst {format_duration(worst)}"
    yield BenchmarkRow(
        "The TUI's answer to a key under load", measured, "", "100 ms", median <= 0.1
    )
