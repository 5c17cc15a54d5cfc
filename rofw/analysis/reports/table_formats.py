"""Formatting of a report table as CSV, Markdown or LaTeX.

pandas is not used: `to_markdown` needs tabulate and escapes nothing, and `to_latex` leaves `<`,
`>`, `|`, a leading `[` and symbols such as `∞` unescaped.
"""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Sequence

from rofw.analysis.reports.contents import ReportTable
from rofw.utils.formatting import printable, spreadsheet_text

_MAX_LATEX_ROWS = 42
_LATEX_ESCAPES = {
    **{character: rf"\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
    **{"µ": r"\textmu{}", "∞": r"$\infty$", "–": "--", "…": r"\ldots{}", "\n": " "},
    **{"±": r"$\pm$", "²": r"\textsuperscript{2}", "×": r"$\times$", "\ufffd": "?", "*": "{*}"},
}


def _iterate_rows(table: ReportTable) -> Iterator[Sequence[str]]:
    """Yield the header and then each row, without control characters."""
    for row in (table.columns, *table.rows):
        yield [printable(cell) for cell in row]


def _iterate_styled_rows(
    table: ReportTable, escape: Callable[[str], str], bold: str, superscript: str
) -> Iterator[list[str]]:
    """Yield the escaped header and rows. `bold` and `superscript` are templates with one `%s`."""
    for row, cells in enumerate(_iterate_rows(table), start=-1):
        texts = list(map(escape, cells))
        for column in range(len(texts)):
            if (row, column) in table.bold_cells:
                texts[column] = bold % texts[column]
            if mark := table.superscripts.get((row, column)):
                texts[column] += superscript % escape(mark)
        yield texts


def _format_csv(table: ReportTable) -> str:
    def convert_cell(text: str) -> object:
        has_thousands_separators = re.fullmatch(r"-?\d{1,3}(,\d{3})+(\.\d+)?%?", text)
        return (
            text.replace(",", "")
            if has_thousands_separators
            else spreadsheet_text("" if text == "–" else text)
        )

    text = io.StringIO()
    csv.writer(text).writerows(map(convert_cell, row) for row in _iterate_rows(table))
    return text.getvalue()


def _format_markdown(table: ReportTable) -> str:
    def escape_cell(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(text.split()))

    header, *rows = (
        "| " + " | ".join(row) + " |"
        for row in _iterate_styled_rows(table, escape_cell, "**%s**", " %s")
    )
    return "\n".join(
        [
            escape_cell(printable(table.caption)),
            "",
            header,
            "|---" * len(table.columns) + "|",
            *rows,
            "",
        ]
    )


def _format_latex(table: ReportTable) -> str:
    escape = str.maketrans(_LATEX_ESCAPES)
    styled_rows = _iterate_styled_rows(
        table, lambda text: text.translate(escape), r"\textbf{%s}", "$^{%s}$"
    )
    header, *rows = (" & ".join(row) + r" \\" for row in styled_rows)
    if table.footer_row_count:
        rows.insert(-table.footer_row_count, r"\hline")
    begin = r"\begin{tabular}{l" + "r" * (len(table.columns) - 1) + "}"
    end = r"\end{tabular}"
    # A tabular cannot break across pages, so a long table becomes several of equal length.
    part_length = math.ceil(len(rows) / math.ceil(len(rows) / _MAX_LATEX_ROWS)) if rows else 1
    parts = [
        [begin, r"\hline", header, r"\hline", *rows[start:][:part_length], r"\hline", end]
        for start in range(0, max(len(rows), 1), part_length)
    ]
    return "\n".join("\n".join(part) + "\n" for part in parts)


TABLE_FORMATTERS = {"csv": _format_csv, "md": _format_markdown, "tex": _format_latex}
