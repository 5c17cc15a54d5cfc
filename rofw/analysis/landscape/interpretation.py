"""The textual interpretation of landscape features. Each sentence cites the value it rests on."""

import math
from collections.abc import Iterator

import numpy as np

from rofw.analysis.landscape.features import LandscapeFeatures
from rofw.analysis.landscape.measures import compute_component_sizes
from rofw.utils.containers import Array
from rofw.utils.formatting import numeral

# Autocorrelation length per variable; OneMax has 0.5.
_SMOOTH_THRESHOLD = 0.2
_RUGGED_THRESHOLD = 0.08
_HIGH_CORRELATION, _DECEPTIVE_CORRELATION = 0.3, -0.15  # correlations
_HIGH_FRACTION, _MODERATE_FRACTION = 0.5, 0.1  # of neutral moves, or of the variance due to noise
_CONTINUOUS_LENGTH_FACTOR = 12  # a continuous move covers only part of a variable's range
_SUCCESS_PROGRESS = 1 - 1e-6  # on the scale of `LandscapeFeatures.progress`
_MIN_VARIABLES = 5
_MIN_RANDOM_HITS = 10  # the best of a few random solutions is trivially one of them
_VALLEY_ADVICE = (
    "Coordinate-wise steps converge slowly, as in a narrow, non-separable valley. "
    "That favours an algorithm that adapts its search directions, such as CMA-ES."
)


def _find_successes(features: LandscapeFeatures, values: Array) -> Array | None:
    """Return a mask of the values that are as good as any solution is known to be."""
    if features.goal is None or (progress := features.progress(values)) is None:
        return None
    return np.asarray(
        (progress >= _SUCCESS_PROGRESS) | (np.abs(values - features.goal) <= features.rounding)
    )


def _compute_climb_success_rate(features: LandscapeFeatures) -> float | None:
    """Return the fraction of hill climbs that reached the best known value."""
    reached = _find_successes(features, features.optima.values)
    return (
        None if reached is None or not features.climbs else float(reached.sum() / features.climbs)
    )


def _compute_random_success_rate(features: LandscapeFeatures) -> float:
    """Return the fraction of all random solutions that are feasible and reach the goal."""
    reached = _find_successes(features, features.sample.values)
    if reached is None or reached.sum() < _MIN_RANDOM_HITS:
        return 0.0
    return float(reached.mean()) * (features.feasible_share or 1.0)


def _has_deceptive_attractor(features: LandscapeFeatures) -> bool:
    """Whether the landscape leads every climb to one local optimum, far from the known optimum."""
    progress = (
        None
        if features.optimum is None or features.best is None
        else features.progress(features.best)
    )
    is_short = progress is not None and progress < 0.99
    return (
        is_short
        and features.climbs > 1 == features.local_optima
        and (features.distance_correlation or 0) >= _HIGH_CORRELATION
    )


def _is_deceptive(features: LandscapeFeatures) -> bool:
    return (
        features.distance_correlation or 0
    ) <= _DECEPTIVE_CORRELATION or _has_deceptive_attractor(features)


def _compute_smoothness(features: LandscapeFeatures) -> float | None:
    """Return the autocorrelation length per variable, or None if it is not meaningful."""
    if (length := features.correlation_length) is None or features.variables < _MIN_VARIABLES:
        return None
    if length <= 1:
        return 0.0
    return (
        length / features.variables / (_CONTINUOUS_LENGTH_FACTOR if features.is_continuous else 1)
    )


def _describe_ruggedness(features: LandscapeFeatures) -> str:
    if features.autocorrelation is None:
        return "Random walks saw too few distinct values to measure ruggedness."
    lead = "The"
    if (smoothness := _compute_smoothness(features)) is not None:
        kind = (
            "smooth"
            if smoothness >= _SMOOTH_THRESHOLD
            else "rugged"
            if smoothness < _RUGGED_THRESHOLD
            else "moderately rugged"
        )
        lead = f"The landscape is {kind}: the"
    digits = 3 if features.autocorrelation < 0.999 else 6
    clause = (
        f"{lead} lag-1 autocorrelation of a random walk is {features.autocorrelation:.{digits}g}"
    )
    if features.autocorrelation <= -_HIGH_CORRELATION:
        return f"{clause}, so values alternate between high and low from move to move."
    if (length := features.correlation_length or 0) < 1:
        return f"{clause}, so the autocorrelation length is less than one move."
    return (
        f"{clause}, and the autocorrelation length is {numeral(length, 2)} moves, "
        f"for {features.variables:,} variables."
    )


