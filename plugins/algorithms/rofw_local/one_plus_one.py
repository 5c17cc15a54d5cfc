"""The (1+1) EA, and its heavy-tailed form (Doerr, Le, Makhmara and Nguyen, 2017)."""

import functools
import math
from typing import Literal, NamedTuple

import numpy as np

import rofw
from rofw import Array

_DEFAULT_BETA = 1.5


class MutationState(NamedTuple):
    counter: rofw.Record
    sizes: Array
    mutable_variables: Array  # the variables that have more than one value
    changed: Array  # where the offspring differs from its parent
    rate_cdf: Array  # cumulative distribution of the mutation rates
    log_keep_probabilities: Array  # log(1 - rate) for each rate
    # For each rate: with `resample` the probability of at least one change, and otherwise 1.
    first_gap_masses: Array
    shape: object  # the constants of the kernels of `Domains`


@functools.cache
def _make_proposer(get_index: rofw.Kernel, set_index: rofw.Kernel) -> rofw.Kernel:
    @rofw.kernel
    def propose_offspring(state: MutationState, walk: rofw.Walk, rng: rofw.Rng) -> int:
        """Mutate `walk.candidate`, and list the indices in `state.changed`, ended by -1."""
        rate_index, count, offspring = 0, 0, walk.candidate
        if state.rate_cdf.size > 1:
            draw = rofw.uniform(rng)
            while state.rate_cdf[rate_index] <= draw:
                rate_index += 1
        # Gaps between mutated variables are geometric, so unchanged variables take no time.
        position, mass = 0, state.first_gap_masses[rate_index]
        while True:
            gap = math.log(1 - mass * rofw.uniform(rng)) / state.log_keep_probabilities[rate_index]
            if gap >= state.mutable_variables.size - position:
                break
            position += int(gap)
            i = state.changed[count] = state.mutable_variables[position]
            other = rofw.below(rng, state.sizes[i] - 1)
            current = get_index(state.shape, offspring, i)
            set_index(state.shape, offspring, i, other + (other >= current))
            position, count, mass = position + 1, count + 1, 1.0
        state.counter.change_count = count
        if count < state.changed.size:
            state.changed[count] = -1
        return rofw.CANDIDATE

    return propose_offspring


@rofw.kernel
def should_accept_offspring(
    state: MutationState, walk: rofw.Walk, rng: rofw.Rng, current: float, proposed: float
) -> bool:
    """Accept the offspring unless it is worse. On rejection, restore `walk.candidate`."""
    if proposed <= current:
        return True
    for change in range(state.counter.change_count):
        i = state.changed[change]
        walk.candidate[i] = walk.x[i]
    return False


class OnePlusOneEa(rofw.Algorithm, name="ea", reproducible=True):
    """The (1+1) EA: mutate each variable independently, and keep the offspring unless it is worse.

    Heavy-tailed mutation is that of Doerr, Le, Makhmara and Nguyen (2017).
    """

    colour = "#8C6D31"
    requires = ("domains",)

    mutation: Literal["standard", "heavy-tailed"] = rofw.param(
        "standard",
        tune=["standard", "heavy-tailed"],
        help="heavy-tailed draws a rate from 1/n to 1/2 per offspring, to escape local optima.",
    )
    rate: float | None = rofw.param(
        None,
        low=1e-12,
        under=1,
        help="The probability that standard mutation changes a variable. By default 1/n.",
    )
    beta: float | None = rofw.param(
        None,
        above=1,
        high=100,
        help="Heavy-tailed mutation draws the rate a/n with weight a^-beta. By default 1.5.",
    )
    resample: bool = rofw.param(
        False,
        tune=[False, True],
        help="Resample an offspring that equals its parent. The textbook EA evaluates it.",
    )

    def validate(self) -> None:
        if self.mutation == "standard" and self.beta is not None:
            raise rofw.InputError("beta applies to heavy-tailed mutation only")
        if self.mutation == "heavy-tailed" and self.rate is not None:
            raise rofw.InputError("heavy-tailed mutation draws its own rates, so takes no rate")

    def search(self, run: rofw.Run) -> rofw.Requests:
        domains = run.space.domains
        assert domains
        mutable_variables = np.flatnonzero(domains.sizes > 1)
        rates, weights = self._compute_rate_distribution(run, max(mutable_variables.size, 2))
        cumulative_weights, log_keep_probabilities = np.cumsum(weights), np.log1p(-rates)
        state = MutationState(
            counter=rofw.record(change_count=0),
            sizes=domains.sizes,
            shape=domains.shape,
            mutable_variables=mutable_variables,
            changed=np.zeros(run.space.n, np.int64),
            rate_cdf=cumulative_weights / cumulative_weights[-1],
            log_keep_probabilities=log_keep_probabilities,
            first_gap_masses=-np.expm1(mutable_variables.size * log_keep_probabilities)
            if self.resample
            else np.ones(rates.size),
        )
        yield rofw.LocalSearch(
            _make_proposer(domains.get_index, domains.set_index),
            should_accept_offspring,
            state,
            uses_moves=False,
            changed=state.changed,
        )

    def _compute_rate_distribution(self, run: rofw.Run, n: int) -> tuple[Array, Array]:
        """Return the possible mutation rates for `n` variables, and their unnormalized weights."""
        if self.mutation == "standard":
            rate = run.used["rate"] = self.rate or 1 / n
            return np.array([rate]), np.ones(1)
        beta = run.used["beta"] = self.beta or _DEFAULT_BETA
        strengths = np.arange(1.0, n // 2 + 1)
        return strengths / n, strengths**-beta
