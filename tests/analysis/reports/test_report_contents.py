"""Reports stay small, draw correct curves, and contain no control characters."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import rofw
from rofw.frontends.cli.summary import print_summary
from synthetic import make_result


class CountingSolutions:
    """A sequence of solutions that counts how many are decoded."""

    def __init__(self, length):
        self.length, self.decoded_count = length, 0

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        if index >= self.length:
            raise IndexError(index)
        self.decoded_count += 1
        return {"x": index / self.length}


def test_report_uses_a_sample_of_a_long_history():
    count = 50_000
    solutions, zeros = CountingSolutions(count), np.zeros(count)
    columns = np.arange(count), solutions, np.arange(count) / count, zeros, ["ok"] * count, zeros
    history = rofw.History(*columns, [""] * count, {"x": "linear"})
    results = [make_result("a", best=0, solution={"x": 0.0}, history=history)]
    assert rofw.write_report(results, only="value against x").stat().st_size < 200_000
    assert solutions.decoded_count <= 3000


def test_large_front_makes_a_small_figure():
    x = np.linspace(0, 1, 20_000)
    front = rofw.Front({"f": "min", "g": "min"}, np.c_[x, 1 - x], np.c_[x], [np.ones((1, 2))])
    results = [
        make_result(
            "a", front=front, objectives=front.objectives, columns={"front size": np.ones(2)}
        )
    ]
    assert rofw.write_report(results, only="front").stat().st_size < 200_000


def test_evaluation_curves_exclude_ended_runs():
    results = []
    for seed, last in enumerate([5, 10, 200]):
        iterations = np.array([1, 3, last])
        results.append(make_result("a", seed, 1, 7 * iterations, {"iteration": iterations}))
    rofw.charts_of(results)["p: evaluations against iterations"].draw(ax := Figure().add_subplot())
    x, y = ax.lines[0].get_data()
    assert x[-1] == 200
    np.testing.assert_allclose(y, 7 * x)


def test_control_characters_in_names_are_sanitized(capsys):
    name = "a\x1b[2J\x9b\u202e"
    front = rofw.Front({name: "min", "g": "min"}, np.eye(2), np.eye(2), [np.ones((1, 2))])
    names = {"problem": name, "problem_label": name, "objectives": front.objectives}
    results = [make_result(name, front=front, columns={"front size": np.ones(2)}, **names)]
    print_summary(results, 0)
    formats = ["svg", "csv", "md", "tex"]
    rofw.write_report(results, "out/page.html", "out", only=["front", "table"], formats=formats)
    texts = {path.name: path.read_text(encoding="utf-8") for path in Path("out").iterdir()}
    assert {Path(name).suffix[1:] for name in texts} == {"html", *formats}
    texts |= {"terminal": capsys.readouterr().out, "repr": repr(front)}
    assert [key for key, text in texts.items() if set(text) & set("\x1b\x9b\u202e")] == []