def _describe_neutrality(neutrality: float) -> str:
    if not neutrality:
        return "There is no neutrality: every sampled move changed the objective value."
    extent = (
        "high"
        if neutrality >= _HIGH_FRACTION
        else "moderate"
        if neutrality >= _MODERATE_FRACTION
        else "low"
    )
    return (
        f"Neutrality (plateaus) is {extent}: {numeral(100 * neutrality, 2)}% of moves leave the "
        "objective value unchanged."
    )


def _is_constrained_continuous(features: LandscapeFeatures) -> bool:
    """Whether the problem is continuous and has constraints."""
    return features.is_continuous and features.feasible_share is not None


def _describe_optimum_count(features: LandscapeFeatures) -> str:
    if features.local_optima is None:
        return "No hill climb converged to a local optimum within the budget."
    if features.climbs == 1:
        return "The budget allowed only one hill climb."
    if features.local_optima == 1:
        return f"All {features.climbs:,} hill climbs ended at the same local optimum."
    if _is_constrained_continuous(features):
        return (
            f"{features.climbs:,} hill climbs stopped at {features.local_optima:,} distinct "
            "points. "
            "Coordinate-wise steps cannot follow a constraint boundary, "
            "so these need not be local optima."
        )
    if features.local_optima == features.climbs:
        return (
            f"All {features.climbs:,} hill climbs ended at distinct local optima, so there are "
            "more."
        )
    text = (
        f"{features.climbs:,} hill climbs ended at {features.local_optima:,} distinct local optima"
    )
    if (features.estimated_optima or 0) > features.local_optima:
        text += (
            f", which suggests at least {numeral(features.estimated_optima)} in total (Chao1 "
            "estimate)"
        )
    return f"{text}."


def _describe_optimum_quality(features: LandscapeFeatures) -> str:
    if (
        not len(features.optima.values)
        or (success_rate := _compute_climb_success_rate(features)) is None
    ):
        return ""
    median_value = float(np.median(features.optima.values))
    goal = "the optimum" if features.optimum is not None else "the best value found"
    if success_rate == 1:
        return f"Every hill climb reached {goal}, {numeral(features.goal)}."
    percentage = f"{100 * features.progress(median_value):.3g}".replace("100", "over 99.9")
    return (
        f"The median local optimum has the value {numeral(median_value)}, which closes "
        f"{percentage}% "
        f"of the gap between a random solution and {goal}, {numeral(features.goal)}. "
        f"{round(success_rate * features.climbs) or 'None'} of the climbs reached {goal}."
    )


def _describe_fitness_distance(features: LandscapeFeatures) -> Iterator[str]:
    is_best_optimal = (
        features.optimum is None
        or features.progress(features.best) is None
        or features.progress(features.best) >= _SUCCESS_PROGRESS
    )
    best = (
        "the best solution" if is_best_optimal else "the best solution found, which is not optimal"
    )
    if (fdc := features.distance_correlation) is not None:
        clause = f"The fitness-distance correlation is {fdc:.2f}"
        if _has_deceptive_attractor(features):
            yield (
                f"{clause}, but the landscape is deceptive: better solutions are closer to a "
                "local optimum that is not the global optimum."
            )
        elif fdc >= _HIGH_CORRELATION:
            yield f"{clause}: better solutions are closer to {best}."
        elif fdc <= _DECEPTIVE_CORRELATION:
            yield (
                f"{clause}, so the landscape is deceptive: "
                f"better random solutions are farther from {best}."
            )
        else:
            yield f"{clause}: a random solution's value says little about its distance from {best}."
    if (features.optima_correlation or 0) >= _HIGH_CORRELATION and (features.local_optima or 0) > 2:
        yield (
            "Among local optima, the fitness-distance correlation is "
            f"{features.optima_correlation:.2f}: "
            "better ones are closer to the best (a big-valley structure)."
        )


def _describe_epistasis(features: LandscapeFeatures) -> str:
    if features.interactions is None or features.variables == 1:
        return ""
    if not features.interactions_settled:
        pairs = int(features.interactions.sum()) // 2
        return (
            f"Epistasis: {pairs:,} interacting variable pairs were found before the budget ended."
        )
    if not features.interactions.any():
        return "No epistasis was detected: the objective appears additively separable."
    sizes = [s for s in compute_component_sizes(features.interactions) if s > 1]
    partners = features.interactions.sum(axis=1)
    if partners.min() == features.variables - 1:
        return "Epistasis: every variable interacts with every other."
    if len(sizes) > 1:
        span = " to ".join(map(str, sorted({sizes[-1], sizes[0]})))
        return (
            f"Epistasis: variables interact only within {len(sizes):,} separate groups of {span}."
        )
    return (
        f"Epistasis: a variable interacts with {numeral(partners.mean(), 2)} others on average, "
        f"and {'all' if sizes[0] == features.variables else numeral(sizes[0])} variables form one "
        "connected group."
    )


