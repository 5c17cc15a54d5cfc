import gzip
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rofw

CLEAN = "name,x,y\nZürich,1.5,2\nGenève,3.25,-4\nSt Gallen,5,6.5\nBern,7,8\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
TABLE_VARIANTS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decimal commas": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "padded": CLEAN.replace(",", " , "),
    "blank rows": "\n" + CLEAN.replace("\nBern", "\n,,\n\nBern") + "\n\n",
    "title": "My cities\n\n" + CLEAN,
    "title with a comma": "Cities, by size\n" + CLEAN,
    "spreadsheet title": "My cities;;\n;;\n" + SEMICOLONS,
    "quoted": "\n".join(",".join(f'"{c}"' for c in row.split(",")) for row in CLEAN.splitlines()),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "upper case": CLEAN.replace("name,x,y", "NAME,X,Y"),
    "separator line": "sep=;\n" + SEMICOLONS,
    "export details": "Exported,2024-05-01\nRows,4\n\n" + CLEAN,
    "comments": "# made by hand\n% twice\n" + CLEAN.replace("\nBern", "\n# Chur,1,2\nBern"),
    "header in a comment": "# " + CLEAN,
    "units": CLEAN.replace("y\n", "y\n,km,km\n", 1),
    "units in brackets": CLEAN.replace("y\n", "y\ntext,[furlong],[furlong]\n", 1),
    "groups of columns": "Stop,Position,Position\n" + CLEAN,
    "merged groups": "Stop,Position,\n" + CLEAN,
    "minus sign": CLEAN.replace("-", "−"),
    "accounting": CLEAN.replace("-4", "(4)"),
    "total": CLEAN + "Grand Total,16.75,12.5\n",
    "total without a name": CLEAN + ",16.75,12.5\n",
    "footnote": CLEAN + "\nSource: an atlas\n",
    "optional notes": CLEAN.replace("y\n", "y,note\n", 1).replace(",2\n", ",2,lake\n"),
    "from R": '"name" "x" "y"\n"1" "Zürich" 1.5 2\n"2" "Genève" 3.25 -4\n'
    '"3" "St Gallen" 5 6.5\n"4" "Bern" 7 8\n',
    "markdown": "```\n|name|x|y|\n|---|---|---|\n"
    + "".join(f"|{row.replace(',', '|')}|\n" for row in CLEAN.splitlines()[1:])
    + "```\n",
}


def read_table_text(text, **options):
    Path("t.csv").write_bytes(text.encode())
    return rofw.read_table("t.csv", **options)


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_format_variants_parse_like_clean_csv(variant):
    table = read_table_text(TABLE_VARIANTS[variant])
    assert list(table.columns[table.find("name")]) == ["Zürich", "Genève", "St Gallen", "Bern"]
    assert table.numbers(table.find("x")).tolist() == [1.5, 3.25, 5, 7]
    assert table.numbers(table.find("y")).tolist() == [2, -4, 6.5, 8]


@pytest.mark.parametrize(
    "text", ["1.5,2\n3,4.5\n", "1,5;2\n3;4,5\n", "1,5 2\n3 4,5\n", " 1.5   2\n 3  4.5 \n"]
)
def test_table_without_header_keeps_first_row(text):
    table = read_table_text(text)
    assert [table.numbers(i).tolist() for i in range(2)] == [[1.5, 3], [2, 4.5]]


def test_missing_values_in_gzip_file_become_nan():
    Path("t.csv.gz").write_bytes(gzip.compress(b"a,b\n1,?\n,2\n3,4\n"))
    table = rofw.read_table("t.csv.gz")
    assert np.array_equal(table.numbers(1), [np.nan, 2, 4], equal_nan=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n1,2\n3\n4,5\n6,7\n", "line 3: 1 cells"),
        ("a,b\n1,2\n3,4,5\n4,5\n6,7\n", "line 3: 3 cells"),
        ('a,b\n1,2\n3,"4\n', "line 3"),
        ("a\tb\n1,234\t2\n5,678\t3\n", "decimals or thousands"),
        ("a;b\n1.400;2\n680;3\n", "line 2: the mark in '1.400'"),
        ("Oslo,,\nBern,1,2\nRom,3,4\n", "line 1: a must be a number, not 'Oslo'"),
        ("a;b\n1,5;2\n1.25;3\n", "line 3: '1.25' and '1,5' have different decimal marks"),
        ("a\tb\n1.200\t2\n950\t3\n", "line 2: the mark in '1.200'"),
        ("a,b\n$1,2\n€3,3\n", "line 3: .*different units"),
        ("a,b\n5%,2\n7,3\n", "line 3: .*different units"),
        ("0,1\n3,4\n5,6\n", "line 1: this row could number the columns"),
        ("n,x\nOslo,1\n#Rome,2\nBern,3\nWien,4\n", "line 3: '#Rome' could be a name"),
        ("a,b\n1,2\n#REF!,3\n4,5\n", "line 3: a must be a number, not '#REF!'"),
        ("n,x,y\nOslo,1,2\nBern,3,4\nRome,5,6\nWien\n", "line 5: 1 cells"),
        ("x,y,n\n1,2,a\n3,4,b\n5,7,c\n9,13,Yhteensä\n", "line 5: .*the sum of the rows"),
        ("x,y,n\n1,2,a\n3,4,b\n5,7,Total\n", "line 4: .*a name or a sum"),
        ("a,b\n1,2\nx,3\n4,5\n", "line 3: a must be a number, not 'x'"),
    ],
)
def test_invalid_or_ambiguous_table_reports_line_and_cause(text, message):
    with pytest.raises(rofw.InputError, match=message):
        read_table_text(text).required_numbers(0, "a")


