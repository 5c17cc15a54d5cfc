"""An algorithm stays inside a plugin's custom space, or it is rejected."""

import runpy

import attrs
import numpy as np
import pytest

import rofw
from helpers import ROOT
from rofw.testing import check_problem

EXAMPLE = runpy.run_path(str(ROOT / "plugins/example/rofw_example/allocation.py"))
ALLOCATIONS = EXAMPLE["Allocations"](6, 15)
WEIGHTS = np.array([1.0, 2, 3, 5, 8, 13])


def compute_utility(x):
    assert x.sum() == 15 and x.min() >= 0
    return WEIGHTS @ np.sqrt(x)


# The objective is separable and concave, so the 15 largest marginal gains add up to the optimum.
OPTIMUM = np.sort(np.outer(WEIGHTS, np.diff(np.sqrt(np.arange(16)))).ravel())[-15:].sum()


class Composition(rofw.Integers):
    """Six integers that add up to 15."""

    def __init__(self):
        super().__init__(6, 16)
        self.sample, self.shape = ALLOCATIONS.sample, 15

    @property
    def moves(self):
        return ALLOCATIONS.moves

    def describe_invalid(self, x):
        return None if x.sum() == 15 and x.min() >= 0 else f"it adds up to {x.sum():g}"


@pytest.mark.parametrize("noisy", [False, True])
def test_auto_stays_inside_the_space(noisy):
    result = rofw.minimize(
        lambda x: x @ x, Composition(), evals=600, seed=0, noisy=noisy, history=True
    )
    assert set(result.history.solutions.sum(axis=1)) == {15} and result.best == 3 * 4 + 3 * 9


@pytest.mark.parametrize("algorithm", ["sa", "rhc", "hill", "tabu", "ils", "ga", "memetic"])
def test_algorithm_solves_a_problem_on_a_minimal_space(algorithm):
    result = rofw.maximize(compute_utility, ALLOCATIONS, algorithm, evals=3000, seed=0)
    assert result.best == pytest.approx(OPTIMUM)


def test_random_search_explain_and_pictures_accept_a_minimal_space():
    problem = rofw.Problem(compute_utility, ALLOCATIONS, "max")
    check_problem(problem)
    result = rofw.optimize(problem, "random", evals=100, seed=0)
    assert problem.draw(result.solution).heights.tolist() == result.solution.tolist()
    assert "transfer" in str(rofw.explain(problem, evals=5000, seed=0))


def test_nsga2_finds_the_front_on_a_minimal_space():
    result = rofw.maximize(
        lambda x: x[:2], ALLOCATIONS, "nsga2", objectives=2, evals=20_000, seed=0
    )
    assert set(result.front.values.sum(axis=1)) == {15}


def test_terms_use_the_moves_of_the_space():
    terms = rofw.Terms(lambda values, t: WEIGHTS[t] * values[0] ** 0.5, np.arange(6)[:, None])
    result = rofw.maximize(terms, ALLOCATIONS, "rhc", evals=1000, seed=0)
    assert result.best == pytest.approx(OPTIMUM)


def test_cataclysm_stays_inside_the_space():
    algorithm = rofw.get_algorithm("ga", cataclysm=0.5)
    assert (
        rofw.maximize(compute_utility, ALLOCATIONS, algorithm, evals=500, seed=0).best
        <= OPTIMUM + 1e-9
    )


@pytest.mark.parametrize("base", [rofw.Bits, rofw.Permutation, rofw.Reals])
@pytest.mark.parametrize("algorithm", ["mimic", "ea", "gomea", "exhaustive", "cmaes", "aco"])
def test_restricted_space_is_rejected_before_the_run(algorithm, base):
    class Restricted(base):
        def describe_invalid(self, x):
            return "x[0] is not 0" if x[0] else None

    with pytest.raises(rofw.InputError, match=f"{algorithm}: requires a space with"):
        rofw.minimize(lambda x: pytest.fail("evaluated"), Restricted(4), algorithm, evals=10)


def test_crossover_that_leaves_the_space_ends_the_run():
    algorithm = rofw.get_algorithm("ga", crossover="uniform")
    with pytest.raises(rofw.InputError, match=r"ga made the candidate .* adds up to"):
        rofw.minimize(np.sum, Composition(), algorithm, evals=2000, seed=0)


