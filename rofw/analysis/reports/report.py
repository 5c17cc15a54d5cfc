"""Report output: one self-contained HTML page, and optionally each figure and table as a file."""

import base64
import io
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from rofw.analysis.plotting.style import Spread
from rofw.analysis.reports.contents import ReportSection, ReportTable
from rofw.analysis.reports.options import ReportOptions
from rofw.analysis.reports.sections import build_sections
from rofw.analysis.reports.table_formats import TABLE_FORMATTERS
from rofw.analysis.selection import Patterns, match_name, select_runs
from rofw.analysis.study_result import StudyResult, as_study
from rofw.engine.results.chart import Chart
from rofw.engine.results.result import Result
from rofw.utils.errors import InputError
from rofw.utils.files.output import FileNameAllocator, check_outputs, write_atomically, write_file
from rofw.utils.files.text import FilePath
from rofw.utils.formatting import printable

_Part = TypeVar("_Part", Chart, ReportTable)
_DPI_BY_FORMAT = {"png": 300, "pdf": 300, "svg": 150}
Reportable = StudyResult | Iterable[Result]


def charts_of(
    study: Reportable,
    band: Spread = "quartiles",
    *,
    algorithms: Patterns = (),
    problems: Patterns = (),
    baseline: str | None = None,
) -> dict[str, Chart]:
    """Return every figure of a study's report. `chart.draw(ax)` draws one on your own axes.

    Parameters
    ----------
    study
        A study, or any iterable of results.
    band
        The measure of spread, as in `plot_curves`.
    algorithms, problems, baseline
        As in `write_report`.

    Returns
    -------
    dict
        The `Chart` objects, by name.
    """
    study = select_runs(as_study(study), algorithms, problems)
    sections = build_sections(study, ReportOptions(band=band).band, baseline=baseline)
    return {s.get_qualified_name(chart): chart for s in sections for chart in s.charts}


def filter_sections(
    sections: Sequence[ReportSection], options: ReportOptions
) -> list[ReportSection]:
    """Return `sections` with only the figures and tables that `options.only` selects."""
    names = [name for section in sections for name in section.names]
    for pattern in options.patterns:
        if not any(match_name(pattern, name) for name in names):
            raise InputError(
                f"no figure or table has the words {pattern!r} in its name: see --list"
            )

    def filter_parts(section: ReportSection, parts: Sequence[_Part]) -> list[_Part]:
        return [part for part in parts if options.is_selected(section.get_qualified_name(part))]

    return [
        s._replace(charts=filter_parts(s, s.charts), tables=filter_parts(s, s.tables))
        for s in sections
    ]


def write_report(
    study: Reportable,
    out: str | os.PathLike[str] = "report.html",
    figures: str | os.PathLike[str] | None = None,
    *,
    explain: bool = False,
    algorithms: Patterns = (),
    problems: Patterns = (),
    baseline: str | None = None,
    **layout: object,
) -> Path:
    """Write a self-contained HTML report.

    Parameters
    ----------
    study
        A study, or any iterable of results.
    out
        The path of the HTML file.
    figures
        A directory in which to also write each figure and table as a file.
    explain
        Whether to add each problem's landscape analysis.
    algorithms, problems
        The labels, or words of the labels, [to include](reports.md#selecting-runs). By default,
        all.
    baseline
        The algorithm against which wins, ties and losses are counted. By default, the first.
    **layout
        The options of [`rofw report`](reports.md#figures-for-a-paper).

    Returns
    -------
    Path
        The path of the HTML file.
    """
    study, options = as_study(study), ReportOptions.create(layout)
    inputs, study = study.inputs, select_runs(study, algorithms, problems)
    if not any(result.status == "ok" for result in study):
        raise InputError(f"{study.name} has no finished run to report on")
    prepare_outputs(out, figures, options, inputs)
    sections = filter_sections(build_sections(study, options.band, explain, baseline), options)
    return write_page(sections, out, figures, options, inputs, title=study.name, study=study)


def prepare_outputs(
    out: FilePath, figures: FilePath | None, options: ReportOptions, inputs: Mapping[Path, str]
) -> None:
    """Create the output directories and validate `out`, so that errors precede any long work."""
    out = Path(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: a report's name must end in .html")
    if options.formats and figures is None:
        raise InputError("formats requires an output directory: give one with --figures")
    for directory in filter(None, (out.parent, figures)):
        Path(directory).mkdir(parents=True, exist_ok=True)
    check_outputs([(f"the report {out}", out)], inputs)


def write_page(
    sections: Sequence[ReportSection],
    out: FilePath,
    figures: FilePath | None,
    options: ReportOptions,
    inputs: Mapping[Path, str],
    **context: object,
) -> Path:
    """Write `sections` to the HTML file `out`, and as separate files to the directory `figures`.

    `inputs` are files that must not be overwritten. `context` is passed to the template.
    """
    import jinja2

    prepare_outputs(out, figures, options, inputs)
    stems = FileNameAllocator()
    available_formats = {*_DPI_BY_FORMAT} if any(s.charts for s in sections) else set()
    if any(s.tables for s in sections):
        available_formats.update(TABLE_FORMATTERS)
    if figures and not available_formats.intersection(options.extensions):
        raise InputError(
            f"the selection is only available as {', '.join(sorted(available_formats))}, "
            "not in the requested formats"
        )

    def make_paths(name: str, extensions: Iterable[str]) -> list[Path]:
        stem = stems.make_unique_stem(name)
        requested = (s for s in extensions if s in options.extensions)
        file_paths = (
            [Path(figures) / f"{stem}.{extension}" for extension in requested] if figures else []
        )
        check_outputs([(f"the file {path}", path) for path in file_paths], inputs)
        return file_paths

    def render_image(section: ReportSection, chart: Chart) -> str:
        svg = save_figure(
            chart, options, make_paths(f"{section.title} {chart.name}", _DPI_BY_FORMAT)
        )
        return base64.b64encode(svg).decode()

    images = [[render_image(section, chart) for chart in section.charts] for section in sections]
    for section, table in ((s, table) for s in sections for table in s.tables):
        for path in make_paths(f"{section.title} {table.name} table", TABLE_FORMATTERS):
            write_file(path, TABLE_FORMATTERS[path.suffix[1:]](table))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rofw.analysis.reports", "."),
        autoescape=True,
        finalize=_sanitize_output,
    )
    page = environment.get_template("report.html").render(
        sections=sections, images=images, **context
    )
    write_file(out, page)
    return Path(out)


def _sanitize_output(value: object) -> object:
    """Return a template's `value` without control characters. A macro's HTML is already clean."""
    return value if hasattr(value, "__html__") else printable(value)


def save_figure(chart: Chart, options: ReportOptions, paths: Iterable[Path]) -> bytes:
    """Save `chart` to each of `paths`, and return it as SVG, with text left as text."""
    import matplotlib

    with warnings.catch_warnings(), matplotlib.rc_context(options.rc_params):
        warnings.filterwarnings("ignore", "Glyph .* missing|Tight layout|Data has no positive")
        figure = options.make_figure(chart)
        figure.savefig(image := io.BytesIO(), format="svg", dpi=150)
        for path in paths:
            with write_atomically(path) as temporary_path:
                figure.savefig(temporary_path, dpi=_DPI_BY_FORMAT[path.suffix[1:].lower()])
    return image.getvalue()