def test_non_utf8_file_is_rejected_with_line_number():
    Path("t.csv").write_bytes(CLEAN.encode("latin-1"))
    with pytest.raises(rofw.InputError, match="line 2: this is not UTF-8"):
        rofw.read_table("t.csv")


def test_other_separators_inside_cells_are_text():
    table = read_table_text("note,n\nplain,1\nplain,2\n" + "this; that,3\nplain,4\nplain,5\n" * 3)
    assert table.names == ["note", "n"] and table.columns[0][2] == "this; that"


def to_nested_list(table):
    return np.column_stack([table.numbers(i) for i in range(len(table.columns))]).tolist()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("w\tv\n1,5\t1.200\n2,5\t950\n1\t3.400", [[1.5, 1200], [2.5, 950], [1, 3400]]),
        ("w;v\n0.5;1.200\n2;950", [[0.5, 1.2], [2, 950]]),
        ('w,v\n1,"1,200"\n2,80.5', [[1, 1200], [2, 80.5]]),
        ("w,v\n1,1 200\n2,80.5", [[1, 1200], [2, 80.5]]),
        ("w;v\n1;1\u00a0200,5\n2;1.234.567", [[1, 1200.5], [2, 1234567]]),
        ("w,v\n5%,$3.50\n50%,-$2", [[0.05, 3.5], [0.5, -2]]),
        ('w,v\n1,"$1,200"\n2,$950', [[1, 1200], [2, 950]]),
        ("1.250 3.125\n12.500 7.000", [[1.25, 3.125], [12.5, 7]]),
        ("0,1\n0.5,1.0\n2.0,3.5", [[0.5, 1], [2, 3.5]]),
        ("0,1\n0.5,1\n2,3.5", [[0, 1], [0.5, 1], [2, 3.5]]),
        ("1 2\n#3 4\n5 6\n% 7 8\n9 1", [[1, 2], [5, 6], [9, 1]]),
        ("a,b\n1,10\n2,20\n3,30", [[1, 10], [2, 20], [3, 30]]),
    ],
)
def test_number_format_is_inferred_from_whole_file(text, values):
    assert to_nested_list(read_table_text(text)) == values


def test_bounds_resolve_ambiguous_decimal_mark():
    table = read_table_text("lat;lon\n50.938;6.960\n52.520;13.405\n")
    assert table.required_numbers(0, "a latitude", -90, 90).tolist() == [50.938, 52.52]


def test_mixed_space_and_tab_separators_are_parsed():
    row = '18.0   8   307.0      3504.      1\t"chevrolet chevelle {}"\n'
    table = read_table_text("".join(map(row.format, "abcd")))
    assert table.get_row(1) == ["18.0", "8", "307.0", "3504.", "1", "chevrolet chevelle b"]


def test_comment_marker_on_every_row_is_data():
    table = read_table_text("colour,n\n#ff0000,1\n#00ff00,2\n#0000ff,4\n")
    assert list(table.columns[0]) == ["#ff0000", "#00ff00", "#0000ff"]


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("seed", range(5))
def test_numpy_and_pandas_output_round_trips(separator, seed):
    points = np.random.default_rng(seed).normal(size=(3 + 7 * seed, 2 + seed % 3)) * 10**seed
    names = list("abcd"[: points.shape[1]])
    np.savetxt("t.txt", points, delimiter=separator, header=" ".join(names))
    assert rofw.read_table("t.txt").names == names
    assert to_nested_list(rofw.read_table("t.txt")) == points.tolist()
    for decimal in ".," if separator != "," else ".":
        pd.DataFrame(points).to_csv("t.csv", index=False, sep=separator, decimal=decimal)
        assert to_nested_list(rofw.read_table("t.csv")) == points.tolist()


