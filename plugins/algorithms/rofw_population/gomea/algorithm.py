"""GOMEA (Thierens and Bosman, 2011) on the population pyramid of P3 (Goldman and Punch, 2014)."""

from typing import Literal

import numpy as np

import rofw
from rofw_population.gomea import passes
from rofw_population.gomea.linkage import build_linkage_from_groups
from rofw_population.gomea.passes import PassState
from rofw_population.gomea.pyramid import Pyramid, PyramidLevel

MAX_VARIABLES = 10_000  # learning a linkage tree takes quadratic time


class Gomea(rofw.Algorithm, name="gomea", reproducible=True):
    """GOMEA: learn a linkage tree, and copy linked variables together from donor solutions.

    Each new random solution is hill-climbed, and then undergoes optimal mixing with every level of
    a pyramid of earlier solutions. Whenever it improves, it joins the next level, so there is no
    population size to set. If the objective is a sum of terms, their groups are the linkage. See
    Thierens and Bosman (2011), and for the pyramid (P3) Goldman and Punch (2014).
    """

    colour = "#E69F00"
    requires = ("domains",)

    climb: Literal["once", "fully"] = rofw.param(
        "once",
        tune=["once", "fully"],
        help="Hill-climb a new solution for one pass, or to a local optimum as in P3. "
        "The first always climbs fully, which suffices for an easy problem.",
    )

    def check(self, problem: rofw.Problem, budget: rofw.Budget) -> None:
        if (n := problem.space.n) > MAX_VARIABLES and not problem.groups:
            raise rofw.InputError(f"{n:,} variables are over its limit of {MAX_VARIABLES:,}")

    def search(self, run: rofw.Run) -> rofw.Requests:
        domains = run.space.domains
        assert domains
        if run.space.log_size < 1e-9:
            run.ending = "exhausted"
            yield run.first_population(1)
            return
        pyramid, generator = Pyramid(domains, run.space.dtype), run.generator()
        known_linkage = run.problem.groups and build_linkage_from_groups(run.problem.groups)
        state = PassState.allocate_buffers(domains, pyramid.pool, known_linkage)
        find_donor, propose, decide = passes.make_kernels(domains.get_index, domains.set_index)
        walk = rofw.LocalSearch(propose, decide, state, uses_moves=False)
        find_donor = rofw.compiled(find_donor)
        readings = run.readings("levels", "solutions")
        readings[:] = 0
        while True:
            generator.shuffle(state.order)
            state.status["index"], state.status["remaining_count"] = 0, state.order.size
            yield walk
            pyramid.add_solution(0, walk.x)
            # `pyramid.levels` grows during this loop if mixing with the top level improves.
            for level_index, level in enumerate(pyramid.levels):
                if level.pool_rows.size == 1:
                    continue  # one solution shows no linkage
                _start_mixing(state, level, generator, should_learn_linkage=not known_linkage)
                if find_donor(state, walk.x, run.rng):
                    yield walk
                    if state.status["has_improved"]:
                        pyramid.add_solution(level_index + 1, walk.x)
            readings[:] = len(pyramid.levels), len(pyramid)
            state.status["phase"] = passes.RESTARTING
            state.status["climbs_fully"] = self.climb == "fully"


def _start_mixing(
    state: PassState,
    level: PyramidLevel,
    generator: np.random.Generator,
    should_learn_linkage: bool,
) -> None:
    """Load the donors and linkage sets of `level` into `state`. Known sets are only shuffled."""
    status, donors = state.status, level.pool_rows
    if should_learn_linkage:
        variables, spans = level.get_linkage(state.pool, generator)
    else:
        variables, spans = state.variables, generator.permutation(state.spans)
    state.variables[:], state.spans[: len(spans)] = variables, spans
    state.donors[: donors.size] = donors
    status["phase"], status["index"], status["has_improved"] = passes.MIXING, 0, False
    status["remaining_count"], status["donor_count"] = len(spans), donors.size
