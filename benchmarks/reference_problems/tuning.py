"""Tuning tasks on mixed variables, to minimize. Every third is held out."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn import (
    datasets,
    ensemble,
    linear_model,
    model_selection,
    neighbors,
    preprocessing,
    svm,
    tree,
)

from rofw import Choice, Int, Real


class Task(NamedTuple):
    name: str
    objective: Callable[[dict], float]
    space: dict
    evals: int


@functools.cache
def _load_dataset(name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return preprocessing.scale(x[:450]), y[:450]


def _make_cross_validation_loss(model, data, scoring):
    def compute_loss(p):
        scores = model_selection.cross_val_score(
            model(**p), *_load_dataset(data), cv=2, scoring=scoring
        )
        return -scores.mean()

    return compute_loss


def evaluate_hartmann(p):
    """Return the Hartmann 3 function. The task has three more variables, which have no effect."""
    widths = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = np.array(
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    )
    x = np.array([p["a"], p["b"], p["c"]])
    return -np.exp(-(widths * (x - centres / 1e4) ** 2).sum(1)) @ [1, 1.2, 3, 3.2]


def evaluate_branin(p):
    x, y = p["x"], p["y"]
    bowl = (y - 5.1 / (4 * math.pi**2) * x * x + 5 / math.pi * x - 6) ** 2
    return bowl + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10 + "bca".index(p["mode"]) * 3


def simulate_training_loss(p):
    """Return a synthetic loss that diverges at high rates and has a conditional parameter."""
    best_rate = {"sgd": -1.5, "adam": -3, "rms": -3.5}[p["optimizer"]] + 0.15 * math.log2(
        p["batch"] / 64
    )
    off = math.log10(p["rate"]) - best_rate
    if off > 1.2:
        return 1e4
    own = (p["momentum"] - 0.9) ** 2 if "momentum" in p else 0.03 * len(p["optimizer"])
    return 0.3 * off**2 + own + 0.02 * (p["layers"] - 4) ** 2 + (p["dropout"] - 0.2) ** 2


def evaluate_step_function(p):
    return sum(math.floor(abs(p[f"x{i}"] - 0.7 * i) * 2) * (i + 1) for i in range(5))


def evaluate_pressure_vessel(p):
    shell, head, r, length = p.values()
    cost = (
        0.6224 * shell * r * length
        + 1.7781 * head * r * r
        + shell**2 * (3.1661 * length + 19.84 * r)
    )
    volume = math.pi * r * r * (length + 4 / 3 * r)
    constraint_values = [0.0193 * r / shell - 1, 0.00954 * r / head - 1, 1 - volume / 1296000]
    return cost + 5e4 * sum(max(value, 0) for value in constraint_values)


def evaluate_rosenbrock(p):
    x = np.array(list(p.values()))
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def evaluate_ackley(p):
    x = np.array([p["a"] - 3, p["b"] + 4, p["c"] - 1.5, p["d"] + 2.2, 2 * "zxyw".index(p["e"])])
    return (
        20
        + math.e
        - 20 * math.exp(-0.2 * math.sqrt((x * x).mean()))
        - math.exp(np.cos(2 * math.pi * x).mean())
    )


def simulate_pid_controller(p):
    """The error of a PID controller on a damped oscillator, after a step."""
    x = v = total = error = 0.0
    for _ in range(300):
        total += (1 - x) * 0.02
        force = max(-20, min(20, p["kp"] * (1 - x) + p["ki"] * total - p.get("kd", 0) * v))
        v += (force - 0.6 * v - 2 * x) * 0.02
        x += v * 0.02
        error += abs(1 - x) * 0.02 + 2e-5 * force**2
    return error


def simulate_server_latency(p):
    """A server's latency, with many parameters of which few matter."""
    queue = 40 / min(p["threads"], 12) + 0.3 * p["threads"]
    cache = abs(math.log(p["cache"] / 700)) * (2 if p["policy"] == "lru" else 3) + 1.5 * (
        p["policy"] != "lru"
    )
    return (
        queue
        + cache
        + {"none": 3, "lz4": 0, "zstd": 1, "gzip": 5}[p["codec"]]
        + 2 * (p["batch"] - 0.3) ** 2
    )


