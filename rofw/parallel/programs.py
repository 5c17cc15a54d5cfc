"""Run an external program with bounded output capture and cleanup of its descendants."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Sequence
from typing import IO, NamedTuple

from rofw.parallel.process_tree import ProcessTree

_MAX_OUTPUT_BYTES = 2**16


class ProgramResult(NamedTuple):
    """A program's exit `status`, and the last 64 KiB of its stdout and its stderr."""

    status: int
    output: str
    errors: str


def _read_tail(stream: IO[bytes], tail: bytearray) -> None:
    """Read `stream` until EOF, and keep its last `_MAX_OUTPUT_BYTES` bytes in `tail`."""
    with stream:
        while block := stream.read(_MAX_OUTPUT_BYTES):
            tail[:] = (tail + block)[-_MAX_OUTPUT_BYTES:]


def run_program(arguments: Sequence[str], folder: str | os.PathLike[str]) -> ProgramResult:
    """Run an external program without a shell, and wait for it to exit.

    Its descendants are killed when it exits, and it is killed if this process dies.

    Parameters
    ----------
    arguments
        The executable, followed by its command-line arguments.
    folder
        The working directory of the program.

    Returns
    -------
    ProgramResult
        A named tuple of the exit `status`, and the last 64 KiB of standard output (`output`) and of
        standard error (`errors`) as text.
    """
    tree = ProcessTree()
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(tree.kill)
        program = subprocess.Popen(
            arguments,
            bufsize=0,
            cwd=folder,
            env={**os.environ, **tree.environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        tree.set_root(program.pid)
        cleanup.callback(program.wait)
        cleanup.callback(tree.kill)  # runs before `program.wait` on an interrupt
        tails = bytearray(), bytearray()
        readers = [
            threading.Thread(target=_read_tail, args=pair, daemon=True)
            for pair in zip((program.stdout, program.stderr), tails, strict=True)
        ]
        for reader in readers:
            reader.start()
        program.wait()
    for reader in readers:
        reader.join(1)  # a process of another user cannot be killed, and may hold the pipe open
    return ProgramResult(program.returncode, *(tail.decode(errors="replace") for tail in tails))