@rofw.kernel
def sample_spins(shape, x, rng):
    for i in range(x.size):
        x[i] = 2 * rofw.below(rng, 2) - 1


@rofw.kernel
def get_spin_index(shape, x, i):
    return (x[i] + 1) // 2


@rofw.kernel
def set_spin_index(shape, x, i, index):
    x[i] = 2 * index - 1


class Spins(rofw.Space):
    """Vectors of -1 and 1, for algorithms that use no moves."""

    moves = rofw.Permutation(8).moves

    def __init__(self):
        super().__init__(8)
        self.sample = sample_spins
        self.domains = rofw.Domains([2] * 8, get_spin_index, set_spin_index)

    def describe_invalid(self, x):
        return None if (abs(x) == 1).all() else "an entry is neither -1 nor 1"


@pytest.mark.parametrize("algorithm", ["mimic", "gomea", "exhaustive"])
def test_declared_domains_admit_more_algorithms(algorithm):
    field = np.array([1, -2, 3, -4, 5, 6, -7, 8])
    assert rofw.maximize(lambda x: field @ x, Spins(), algorithm, evals=600, seed=0).best == 36


def test_auto_does_not_claim_a_delta_that_the_problem_lacks():
    class Transpositions(rofw.Permutation):
        @property
        def moves(self):
            return {"swap": super().moves["swap"]}

    assert "delta" not in rofw.minimize(np.argmax, Transpositions(20), evals=50, seed=0).chose


class UnlabelledAllocations(EXAMPLE["Allocations"]):
    __repr__ = rofw.Space.__repr__


def test_space_is_identified_by_its_attributes_without_a_repr(tmp_path):
    def optimize_total(total):
        problem = rofw.Problem(lambda x: x[0], UnlabelledAllocations(6, total), "max")
        return rofw.optimize(problem, "random", evals=20, seed=0, journal=tmp_path / "journal")

    assert UnlabelledAllocations(6, 15) == UnlabelledAllocations(6, 15)
    assert UnlabelledAllocations(6, 15) != UnlabelledAllocations(6, 16)
    assert optimize_total(15).best == optimize_total(15).best
    with pytest.raises(rofw.InputError, match="the space"):
        optimize_total(16)


class LabelledTransfers(EXAMPLE["Allocations"]):
    @property
    def moves(self):
        return {"transfer": attrs.evolve(super().moves["transfer"], kind="transfer")}


def test_delta_on_plugin_moves_receives_data():
    def compute_change(weights, x, move):
        return (weights[move.j] - weights[move.i]) * (x[move.i] > 0)

    deltas = {"transfer": rofw.Delta(compute_change)}
    problem = rofw.Problem(np.dot, LabelledTransfers(6, 15), "max", data=WEIGHTS, deltas=deltas)
    assert rofw.optimize(problem, "rhc", evals=2000, seed=0).best == 15 * WEIGHTS.max()


def copy_half(state, mother, father, child, rng):
    child[:3], child[3:] = mother[:3], father[3:]


def make_faulty_problem(**attributes):
    space = type("Faulty", (EXAMPLE["Allocations"],), attributes)(6, 15)
    return rofw.Problem(np.sum, space, "max")


def test_check_problem_names_the_crossover_that_leaves_the_space():
    with pytest.raises(AssertionError, match="crossover 'half'"):
        check_problem(make_faulty_problem(crossovers={"half": rofw.Crossover(copy_half)}))


@pytest.mark.parametrize(
    ("name", "value"), [("moves", lambda self: {}), ("crossovers", {"half": copy_half})]
)
def test_operator_of_wrong_type_is_rejected(name, value):
    with pytest.raises(rofw.InputError, match=f"Faulty: the property {name}"):
        make_faulty_problem(**{name: value})


def test_sample_may_be_a_class_attribute():
    class ClassSample(rofw.Space):
        sample, shape, moves = EXAMPLE["sample_allocation"], 15, ALLOCATIONS.moves
        describe_invalid = ALLOCATIONS.describe_invalid

    assert ClassSample(6).any_solution().sum() == 15


def test_stage_that_does_not_support_the_space_is_rejected():
    class Staged(rofw.Algorithm):
        def search(self, run):
            yield rofw.make_stage(run, "cmaes")

    with pytest.raises(rofw.InputError, match=r"cmaes: requires .* is on Allocations"):
        rofw.maximize(compute_utility, ALLOCATIONS, Staged(), evals=10)
