"""MIMIC (De Bonet, Isbell and Viola, 1997), with the tree of Chow and Liu (1968)."""

import functools
import math
from types import ModuleType
from typing import Any, Literal

import rofw
from rofw import Array
from rofw_population.mimic import bits, categorical, gaussian
from rofw_population.mimic.edge_histogram import sample_from_edges
from rofw_population.mimic.structure import DependencyTree, make_structure_learner

# For the mixture of the position and edge models on permutations.
_MIXTURE_LEARNING_RATE, _MIN_MIXTURE_FRACTION = 0.5, 0.05
MAX_VARIABLES = 20_000  # learning the tree takes quadratic time


@functools.cache
def _make_generation_kernel(family: ModuleType) -> rofw.Kernel:
    summarize, sample = family.summarize_samples, family.sample_rows
    learn = make_structure_learner(family.compute_mutual_information)

    @rofw.kernel
    def fit_and_sample(shared: Any, elite: Array, is_chain: bool, smoothing: float) -> float:
        """Fit the model to the `elite` rows, resample all rows, and return the mean entropy."""
        state = rofw.local(shared)
        model, structure, rows, rng = state
        summarize(model, rows, elite, structure.entropies)
        learn(model, structure, is_chain)
        sample(model, structure, smoothing, rows, rng)
        rofw.write_back(shared, state)
        total = 0.0
        for entropy in structure.entropies:
            total += entropy
        return float(total / rows.shape[1])

    return fit_and_sample


def _select_model_family(space: rofw.Space) -> ModuleType:
    """Return the module that implements the probability model for `space`."""
    if space.box:
        return gaussian
    return bits if isinstance(space, rofw.Bits) else categorical


class Mimic(rofw.Algorithm, name="mimic", reproducible=True):
    """MIMIC: fit a dependency tree to the best samples, and sample the next generation from it.

    On permutations, the tree models item positions and an edge histogram models adjacency. Each
    model's fraction of a generation follows its fraction of the previous generation's best samples.
    See De Bonet, Isbell and Viola (1997), and for the tree Chow and Liu (1968).
    """

    colour = "#CC79A7"
    requires = ("domains", "box", "is_permutation")

    population: int | None = rofw.param(
        None,
        low=2,
        tune=(20, 1000),
        help="Samples per generation. By default it grows with the budget.",
    )
    keep: float = rofw.param(
        0.3,
        above=0,
        high=1,
        tune=(0.05, 0.6),
        help="The fraction of best samples to which the model is fitted.",
    )
    smoothing: float | None = rofw.param(
        None,
        low=0,
        tune=(0.01, 1),
        help="The pseudocount of Laplace smoothing. By default it randomizes about one variable "
        "per sample.",
    )
    model: Literal["tree", "chain"] = rofw.param(
        "tree", help="The dependency structure: a Chow-Liu tree, or a chain."
    )

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        if (n := problem.space.n) > MAX_VARIABLES:
            raise rofw.InputError(f"{n:,} variables are over its limit of {MAX_VARIABLES:,}")
        rofw.check_memory("the model", (self.population or 20) * (24 * n + 100))

    def search(self, run: rofw.Run) -> rofw.Requests:
        space = run.space
        evals = run.expected_evals(each_iteration=run.iterations or 1)
        size = self.population or min(
            max(round(1.5 * math.sqrt(evals)), 20), 2000 if run.evals else 500
        )
        elite_count = min(size, max(2 if space.box else 1, round(self.keep * size)))
        domains = None if space.box else space.domains
        smoothing = self.smoothing
        if smoothing is None:
            value_count = domains.sizes.max() if domains else space.n
            smoothing = 1.0 if space.box else elite_count / (max(space.n, 10) * value_count)
        run.used.update(population=size, smoothing=(smoothing := float(smoothing)))

        family, rows = _select_model_family(space), run.first_population(size)
        samples = domains.read_indices(rows) if domains else rows
        state = (
            family.allocate_model(space, elite_count, size),
            DependencyTree.allocate_buffers(space.n),
            samples,
            run.rng,
        )
        resample, entropy = rofw.compiled(_make_generation_kernel(family)), run.readings("entropy")
        is_permutation = space.is_permutation
        edge_sample_count = 0
        edge_fraction = 0.5
        sample_by_edges = rofw.compiled(sample_from_edges) if is_permutation else None
        while True:
            costs = yield rows
            elite = costs.argsort(kind="stable")[:elite_count]
            elite_rows = rows[elite] if is_permutation else rows
            entropy[0] = resample(state, elite, self.model == "chain", smoothing)
            if domains and samples is not rows:
                domains.write_indices(rows, samples)
            if sample_by_edges:
                if edge_sample_count:
                    edge_fraction += _MIXTURE_LEARNING_RATE * (
                        (elite < edge_sample_count).mean() - edge_fraction
                    )
                edge_sample_count = math.ceil(
                    size * min(max(edge_fraction, _MIN_MIXTURE_FRACTION), 1 - _MIN_MIXTURE_FRACTION)
                )
                sample_by_edges(elite_rows, smoothing, rows[:edge_sample_count], run.rng)