UNIT = Real(0, 1)
# fmt: off
TASKS = [
    Task("Hartmann, idle", evaluate_hartmann, dict.fromkeys("abcdef", UNIT), 60),
    Task("training", simulate_training_loss, {
        "optimizer": Choice(["sgd", "adam", "rms"]), "rate": Real(1e-6, 1, log=True), "layers": Int(1, 8),
        "batch": Int(8, 512, log=True), "dropout": Real(0, 0.7, step=0.05),
        "momentum": Real(0, 0.99, when={"optimizer": "sgd"})}, 100),
    Task("controller", simulate_pid_controller, {
        "kp": Real(0.01, 1e3, log=True), "ki": Real(0.01, 1e3, log=True), "derivative": Choice([False, True]),
        "kd": Real(0.01, 100, log=True, when={"derivative": True})}, 60),
    Task("Branin, a choice", evaluate_branin, {"x": Real(-5, 10), "y": Real(0, 15), "mode": Choice(list("abc"))}, 40),
    Task("SVR", _make_cross_validation_loss(svm.SVR, "diabetes", "neg_mean_squared_error"), {
        "C": Real(1e-2, 1e3, log=True), "gamma": Real(1e-4, 1, log=True), "epsilon": Real(0.1, 100, log=True),
        "kernel": Choice(["rbf", "sigmoid"])}, 60),
    Task("SVC", _make_cross_validation_loss(svm.SVC, "digits", "accuracy"), {
        "C": Real(1e-3, 1e3, log=True), "gamma": Real(1e-5, 1, log=True), "kernel": Choice(["rbf", "poly"]),
        "degree": Int(2, 5, when={"kernel": "poly"}), "coef0": Real(0, 2, when={"kernel": "poly"})}, 50),
    Task("terraces", evaluate_step_function, {f"x{i}": Real(-5, 5) for i in range(5)}, 100),
    Task("vessel", evaluate_pressure_vessel, {
        "shell": Real(0.0625, 6, step=0.0625), "head": Real(0.0625, 6, step=0.0625),
        "radius": Real(10, 200), "length": Real(10, 200)}, 200),
    Task("server", simulate_server_latency, {
        "threads": Int(1, 64), "cache": Int(16, 65536, log=True), "policy": Choice(["lru", "lfu", "fifo"]),
        "codec": Choice(["none", "lz4", "zstd", "gzip"]), "batch": UNIT, "verbose": Choice([0, 1]),
        **dict.fromkeys("uvwx", UNIT)}, 100),
    Task("tree", _make_cross_validation_loss(functools.partial(tree.DecisionTreeRegressor, random_state=0), "diabetes", "neg_mean_squared_error"), {
        "max_depth": Int(1, 20), "min_samples_leaf": Int(1, 100, log=True), "max_features": Real(0.1, 1),
        "ccp_alpha": Real(0.1, 1e3, log=True), "splitter": Choice(["best", "random"])}, 80),
    Task("Rosenbrock", evaluate_rosenbrock, dict.fromkeys("abcd", Real(-2, 2)), 120),
    Task("boosting", _make_cross_validation_loss(functools.partial(ensemble.GradientBoostingRegressor, random_state=0), "diabetes", "neg_mean_squared_error"), {
        "learning_rate": Real(1e-3, 1, log=True), "n_estimators": Int(3, 30), "max_depth": Int(1, 6),
        "subsample": Real(0.2, 1), "min_samples_leaf": Int(1, 50, log=True)}, 50),
    Task("Ackley, mixed", evaluate_ackley, {
        "a": Int(-10, 10), "b": Int(-10, 10), "c": Real(-10, 10), "d": Real(-10, 10), "e": Choice(list("wxyz"))}, 100),
    Task("neighbours", _make_cross_validation_loss(neighbors.KNeighborsRegressor, "diabetes", "neg_mean_squared_error"), {
        "n_neighbors": Int(1, 150, log=True), "weights": Choice(["uniform", "distance"]), "p": Int(1, 2)}, 30),
    Task("elastic net", _make_cross_validation_loss(linear_model.ElasticNet, "breast_cancer", "neg_mean_squared_error"), {
        "alpha": Real(1e-5, 10, log=True), "l1_ratio": Real(0.01, 1), "positive": Choice([False, True])}, 30),
]
# fmt: on
