"""A kernel's compile error reports the source line and the cause in a short message."""

import pytest

import rofw


def read_unknown_field(state, walk, rng, current, proposed):
    return state.nope > 0


def read_unknown_attribute(state, walk, rng, current, proposed):
    return walk.best > 0


def read_with_float_index(state, walk, rng, current, proposed):
    return walk.x[current] > 0


def take_too_few_parameters(state, walk, rng, current):
    return True


@pytest.mark.parametrize(
    ("decide", "line", "cause"),
    [
        (read_unknown_field, "return state.nope > 0", "no field 'nope'"),
        (read_unknown_attribute, "return walk.best > 0", "'best' of type Walk"),
        (read_with_float_index, "return walk.x[current] > 0", "index type float64"),
        (take_too_few_parameters, "decide(state, walk, rng", "too many positional arguments"),
    ],
)
def test_kernel_error_reports_source_line_and_cause(decide, line, cause):
    propose = rofw.kernel(lambda state, walk, rng: rofw.RANDOM_MOVE)

    class BrokenSearch(rofw.Algorithm):
        def search(self, run):
            yield rofw.LocalSearch(propose, rofw.kernel(decide), rofw.record(tries=0))

    with pytest.raises(TypeError) as raised:
        rofw.optimize(rofw.get_problem("onemax"), BrokenSearch(), evals=3)
    message = str(raised.value)
    assert line in message and cause in message and len(message) < 450
