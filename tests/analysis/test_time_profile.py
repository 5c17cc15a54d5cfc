"""The fastest algorithm by the cost of an evaluation, against a scan of the costs."""

import numpy as np
import pytest

import rofw
from rofw.analysis.time_profile import (
    CostModel,
    TimeProfile,
    describe_break_even,
    find_fastest_models,
)
from tests.synthetic import make_result


@pytest.mark.parametrize("seed", range(20))
def test_lower_envelope_has_the_fastest_model_at_every_cost(seed):
    draws = 10 ** np.random.default_rng(seed).uniform([1, -8], [5, -3], (6, 2))
    models = [CostModel(str(i), e, TimeProfile(0.0, a)) for i, (e, a) in enumerate(draws)]
    ranges = find_fastest_models(models)
    for cost in np.geomspace(1e-12, 1e3, 200):
        expected = str((draws[:, 0] * (draws[:, 1] + cost)).argmin())
        assert [r.model.label for r in ranges if r.min_seconds <= cost][-1] == expected


def test_text_names_the_break_even_cost():
    # 10,000 * (0.1 µs + c) = 1,000 * (10 µs + c) at c = 1 µs.
    rhc = CostModel("rhc", 10_000, TimeProfile(0.0, 1e-7))
    mimic = CostModel("mimic", 1000, TimeProfile(0.0, 1e-5))
    text = describe_break_even([mimic, rhc], 50)
    assert "50 is rhc" in text and "over 1 µs, it is mimic" in text
    assert "at any cost" in describe_break_even([rhc, rhc._replace(evaluations=20_000)], 50)


def test_report_states_the_break_even_cost_and_omits_runs_without_a_profile():
    def make_runs(is_timed):
        return [
            make_result(
                label,
                best=0,
                counts=[count],
                seconds=seconds,
                optimum=0.0,
                objective_seconds=0.0 if is_timed else None,
            )
            for label, count, seconds in (("rhc", 10_000, 0.001), ("mimic", 1000, 0.01))
        ]

    assert (
        "over 1 µs, it is mimic"
        in rofw.write_report(make_runs(True), only="time profile table").read_text()
    )
    assert any(name.endswith("break-even") for name in rofw.charts_of(make_runs(True)))
    assert not any("time profile" in name for name in rofw.charts_of(make_runs(False)))