@pytest.mark.parametrize("name", ["t.xlsx", "t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.csv.zip"])
def test_spreadsheets_and_archives_are_read_unless_truncated(name):
    frame = pd.DataFrame({"name": ["Ås", "Bø"], "x": [1.234, 950]})
    frame.to_excel(name, index=False, startrow=2) if "xlsx" in name else frame.to_csv(name, index=0)
    table = rofw.read_table(name)
    assert list(table.columns[0]) == ["Ås", "Bø"] and table.numbers(1).tolist() == [1.234, 950]
    Path(name).write_bytes(Path(name).read_bytes()[:30])
    with pytest.raises(rofw.InputError, match=name):
        rofw.read_table(name)


def test_workbook_with_two_tables_is_rejected():
    with pd.ExcelWriter("t.xlsx") as workbook:
        for name in ("May", "June"):
            pd.DataFrame(np.eye(3)).to_excel(workbook, sheet_name=name)
    with pytest.raises(rofw.InputError, match="'May', 'June' each hold a table"):
        rofw.read_table("t.xlsx")


def test_utf16_with_byte_order_mark_is_decoded():
    Path("t.csv").write_bytes(CLEAN.encode("utf-16"))
    assert rofw.read_table("t.csv").get_row(0) == ["Zürich", "1.5", "2"]


def test_row_limit_is_checked_before_loading_file():
    Path("t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 11_000_000, 1))
    tracemalloc.start()
    with pytest.raises(rofw.InputError, match="limit of 10,000,000 rows"):
        rofw.read_table("t.csv.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


@pytest.mark.parametrize(
    ("text", "names", "row_count"),
    [
        ("1,2|2,3 # two|3,1 # three|3,4", ["0", "1"], 4),
        ("1 2 # one|2 3|3 1", ["0", "1"], 3),
        ("# lat (deg) lon (deg)|# made by a script|1.5 2|3 4", ["lat (deg)", "lon (deg)"], 2),
        ("5 1 {'w': 3, 'c': 1}|1 2 {'w': 2, 'c': 2}|2 3 {'w': 1, 'c': 2}", ["0", "1", "2"], 3),
        ("5,1,{'w': 3, 'c': 1}|1,2,{'w': 2, 'c': 2}|2,3,{}", ["0", "1", "2"], 3),
        ("n,w,v|a,1,2|b,2,5|Subtotal,3,7|c,3,1|d,4,3|Total,10,11", ["n", "w", "v"], 5),
        ("k,a,y|u,5,1|v,3,0|u,4,1|Average,4,0.67", ["k", "a", "y"], 3),
        (",a,b,c,d|a,0,1,1,2|b,1,0,1,2|c,1,1,0,2|d,2,2,2,", ["", "a", "b", "c", "d"], 4),
        ("a,b,y|1,0,no|0,1,no|1,0,yes|0,1,no|2,2,yes", ["a", "b", "y"], 5),
        ("a,b,c|1,0,|0,1,3|1,0,4|0,1,5|2,2,", ["a", "b", "c"], 5),
        ("0,1,2,y|0.5,1.5,2.5,yes|0.1,1.2,2.3,no|0.7,1.1,2.9,no", ["0", "1", "2", "y"], 3),
        ("name,2019,2020|Ås,5,7|Bø,11,2", ["name", "2019", "2020"], 2),
        ("Ås,1,2|Bø,5,7|Cé,3,2", ["0", "1", "2"], 3),
        (",cook,|30,cook,2.5|31,cook,2.5", ["0", "1", "2"], 3),
        ('"a" "y"|"1" "x" "u"|"2" "z" "v"|"3" "x" "u"', ["", "a", "y"], 3),
        ('"a" "b"|"3" 2.5 3.5|"7" 1.5 0.5', ["", "a", "b"], 2),
        ('"a" "b"|"1" 2.5 3.5', ["", "a", "b"], 1),
        ('25.0   4   ?   1\t"ford pinto"', ["0", "1", "2", "3", "4"], 1),
        ("a,b,y|,-,-|u,1,2|v,3,4", ["a", "b", "y"], 2),
        ("a,b,y|mg/dL,mmHg,-|1,2,u|3,4,v", ["a (mg/dL)", "b (mmHg)", "y"], 2),
    ],
)
def test_header_and_data_rows_are_detected(text, names, row_count):
    table = read_table_text(text.replace("|", "\n"))
    assert (table.names, len(table)) == (names, row_count)


def test_rows_and_columns_that_may_be_data_are_not_dropped():
    assert read_table_text("New York Oslo\nOslo Rome\nRome Bern").get_row(0) == [
        "New",
        "York",
        "Oslo",
    ]
    with pytest.raises(rofw.InputError, match="line 1"):
        read_table_text("0 1\n1.5 0\n2.5 2\n3.5 7")
    assert read_table_text("41,,3.5\n50,,2.5", gaps=True).get_row(0) == ["41", "", "3.5"]
