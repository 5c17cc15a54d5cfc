"""A common mistake in a kernel is reported with the user's current line and a remedy."""

import runpy

import numpy as np
import pandas as pd
import pytest

import rofw
from helpers import write_text_file

GLOBALS = {"weights": 2, "items": [1.0], "prices": {0: 1.0}, "frame": pd.DataFrame({"a": [1.0]})}


def get_error_message(expression, blank_line_count=0):
    source = f"def objective(x):\n    offset = 1\n    return offset + {expression}\n"
    path = write_text_file("model.py", "\n" * blank_line_count + source)
    objective = rofw.kernel(runpy.run_path(str(path.resolve()), {"np": np, **GLOBALS})["objective"])
    with pytest.raises(TypeError) as raised:
        rofw.Problem(objective, rofw.Reals(2), "min").evaluate([1, 2])
    return str(raised.value)


@pytest.mark.parametrize(
    ("expression", "remedy"),
    [
        ("weigths * x[0]", "Did you mean 'weights'?"),
        ("items[0] * x[0]", "np.array(items)"),
        ("prices[0] * x[0]", "NumPy arrays or a named tuple"),
        ("frame.a[0] * x[0]", "frame.to_numpy()"),
        ("np.summ(x)", "Did you mean 'sum'?"),
        ("sum(v for v in x)", "list comprehension"),
    ],
)
def test_message_names_line_and_remedy(expression, remedy):
    message = get_error_message(expression)
    assert "model.py, line 3:" in message and expression in message and remedy in message


@pytest.mark.parametrize("expression", ["undefined * x[0]", "x.no_such_method()"])
def test_message_follows_a_moved_kernel(expression):
    for blank_line_count in (0, 5):
        message = get_error_message(expression, blank_line_count)
        assert f"model.py, line {3 + blank_line_count}:" in message and expression in message
