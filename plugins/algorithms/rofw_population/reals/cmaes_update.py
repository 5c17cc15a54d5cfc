"""One generation of active CMA-ES, in the notation of Hansen's tutorial (2016).

It samples through a Cholesky factor (Krause, Arbonès and Igel, 2016), so it needs no eigenvectors.
A diagonal covariance (sep-CMA-ES; Ros and Hansen, 2008) is stored as a matrix of one row.
"""

import math
from typing import Any, NamedTuple

import numpy as np

import rofw
from rofw import Array
from rofw_population import ranking
from rofw_population.reals.bound_transform import map_into_bounds

_TOL_FUN, _MIN_DEVIATION, _MAX_DEVIATION, _MAX_CONDITION = 1e-12, 1e-12, 1e4, 1e14


class CmaesState(NamedTuple):
    """The search distribution and its samples, in units of `scales` from `origin`.

    `draws` are the standard normal vectors z, and `steps` are y = z @ `cholesky_factor`. `rows` are
    the resulting solutions, mapped into `box`. `strategy` holds sigma and the learning rates.
    """

    rows: Array
    origin: Array
    scales: Array
    box: tuple[Array, Array, Array]
    weights: Array
    order: Array
    draws: Array
    steps: Array
    mean: Array
    evolution_paths: Array  # p_sigma for the step size, and p_c for the covariance
    covariance: Array  # only its upper triangle
    cholesky_factor: Array
    cost_history: Array  # the minimum and maximum cost of each recent generation
    strategy: Any
    rng: rofw.Rng


def make_state(
    run: rofw.Run, size: int, diagonal: bool, origin: Array, scales: Array, box: Any
) -> CmaesState:
    """Return a state with Hansen's default parameters, and `size` samples around `origin`."""
    n, raw_weights = len(origin), math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
    positive_weights, negative_weights = raw_weights[raw_weights > 0], raw_weights[raw_weights < 0]
    mu_eff, mu_eff_negative = (
        part.sum() ** 2 / (part @ part) for part in (positive_weights, negative_weights)
    )
    learning_rate_factor = (n + 2) / 3 if diagonal else 1.0
    c_1 = min(learning_rate_factor * 2 / ((n + 1.3) ** 2 + mu_eff), 0.5)
    c_mu = min(
        learning_rate_factor * 2 * (mu_eff - 1.75 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff),
        1 - c_1 - 1e-8,
    )
    # The last limit keeps the matrix positive definite.
    negative_weight_limits = (
        1 + c_1 / c_mu,
        1 + 2 * mu_eff_negative / (mu_eff + 2),
        (1 - c_1 - c_mu) / (n * c_mu),
    )
    weights = np.where(
        raw_weights > 0,
        raw_weights / positive_weights.sum(),
        raw_weights * min(negative_weight_limits) / -negative_weights.sum(),
    )
    c_sigma = (mu_eff + 2) / (n + mu_eff + 5)
    strategy = rofw.record(
        generation=0,
        sigma=1.0,
        cost_scale=0.0,
        max_deviation=1.0,
        mu_eff=float(mu_eff),
        c_1=float(c_1),
        c_mu=float(c_mu),
        c_sigma=float(c_sigma),
        c_c=float((4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)),
        d_sigma=1 + 2 * max(0.0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + float(c_sigma),
        expected_norm=math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n)),
    )
    draws = run.generator().standard_normal((size, n))
    rows, steps = origin + scales * draws, draws.copy()
    rofw.compiled(map_into_bounds)(rows, *box)
    covariance = np.ones((1, n)) if diagonal else np.eye(n)
    cost_history = np.zeros(2 * (10 + math.ceil(30 * n / size)))
    return CmaesState(
        rows=rows,
        origin=origin,
        scales=scales,
        box=box,
        weights=weights,
        order=np.arange(size),
        draws=draws,
        steps=steps,
        mean=np.zeros(n),
        evolution_paths=np.zeros((2, n)),
        covariance=covariance,
        cholesky_factor=covariance.copy(),
        cost_history=cost_history,
        strategy=strategy,
        rng=run.rng,
    )


@rofw.kernel
def _add_scaled(target: Array, factor: float, source: Array) -> None:
    for i in range(target.size):
        target[i] += factor * source[i]


@rofw.kernel
def _scale_vector(target: Array, factor: float) -> None:
    for i in range(target.size):
        target[i] *= factor


@rofw.kernel
def _sum_squares(vector: Array) -> float:
    weight_sum = 0.0
    for value in vector:
        weight_sum += value * value
    return weight_sum


@rofw.kernel
def _add_outer_product(covariance: Array, factor: float, vector: Array) -> None:
    """Add `factor` times the outer product of `vector` to the stored part of `covariance`."""
    if len(covariance) == 1:
        for i in range(vector.size):
            covariance[0, i] += factor * vector[i] * vector[i]
    else:
        for i in range(vector.size):
            # Aligned for SIMD.
            _add_scaled(covariance[i, i & -8 :], factor * vector[i], vector[i & -8 :])