def _is_flat(features: LandscapeFeatures) -> bool:
    """Whether the problem is unconstrained and every sampled objective value is the same."""
    seen = np.concatenate([features.sample.values, features.optima.values])
    return (
        features.feasible_share is None
        and features.neutrality == 1
        and bool((seen == features.best).all())
    )


def recommend_search(features: LandscapeFeatures) -> str:
    """Return the kind of algorithm that `features` suggest, or "" if they are inconclusive."""
    success_rate, smoothness = _compute_climb_success_rate(features), _compute_smoothness(features)
    sizes = (
        compute_component_sizes(features.interactions)
        if features.interactions is not None and features.interactions_settled
        else []
    )
    if (features.noise or 0) > _MODERATE_FRACTION:
        return "Single evaluations are unreliable, which favours population- or model-based search."
    if _is_flat(features):
        return "Every sampled value is the same, so the objective cannot guide any search."
    if (random_success_rate := _compute_random_success_rate(features)) >= 0.05:
        return (
            f"The problem is easy: {random_success_rate:.0%} of random solutions are as good as "
            "the best."
        )
    if (success_rate or 0) >= 0.05 and features.stalled_climbs >= features.climbs / 4:
        return _VALLEY_ADVICE
    if success_rate is not None and success_rate >= 0.9:
        return "Plain hill climbing is enough here."
    if _is_constrained_continuous(features):
        return (
            "Coordinate-wise hill climbing stalls, which favours a solver "
            "that handles each constraint explicitly."
        )
    if success_rate is not None and success_rate >= 0.05:
        return (
            f"Hill climbing is enough here, with about {math.ceil(3 / success_rate)} random starts."
        )
    if (
        sum(size > 1 for size in sizes) > 1
        and sizes[0] <= features.variables / 2
        and success_rate is not None
    ):
        return (
            "Hill climbing gets stuck within the groups, which favours linkage learning: "
            "an algorithm that identifies the groups and changes each as a unit."
        )
    if _is_deceptive(features) and success_rate is not None:
        return (
            "Improving moves lead away from the global optimum, which misleads any search that "
            "follows them. Another neighbourhood or encoding may help."
        )
    if (features.neutrality or 0) >= 0.9:
        return (
            "Most moves are neutral and give no search direction, which favours "
            "a population-based algorithm with recombination."
        )
    if smoothness is not None and smoothness < _RUGGED_THRESHOLD:
        return (
            "Neighbouring values are only weakly correlated, so any search will struggle. "
            "Another neighbourhood may help."
        )
    if features.is_continuous and not features.climbs and sizes and sizes[0] > 1:
        return _VALLEY_ADVICE
    if success_rate is None or features.climbs < 2:
        return ""
    if (features.optima_correlation or 0) >= _HIGH_CORRELATION:
        return (
            "Hill climbing gets stuck, but good local optima are close to each other. That favours "
            "recombination, or an algorithm that can escape local optima."
        )
    return (
        "Hill climbing gets stuck, but neighbouring values are correlated. "
        "That favours an algorithm that can escape local optima, such as simulated annealing."
    )


def describe_landscape(features: LandscapeFeatures) -> list[str]:
    """Return the sentences that `explain` prints for `features`."""
    sentences = [_describe_ruggedness(features)]
    if features.noise is not None:
        sentences.append(
            f"Noise accounts for {features.noise:.0%} of the variance, and lowers every "
            "correlation. "
            "Local optima and epistasis cannot be measured under noise."
        )
    else:
        if features.neutrality is not None:
            sentences.append(_describe_neutrality(features.neutrality))
        if not _is_flat(features):
            sentences += [_describe_optimum_count(features), _describe_optimum_quality(features)]
    sentences += [*_describe_fitness_distance(features), _describe_epistasis(features)]
    if features.feasible_share is not None:
        sentences.append(
            f"{numeral(100 * features.feasible_share, 2)}% of random solutions are feasible, and "
            f"{len(features.optima.values):,} of the {features.climbs:,} hill climbs ended "
            "feasible. "
            "Ruggedness, neutrality and epistasis refer to the objective without penalties."
        )
    usage = (
        f"The analysis used {features.evaluations:,} of {features.budget:,} evaluations, with "
        f"move={features.move}"
    )
    if features.ran_out_of_time:
        usage += ", and reached its time limit"
    return list(filter(None, [*sentences, recommend_search(features), f"{usage}."]))
