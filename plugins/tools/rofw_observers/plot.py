"""A convergence figure when the study ends."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import rofw

_FORMATS = (".png", ".pdf", ".svg")


class Plot(rofw.Observer, name="plot"):
    """Save each algorithm's median curve, with a panel for each problem, when the study ends."""

    file: Path = rofw.param(Path("convergence.png"), output=True, help="A PNG, PDF or SVG file.")
    x: Literal["evaluations", "iteration", "seconds"] = rofw.param(
        "evaluations", help="The x axis."
    )
    y: str = rofw.param("best", help="best, current, gap, or another column of the trace.")

    def validate(self) -> None:
        if self.file.suffix.lower() not in _FORMATS:
            raise rofw.make_unknown_name_error("file extension", self.file.suffix, _FORMATS)

    def study_finished(self, name: str, results: Sequence[rofw.Result]) -> None:
        columns = {"gap", *(column for result in results for column in result.trace)}
        if len(columns) == 1:
            return  # no run has a trace
        # Columns are known only now, so fall back to "best" rather than lose the figure to a typo.
        y = self.y if self.y in columns else "best"
        with rofw.write_atomically(self.file) as temporary_path:
            rofw.plot_study(results, self.x, y).savefig(temporary_path, dpi=150)
        if y != self.y:
            message = (
                f"rofw: plot drew best. {rofw.make_unknown_name_error('column', self.y, columns)}"
            )
            print(rofw.printable(message), file=sys.stderr)