@rofw.kernel
def _update_distribution(state: CmaesState) -> None:
    """Update the mean, both evolution paths, the covariance (rank-one and rank-mu) and sigma."""
    strategy, weights, n = state.strategy, state.weights, state.mean.size
    sigma_path, covariance_path = state.evolution_paths[0], state.evolution_paths[1]
    _scale_vector(sigma_path, 1 - strategy.c_sigma)
    _scale_vector(covariance_path, 1 - strategy.c_c)
    path_normalizer = math.sqrt(strategy.c_sigma * (2 - strategy.c_sigma) * strategy.mu_eff)
    for rank in range(weights.size // 2):
        _add_scaled(state.mean, strategy.sigma * weights[rank], state.steps[state.order[rank]])
        _add_scaled(sigma_path, path_normalizer * weights[rank], state.draws[state.order[rank]])
    relative_path_length = math.sqrt(_sum_squares(sigma_path)) / strategy.expected_norm
    bias_correction = math.sqrt(
        1 - math.exp(2 * (strategy.generation + 1) * math.log(max(1 - strategy.c_sigma, 1e-300)))
    )
    # False stalls the update of p_c while the step size is growing fast.
    h_sigma = relative_path_length < bias_correction * (1.4 + 2 / (n + 1))
    path_variance, weight_sum = strategy.c_c * (2 - strategy.c_c), 0.0
    for rank in range(weights.size):
        weight_sum += weights[rank]
        if h_sigma and weights[rank] > 0:
            _add_scaled(
                covariance_path,
                math.sqrt(path_variance * strategy.mu_eff) * weights[rank],
                state.steps[state.order[rank]],
            )
    for i in range(len(state.covariance)):
        _scale_vector(
            state.covariance[i],
            1 + strategy.c_1 * (path_variance * (not h_sigma) - 1) - strategy.c_mu * weight_sum,
        )
    _add_outer_product(state.covariance, strategy.c_1, covariance_path)
    for rank in range(weights.size):
        individual, weight = state.order[rank], strategy.c_mu * weights[rank]
        weight *= 1.0 if weight >= 0 else n / (_sum_squares(state.draws[individual]) + 1e-8)
        _add_outer_product(state.covariance, weight, state.steps[individual])
    strategy.sigma *= math.exp(
        min(strategy.c_sigma / strategy.d_sigma * (relative_path_length - 1), 1.0)
    )


@rofw.kernel
def _update_cholesky_factor(state: CmaesState) -> bool:
    """Factorize the covariance. Return False if its scale or conditioning needs a restart."""
    covariance, factor, strategy = state.covariance, state.cholesky_factor, state.strategy
    lowest, highest, is_diagonal = np.inf, 0.0, len(covariance) == 1
    for i in range(state.mean.size):
        row_index = 0 if is_diagonal else i
        row, start = factor[row_index], i if is_diagonal else i & -8
        rofw.copy(row[start:], covariance[row_index, start : i + 1 if is_diagonal else row.size])
        for k in range(row_index):
            _add_scaled(row[start:], -factor[k, i], factor[k, start:])
        if not row[i] > 0:
            return False
        lowest, highest = min(lowest, row[i]), max(highest, covariance[row_index, i])
        _scale_vector(row[i : i + 1 if is_diagonal else row.size], 1 / math.sqrt(row[i]))
        _scale_vector(row[start:i], 0.0)
    strategy.max_deviation = strategy.sigma * math.sqrt(highest)
    return bool(
        _MIN_DEVIATION < strategy.max_deviation < _MAX_DEVIATION
        and highest < _MAX_CONDITION * lowest
    )


@rofw.kernel
def _record_costs_and_test_flatness(state: CmaesState, costs: Array) -> bool:
    """Record this generation's cost range, and return whether recent costs are flat (TolFun)."""
    cost_history, strategy = state.cost_history, state.strategy
    slot = 2 * strategy.generation % cost_history.size
    cost_history[slot], cost_history[slot + 1] = costs[state.order[0]], costs[state.order[-1]]
    strategy.cost_scale = strategy.cost_scale or min(
        1.0, cost_history[slot + 1] - cost_history[slot]
    )
    lowest = highest = cost_history[0]
    for cost in cost_history:
        lowest, highest = min(lowest, cost), max(highest, cost)
    is_close = highest - lowest <= max(_TOL_FUN * strategy.cost_scale, 1e-15 * abs(lowest))
    return bool(is_close and 2 * (strategy.generation + 1) >= cost_history.size)


@rofw.kernel
def advance_generation(shared: CmaesState, costs: Array) -> bool:
    """Update the distribution from `costs`, and sample new rows. Return False on convergence."""
    state = rofw.local(shared)
    strategy, factor = state.strategy, state.cholesky_factor
    ranking.sort_by_cost(state.order, costs)
    _update_distribution(state)
    should_continue = not _record_costs_and_test_flatness(state, costs) and _update_cholesky_factor(
        state
    )
    strategy.generation += 1
    for individual in range(len(state.rows) if should_continue else 0):
        row, draws, step = state.rows[individual], state.draws[individual], state.steps[individual]
        for i in range(row.size):
            draws[i] = rofw.normal(state.rng)
            step[i] = draws[i] * factor[0, i] if len(factor) == 1 else 0.0
        for i in range(row.size if len(factor) > 1 else 0):
            _add_scaled(step[i & -8 :], draws[i], factor[i, i & -8 :])
        for i in range(row.size):
            row[i] = state.origin[i] + state.scales[i] * (state.mean[i] + strategy.sigma * step[i])
    map_into_bounds(state.rows[: len(state.rows) if should_continue else 0], *state.box)
    rofw.write_back(shared, state)
    return should_continue
