"""The optional capabilities of a `Problem`. Each class declares and validates its keywords."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from rofw.jit.structures import RaggedArray
from rofw.model.objective import ProblemBase
from rofw.model.problems.chains import Chains
from rofw.model.problems.distances import Distances
from rofw.model.problems.metrics import Metric
from rofw.model.problems.pictures import Picture, make_default_picture
from rofw.model.spaces.crossovers import Crossover
from rofw.model.spaces.integers import Integers
from rofw.model.spaces.moves import BreakCounts, Delta, Moves
from rofw.model.spaces.permutations import Permutation
from rofw.model.terms.break_counts import TERM_BREAK_COUNTS
from rofw.model.terms.structure import TermStructure
from rofw.utils.containers import Array
from rofw.utils.errors import InputError, make_unknown_name_error, prefix_errors
from rofw.utils.params import param, validate_argument

DERIVATIVES = "gradient", "hessian", "residuals", "jacobian", "minibatch"


@attrs.frozen(eq=False, repr=False, slots=False, kw_only=True)
class NeighbourhoodMixin(ProblemBase):
    """Problem-specific operators, which make a search faster or more effective.

    Parameters
    ----------
    deltas
        A `Delta` for each kind of `Move` that the problem can evaluate incrementally.
    moves
        The problem's own `Moves` by name. The first becomes the default.
    distances
        The `Distances` between the items of a permutation.
    chains
        Compound moves, as `Chains`.
    crossovers
        The problem's own `Crossover` operators by name.
    construct
        `construct()` returns a good initial solution. `auto` uses it unless a `start` is given. It
        is called through `Run.prepare`.
    """

    deltas: Mapping[str, Delta] = attrs.field(factory=dict)
    moves: Mapping[str, Moves] = attrs.field(factory=dict)
    distances: Distances | None = None
    chains: Chains | None = None
    crossovers: Mapping[str, Crossover] = attrs.field(factory=dict)
    construct: Callable[..., Any] | None = None

    def validate(self) -> None:
        super().validate()
        if self.space.is_restricted:
            with prefix_errors(type(self.space).__name__):
                validate_argument("the property moves", self.space.moves, Mapping[str, Moves])
                crossovers = self.space.crossovers
                validate_argument("the property crossovers", crossovers, Mapping[str, Crossover])
        # The solutions of a restricted `Permutation` are permutations too.
        has_permutations = self.space.is_permutation or isinstance(self.space, Permutation)
        if self.distances is not None and not has_permutations:
            raise InputError(f"distances apply to a Permutation, and the space is {self.space}")
        if self.chains and self.constrained:
            raise InputError("chains do not support constraints")
        if self.deltas:
            kinds = {moves.kind for moves in self.all_moves.values()} - {""}
            if unknown_kinds := self.deltas.keys() - kinds:
                name = next(iter(unknown_kinds))
                raise InputError(
                    "deltas: "
                    f"{make_unknown_name_error(f'kind of move on {self.space}', name, kinds)}"
                )
        deltas = [*self.deltas.values(), *(moves.delta for moves in self.moves.values())]
        if self.constrained and any(delta and not delta.violation for delta in deltas):
            raise InputError("with a constraint, each Delta needs a violation")

    @functools.cached_property
    def all_moves(self) -> dict[str, Moves]:
        """The problem's moves and then its space's, each with its `Delta` attached."""
        moves_by_name, data = {**self.moves}, self.data
        space_moves = self.space.moves  # a plugin's property may build new ones on each access
        terms = self.walked_terms
        if terms and terms.is_quadratic:
            moves_by_name.setdefault("sweep", space_moves["sweep"])
        for name, moves in space_moves.items():
            moves_by_name.setdefault(name, moves)
        has_integer_domains = isinstance(self.space, Integers) and self.space.domains
        if terms and (has_integer_domains or self.space.is_permutation):
            moves_by_name.setdefault("groups", terms.moves)
        for name, moves in moves_by_name.items():
            delta = moves.delta or self.deltas.get(moves.kind)
            if delta and not delta.state and data is not None and moves in space_moves.values():
                delta = attrs.evolve(delta, state=lambda: data)
            if delta or name == "focused":
                moves_by_name[name] = attrs.evolve(
                    moves, delta=delta, focused=moves.focused or name == "focused"
                )
        return moves_by_name

    @property
    def walked_terms(self) -> TermStructure | None:
        """`terms` if a local search may cache their values: not with noise or a timeout."""
        has_terms = self.terms and (self.terms.objective or self.terms.constraints)
        is_noisy = getattr(self, "noisy", False)
        return self.terms if has_terms and not (is_noisy or self.timeout) else None

    @property
    def groups(self) -> RaggedArray | None:
        """The term groups with at least two variables, if the objective is `Terms`."""
        return self.terms.group_index.groups if self.terms and self.terms.objective else None

    def find_moves(self, name: str | None = None, step: float | None = None) -> tuple[str, Moves]:
        """Return the name and the `Moves` for `name` (None for the default), validating `step`."""
        name = name or next(iter(self.all_moves))
        if name not in self.all_moves:
            raise make_unknown_name_error("move", name, self.all_moves)
        if step is not None and not self.all_moves[name].steps:
            raise InputError(f"step applies to real numbers, and the space is {self.space}")
        return name, self.all_moves[name]

    def find_break_counts(self) -> tuple[str, BreakCounts] | None:
        """Return the name of the first moves that have `BreakCounts`, and those, or else None."""
        for name, moves in self.all_moves.items():
            if moves.delta and moves.delta.break_counts:
                return name, moves.delta.break_counts
        terms, domains, flips = self.walked_terms, self.space.domains, self.all_moves.get("one")
        has_bits = domains and domains.stores_indices and (domains.sizes == 2).all()
        has_flips = has_bits and flips and flips.kind == "set" and not flips.delta
        return ("one", TERM_BREAK_COUNTS) if has_flips and terms and terms.constraints else None

    @property
    def all_crossovers(self) -> Mapping[str, Crossover]:
        """Each `Crossover` that suits the problem, by name. The first is the default."""
        crossovers = {**self.space.crossovers, **self.crossovers}
        if next(iter(crossovers), None) == "copy":  # the problem's own take precedence over it
            crossovers = {**self.crossovers, **crossovers}
        if self.distances and self.space.is_permutation:
            return {"greedy": self.distances.crossover(), **crossovers}
        return crossovers


@attrs.frozen(eq=False, repr=False, slots=False, kw_only=True)
class DerivativeMixin(ProblemBase):
    """Derivatives on `Reals`, of the objective as given (not negated for maximization).

    Parameters
    ----------
    gradient, hessian
        `gradient(x)` and `hessian(x)` of the objective.
    residuals
        `residuals(x)`, if the objective is the sum of their squares.
    jacobian
        `jacobian(x)` of the residuals.
    minibatch
        `minibatch(x, rows)` returns the value and the gradient on the given rows of a data set.
    samples
        The number of rows in that data set.
    """

    gradient: Callable[[Array], Array] | None = None
    hessian: Callable[[Array], Array] | None = None
    residuals: Callable[[Array], Array] | None = None
    jacobian: Callable[[Array], Array] | None = None
    minibatch: Callable[[Array, Array], tuple[float, Array]] | None = None
    samples: int = param(0, low=0)

    def validate(self) -> None:
        super().validate()
        for name in DERIVATIVES:
            if getattr(self, name) and self.space.wide is not np.float64:
                raise InputError(f"{name} applies to Reals, and the space is {self.space}")
        for name in ("gradient", "hessian", "jacobian", "minibatch"):
            if getattr(self, name) and self.space.variables:
                raise InputError(f"{name} applies to Reals, and not to named variables")
        if self.jacobian and not self.residuals:
            raise InputError("jacobian needs residuals")
        if self.minibatch and not self.samples:
            raise InputError("minibatch needs samples")


@attrs.frozen(eq=False, repr=False, slots=False, kw_only=True)
class NoiseMixin(ProblemBase):
    """Options for stochastic objectives.

    Parameters
    ----------
    noisy
        Whether repeated evaluations of one solution can differ.
    recommend
        `recommend()` returns the solution to report on a noisy problem, and its estimated value.
    """

    noisy: bool = False
    recommend: Callable[[], tuple[Array, float]] | None = None

    def validate(self) -> None:
        super().validate()
        if self.recommend and not self.noisy:
            raise InputError("recommend needs noisy")


@attrs.frozen(eq=False, repr=False, slots=False, kw_only=True)
class PresentationMixin(ProblemBase):
    """Options for reporting a solution.

    Parameters
    ----------
    metrics
        `metrics(x)` returns a dict of additional measurements, taken during the run and at its end.
    declared_metrics
        A `Metric` for each of those that reports should interpret.
    picture
        `picture(x)` returns a `Drawing`, a `Grid` or `Bars`.
    names
        `names(x)` returns the lines of a saved solution, with the user's own labels.
    objective_label
        The axis label of the objective value in figures, such as "tour length".
    """

    metrics: Callable[[Array], Mapping[str, Any]] | None = None
    declared_metrics: list[Metric] = attrs.field(factory=list)
    picture: Callable[[Array], Picture] | None = None
    names: Callable[[Array], list[str]] | None = None
    objective_label: str = ""

    def draw(self, solution: object) -> Picture:
        """Return the problem's picture of `solution`, or else the default picture of its space."""
        x = self.space.shown(self.space.check(solution))
        return self.picture(x) if self.picture else make_default_picture(self.space, x)
