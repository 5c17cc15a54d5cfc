"""Plain tables as instances: each gives the right problem in its own names, or says why not."""

import math
from pathlib import Path

import numpy as np
import pytest

import rofw

REQUIRED_PARAMS = {"knapsack": {"capacity": 5}, "coloring": {"colors": 2}}
NAMES = ["Ås", "Bø", "Cé"]


def load_problem(name, text, file="t.csv", **params):
    Path(file).write_text(text.replace("/", "\n"), encoding="utf-8")
    return rofw.get_problem(name, file=file, **{**REQUIRED_PARAMS.get(name, {}), **params})


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("name,x,y/Ås,0,0/Bø,1.5,0/Cé,1.5,2", NAMES),
        ("My trip//Y (km);ID;Stop;X (km)/0;7;Ås;0/0;8;Bø;1,5//2;9;Cé;1,5", NAMES),
        ("id\tx\ty/7\t0\t0/8\t1.5\t0/9\t1.5\t2", ["7", "8", "9"]),
        (",x,y/0,0,0/1,1.5,0/2,1.5,2", ["0", "1", "2"]),
        ("x,y,z/0,0,0/0,1.5,0/0,1.5,2", ["1", "2", "3"]),
        ("0 0/1.5 0/1.5 2", ["1", "2", "3"]),
        ("0,1.5,2.5/1.5,0,2/2.5,2,0", ["1", "2", "3"]),
        (",1.5,2.5/1.5,,2/2.5,2,", ["1", "2", "3"]),
        (",Ås,Bø,Cé/Ås,0,1.5,2.5/Bø,1.5,0,2/Cé,2.5,2,0", NAMES),
        ("km,Cé,Ås,Bø/Ås,2.5,-,1.5/Bø,2,1.5,-/Cé,-,2.5,2", NAMES),
        (",Ås,Bø,Cé/Ås,,,/Bø,1.5,,/Cé,2.5,2,", NAMES),
        ("Ås,Bø,Cé/0,1.5,2.5/1.5,0,2/2.5,2,0", NAMES),
        ("Ås,0,1.5,2.5/Bø,1.5,0,2/Cé,2.5,2,0", NAMES),
        (",0,1,2/0,0,1.5,2.5/1,1.5,0,2/2,2.5,2,0", ["0", "1", "2"]),
        ("zip,10,30,20/10,0,2.5,1.5/20,1.5,2,0/30,2.5,0,2", ["10", "20", "30"]),
        (",ÅS,BØ,CÉ/Ås,0.0,1.5,2.5/Bø,1.5,0,2/Cé,2.5,2,0", NAMES),
        ("Bø,km,Ås,Cé,note/1.5,Ås,0,2.5,ok/0,Bø,1.5,2,ok/2,Cé,2.5,0,", NAMES),
        ("x,y,z,name,state/0,0,,,ok/−1.5,0,,,ok/−1.5,2,,,ok", ["1", "2", "3"]),
        ("x error,x_km,,y error,Y coord/9,0,,9,0/8,1.5,,7,0/6,1.5,,5,2", ["1", "2", "3"]),
        ('"x" "y"/"1" 0 0/"2" 1.5 0/"3" 1.5 2', ["1", "2", "3"]),
        ('"A.a" "B" "C"/"A a" 0 1.5 2.5/"B" 1.5 0 2/"C" 2.5 2 0', ["A a", "B", "C"]),
        ("0,1,2/0,1.5,2.5/1.5,0,2/2.5,2,0", ["0", "1", "2"]),
        (",x,y,z/x,0,1.5,2.5/y,1.5,0,2/z,2.5,2,0", ["x", "y", "z"]),
    ],
)
def test_table_layouts_give_the_same_tsp(text, names):
    problem = load_problem("tsp", text)
    assert (problem.evaluate([0, 1, 2]), problem.evaluate([2, 1, 0])) == (6, 6)
    assert problem.names(np.array([2, 0, 1])) == [names[2], names[0], names[1]]


def test_matrix_distance_is_from_row_to_column():
    assert load_problem("tsp", ",a,b,c/a,0,1,20/b,300,0,4/c,5,6000,0").evaluate([0, 1, 2]) == 10


