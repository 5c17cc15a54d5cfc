"""Matching of a test or prediction table's columns to those of the training table."""

import attrs

import rofw
from rofw_neural import columns, tables
from rofw_neural.encoding import Encoding, normalize_category


def load_matching_table(
    encoding: Encoding, source: object, source_name: str, header: bool | None
) -> rofw.Table:
    """Load `source`, using `encoding` to detect a header even in a file of one row."""
    # A few rows may all lack a feature.
    table = tables.load_table(source, source_name, bool(header), keep_empty_columns=True)
    if header is not None or isinstance(table, tables.InMemoryTable):
        return table
    if table.comment and _contains_feature_name(encoding, list(table.comment)):
        return attrs.evolve(table, names=list(table.comment), has_header=True)
    return table.below_header() if _is_first_row_header(encoding, table) else table


def match_columns(encoding: Encoding, table: rofw.Table, names: list[str]) -> list[int]:
    """Return the column indices of `names`: by name if both tables have names, else by position."""
    has_names = columns.has_column_names(table) or (
        table.has_header and set(names) <= set(table.names)
    )
    if encoding.named and has_names:
        return [columns.find_column(table, name, "column") for name in names]
    index_column_count = 0 if "" in names else columns.count_index_columns(table)
    positions = list(range(index_column_count, len(table.names)))
    if table.has_header and len(positions) > len(encoding.names):
        positions = [position for position in positions if not columns.is_empty(table, position)]

    def count_mismatches(layout: list[str]) -> int:
        """Count the columns with data where `layout` expects an index or an empty column."""
        blank_positions = (
            p for p, name in zip(positions, layout, strict=True) if not name and "" not in names
        )
        return sum(
            not (columns.is_empty(table, p) or columns.is_row_number_column(table, p))
            for p in blank_positions
        )

    candidates = [
        layout
        for layout in _list_column_layouts(encoding, set(names))
        if len(layout) == len(positions)
    ]
    if not candidates:
        raise rofw.InputError(
            f"{table.path}: {len(positions)} columns cannot be matched by position to the "
            f"{len(encoding.names)} of the training table, whose target is {encoding.target!r}"
        )
    position_by_name = dict(zip(min(candidates, key=count_mismatches), positions, strict=True))
    return [position_by_name[name] for name in names]


def _list_column_layouts(encoding: Encoding, required: set[str]) -> list[list[str]]:
    """Return the training column names, with and without each group that is not `required`."""
    names = encoding.names
    start = next((i for i, name in enumerate(names) if name or name in required), 0)
    unused = set(names) - required
    return [
        [name for name in base if name not in excluded & unused]
        for excluded in (set(), {encoding.target}, {""}, {"", encoding.target}, unused)
        for base in (names, names[start:])
    ]


def _is_first_row_header(encoding: Encoding, table: rofw.Table) -> bool:
    first = table.get_row(0)
    if _contains_feature_name(encoding, first) or table.starts_with_column_numbers():
        return True
    non_missing_columns = [column for column, cell in enumerate(first) if tables.format_cell(cell)]
    if (
        len(table) == 1
        or any(map(rofw.is_number, first))
        or _select_known_categories(encoding, first)
    ):
        return False
    is_above_numbers = any(
        rofw.is_number(cell) for i in non_missing_columns for cell in table.columns[i][1:100]
    )
    return is_above_numbers or (encoding.named and len(non_missing_columns) == len(first))


def _contains_feature_name(encoding: Encoding, row: list[str]) -> bool:
    """Return whether `row` contains a feature name.

    A name that could be data, such as 2020, counts only if all other features are present too.
    """
    features = {name.casefold() for name in encoding.features if name}
    matches = [cell for cell in row if cell.casefold() in features]
    ambiguous = _select_known_categories(encoding, matches) | set(filter(rofw.is_number, matches))
    has_all_features = len({cell.casefold() for cell in matches}) == len(features) > 1
    return encoding.named and (has_all_features or not ambiguous.issuperset(matches))


def _select_known_categories(encoding: Encoding, cells: list[str]) -> set[str]:
    known = {
        normalize_category(word)
        for feature in encoding.categories
        for word in feature.words
        if word
    }
    return {cell for cell in cells if normalize_category(cell) in known}
