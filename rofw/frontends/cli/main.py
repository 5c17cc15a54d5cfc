"""The `rofw` entry point, and the mapping from exceptions to exit statuses."""

import gc
import io
import os
import sys
import warnings
from pathlib import Path
from typing import Any, TextIO

import click

import rofw
from rofw.frontends.cli.catalog import list_installed, show
from rofw.frontends.cli.explain import explain
from rofw.frontends.cli.outputs import export, report
from rofw.frontends.cli.run import run, tui
from rofw.frontends.cli.studies import study
from rofw.frontends.cli.tune import tune
from rofw.jit.decorator import is_jit_disabled
from rofw.parallel.signals import is_closed_output_error, redirect_to_null
from rofw.parallel.thread_limits import limit_own_blas_threads
from rofw.utils.formatting import printable

EXIT_FAILURE, EXIT_BAD_INPUT, EXIT_INTERRUPTED = 1, 2, 130
_SIGNAL_STATUS_OFFSET = 128


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(rofw.__version__, message="rofw %(version)s")
def commands() -> None:
    """Run, compare and tune randomized optimization algorithms.

    \b
    rofw run tour                              compare the classic algorithms
    rofw run -p tsp:n=200 -a sa -a ga --evals 1e6
    rofw tui                                   watch the runs live
    rofw explain -p trap:n=40                  analyze a problem's landscape
    """


for command in (run, tui, explain, tune, report, export, study, list_installed, show):
    commands.add_command(command)


def run_command_line(arguments: list[str]) -> int:
    """Run the command line `arguments`, and return its exit status."""
    try:
        return int(commands.main(arguments, "rofw", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return EXIT_INTERRUPTED
    except Exception as error:
        from rofw.jit.decorator import KernelError
        from rofw.utils.errors import InputError, ObjectiveError
        from rofw.utils.formatting import printable

        is_input_error = isinstance(error, InputError)
        if not is_input_error and not isinstance(error, OSError | KernelError | ObjectiveError):
            raise
        click.echo(f"rofw: {printable(error)}", err=True)
        return EXIT_BAD_INPUT if is_input_error else EXIT_FAILURE


class _BrokenPipeTolerantFile(io.FileIO):
    """A file that discards output once its reader is gone, as after `| head` or a hang-up."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if not is_closed_output_error(error, self.fileno()):
                raise
            redirect_to_null(self.fileno())  # workers inherit the descriptor
            return len(data)


def _wrap_output_stream(stream: TextIO) -> TextIO:
    """Return `stream` wrapped so that a closed pipe or an unencodable character raises no error."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if sys.platform == "win32" and stream.isatty():  # a Windows console is not a regular file
        stream.reconfigure(errors="replace")  # not every terminal can encode × or µ
        return stream
    file = io.BufferedWriter(_BrokenPipeTolerantFile(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(file, stream.encoding, "replace", line_buffering=True)


def _format_warning(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    line: str | None = None,
) -> str:
    """Format a warning, with its source location only if it comes from user code."""
    is_from_rofw = Path(filename).resolve().is_relative_to(Path(__file__).resolve().parents[2])
    is_from_rofw |= any(part.startswith("rofw_") for part in Path(filename).parent.parts[-2:])
    source = "rofw: warning" if is_from_rofw else f"{filename}:{lineno}: {category.__name__}"
    return printable(f"{source}: {message}\n")


def main() -> None:
    warnings.formatwarning = _format_warning
    # Parallelism is across runs, not within matrix products, and idle BLAS threads slow startup.
    if sys.argv[1:2] != ["explain"] and not is_jit_disabled():  # both call objectives in-process
        limit_own_blas_threads()
    # Importing Numba and SciPy creates many long-lived objects, so collect garbage less often.
    gc.set_threshold(50_000)
    sys.stdout, sys.stderr = _wrap_output_stream(sys.stdout), _wrap_output_stream(sys.stderr)
    status = run_command_line(sys.argv[1:])
    # After a signal, a thread may still be in the compiler, which cannot be shut down.
    if status > _SIGNAL_STATUS_OFFSET:
        sys.stdout.flush()
        os._exit(status)
    gc.freeze()
    sys.exit(status)