def test_degrees_give_great_circle_kilometres():
    problem = load_problem("tsp", "Lng,Place,Lat/0,A,0/-90,B,0/17,Pole,90")
    assert problem.evaluate([0, 1, 2]) == pytest.approx(3 * 6371.0088 * math.pi / 2)
    across_the_date_line = load_problem("tsp", "latitude,longitude/0,179.5/0,-179.5")
    assert across_the_date_line.evaluate([0, 1]) == pytest.approx(2 * 111.195, abs=0.01)


def test_three_decimals_are_not_parsed_as_thousands_in_degrees():
    problem = load_problem("tsp", "city;lat;lon/Köln;50.938;6.957/Elsewhere;51.938;6.957")
    assert problem.evaluate([0, 1]) == pytest.approx(2 * 111.195, abs=0.01)


def load_items_with_header(header):
    Path("t.csv").write_text(f"{header}\n4,3,7\n2,5,8\n3,1,9\n", encoding="utf-8")
    return rofw.get_problem("knapsack", file="t.csv", capacity=5)


@pytest.mark.parametrize(
    "header",
    [
        "Weight (kg),Value ($),value per kg",
        "weight_kg,value_eur,value/kg",
        "Item weight,Resale value,weight limit",
        "itemWeight,Value per item,Max weight",
        "Weight / kg,Value in USD,Value ($/kg)",
        "Net weight [lb],profit,value_to_weight",
    ],
)
def test_headers_may_have_units_and_modifiers(header):
    assert load_items_with_header(header).optimum == 6


@pytest.mark.parametrize(
    "header",
    [
        *(f"weight,{other},id" for other in ("value per kg", "value/kg", "value_kg", "value (%)")),
        *(f"{other},value,id" for other in ("weight limit", "max_weight", "weight class")),
    ],
)
def test_header_of_a_different_quantity_does_not_match(header):
    with pytest.raises(rofw.InputError, match="line 1: a table of items needs"):
        load_items_with_header(header)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Subtotal,3,7", "Subtotal,7,4"),
        ("Food total,3,7", "TOTAL so far,10,11/Subtotal,10,11"),
        (",3,7", ""),
        ("", "Grand Total,10,11"),
    ],
)
def test_total_rows_are_excluded(first, second):
    text = f"gear,weight,value/a,1,2/b,2,5/{first}/Total Recall,3,1/d,4,3/{second}"
    names = load_problem("knapsack", text).names(np.zeros(4, int))
    assert (names, load_problem("knapsack", text).space.n) == (
        ["a: 0", "b: 0", "Total Recall: 0", "d: 0"],
        4,
    )


def test_subtotal_is_excluded_and_similarly_named_item_is_kept():
    problem = load_problem("knapsack", "id,weight,value/1,1,2/2,2,5/Subtotal,3,7/Dim sum,3,1")
    assert problem.names(np.zeros(problem.space.n, int)) == ["1: 0", "2: 0", "Dim sum: 0"]


@pytest.mark.parametrize("file", ["t.csv", "t.txt"])
def test_item_table_gives_optimum_and_names(file):
    problem = load_problem("knapsack", "Value ($);Item;Weight/3;tent;4/2,5;stove;2/2;n;3", file)
    assert (problem.optimum, problem.evaluate([1, 1, 0])) == (4.5, 0)
    assert problem.names(np.array([0, 1, 1])) == ["tent: 0", "stove: 1", "n: 1"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("from,to/Ås,Bø/Bø,Cé", NAMES),
        ("Ås,Bø/Bø,Cé", NAMES),
        ("Ås Bø 1/Bø Cé 1", NAMES),
        ("left,right,km/Ås,Bø,1/Bø,Cé,1", NAMES),
        (",Source,Target,kind/0,Ås,Bø,road/1,Bø,Cé,rail", NAMES),
        ("u,v/10,9/9,0", ["0", "9", "10"]),
        ("10 9/9 0", ["0", "9", "10"]),
        ("# edges/10 9/9 0", ["0", "9", "10"]),
    ],
)
@pytest.mark.parametrize("file", ["t.csv", "t.txt"])
def test_edge_list_layouts_give_the_same_graph(text, names, file):
    cut, coloring = load_problem("maxcut", text, file), load_problem("coloring", text, file)
    assert [cut.evaluate(x) for x in np.eye(3)] == [1, 2, 1]
    assert [coloring.evaluate(x) for x in np.eye(3)] == [1, 0, 1]
    assert cut.names(np.array([1, 1, 0])) == [f"{names[0]}: 1", f"{names[1]}: 1", f"{names[2]}: 0"]


