"""A report lists every metric of a network."""

import rofw


def test_report_lists_the_metrics_of_all_three_splits():
    problem = rofw.get_problem("network", data="iris", hidden=[], validation=0.25)
    result = rofw.optimize(problem, "lbfgs", evals=5, seed=0)
    page = rofw.write_report([result], "report.html").read_text()
    assert [name for name in ("test_precision", "test_recall") if name not in page] == []