def test_edge_weights_are_found_by_header():
    assert load_problem("maxcut", "weight;to;from/-1,5;b;a/4;c;b").evaluate([0, 1, 0]) == 2.5


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("tsp", "Paris,48.9,2.4/Rome,41.9,12.5/Oslo,59.9,10.8/Bern,46.9,7.4", "1: .* be degrees"),
        ("tsp", "1,2/3,4", "2: .*head the columns"),
        ("tsp", "5,2,1/3,4,1/3,8,1/0,0,0", "1: the first column could be"),
        ("tsp", "x,y,lat,lon/1,2,3,4/5,6,7,8", "1: .*Keep one pair"),
        ("tsp", "x,X,y/1,2,3/4,5,6/7,8,9", "1: both"),
        ("tsp", "name,east,north/a,1,2/b,3,4/c,5,6", "Head the columns|head the columns"),
        ("tsp", "lat,lon/10,20/120,20", "3: a latitude must be at most 90"),
        ("tsp", "name,x,y/a,1,2/b,,3", "3: a coordinate must be a number"),
        ("tsp", 'x,y/"1,500",2/2250,3', "2: .*decimals or thousands"),
        ("tsp", ",a,b/a,0,1/c,1,0", "3: a matrix needs a column for 'c'"),
        ("tsp", ",a,b,c/a,0,1,/b,1,0,2/c,3,2,0", "2: a distance must be a number.*missing edge"),
        ("tsp", ",a,b,c/a,0,1,3/b,inf,0,2/c,3,2,0", "3: a distance must be a number.*missing edge"),
        ("tsp", "x,y/,1/,2/,3", "1: there is nothing below 'x'"),
        ("tsp", "0,1/3,4/5,6/7,8", "1: this row could number the columns"),
        ("maxcut", "id,a,b/1,1,2/2,2,3", "1: 'id' could number the rows"),
        ("maxcut", "a,b,weight limit/1,2,5/2,3,4", "1: if 'weight limit' holds"),
        ("maxcut", "0,2,3/2,0,1/3,1,0", "1: .*adjacency matrix"),
        ("knapsack", "item,weight,value/a,1,2/b,1,2/Subtotal,2,5/c,1,1", "4: .*a name or a sum"),
        ("tsp", ",1,2/1,,3/2,3,", "1: this row could be names or distances"),
        ("tsp", "nan,5,7/5,0,3/7,3,0", "1: this row could be names"),
        ("coloring", "from,to/Rome,b/b,ROME", "3: .*one vertex or two"),
        ("coloring", "from,to/1,2/2,3/3,#REF!", "4: every vertex is a number except"),
        ("knapsack", "3,4/5,6", "1: .*weight and value"),
        ("knapsack", "weight,value/1,2/-1,3", "3: a weight must be at least 0"),
        ("knapsack", "weight,value,qty/1,2,3", "1: the column 'qty'"),
        ("knapsack", "item,weight,value/a,1,2/b,1,2/Total,2,5", "4: .*a name or a sum"),
        ("coloring", "Country,Neighbour/a,b/b,c", "1: .*an edge or a header"),
        ("coloring", "from,to/a,b/from,to/b,c", "3: the header is repeated"),
        ("coloring", "from,to/a,b/c,/d,e", "3: a vertex is missing"),
        ("coloring", "1,2/02,3", "2: .*one vertex or two"),
        ("coloring", "0,1,1/1,0,0/1,0,0", "1: .*adjacency matrix"),
        ("maxcut", "a,b,1/b,c,1/b,a,1", "3: this edge is also on line 1"),
        ("maxcut", "from,to,km/a,b,3", "1: if 'km' holds the weights"),
        ("maxcut", "a,b,1/b,c,nan", "2: a weight must be a number"),
    ],
)
def test_ambiguous_or_invalid_table_is_rejected(name, text, cause):
    with pytest.raises(rofw.InputError, match=rf"t\.csv, line .*({cause})"):
        load_problem(name, text)


def test_capacity_must_have_exactly_one_source():
    with pytest.raises(rofw.InputError, match="give the capacity"):
        load_problem("knapsack", "weight,value/1,2", capacity=None)
    with pytest.raises(rofw.InputError, match="its own capacity"):
        load_problem("knapsack", "1 10/1 2", "t.txt")
