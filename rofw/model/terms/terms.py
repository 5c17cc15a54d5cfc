"""`Terms`, the public class for an objective or a constraint that decomposes into terms."""

import copy
import itertools
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from rofw.jit.compile import compiled
from rofw.model.spaces.integers import Integers
from rofw.model.spaces.reals import Reals
from rofw.model.spaces.space import Space
from rofw.model.terms.kinds import TermKind
from rofw.model.terms.layout import TermLayout
from rofw.model.terms.summation import sum_compensated
from rofw.utils.containers import Array
from rofw.utils.errors import InputError


class Terms:
    """A decomposed objective or constraint, of which a move re-evaluates only the affected terms.

    As an objective, the terms are summed. As a constraint, each term is one entry of the constraint
    vector. Combine different kinds of term with `+`.

    Parameters
    ----------
    term
        `term(values, t)` returns one number for group `t`, given the values of its variables.
    groups
        The variables of each term: a matrix, a list of lists of any lengths, or a `RaggedArray`.
    name
        The name of this kind of term in results. By default the function's name.
    weight
        A factor, or one for each group. `3 * terms` multiplies it.
    data
        If given, it is passed first, as in `term(data, values, t)`.
    """

    objective_count = 1

    def __init__(
        self,
        term: Callable[..., Any],
        groups: Any,
        *,
        name: str | None = None,
        weight: Any = 1.0,
        data: Any = None,
    ) -> None:
        self.kinds = [TermKind.from_arguments(term, groups, name, weight, data)]
        self._layouts: dict[tuple[Space, bool], TermLayout] = {}

    def copy_with_kinds(self, kinds: Iterable[TermKind]) -> "Terms":
        # A duplicate name gets a numeric suffix.
        terms = copy.copy(self)
        terms.kinds, names = [], dict[str, int]()
        for kind in kinds:
            name = kind.name
            while name in names:
                names[kind.name] += 1
                name = f"{kind.name} {names[kind.name]}"
            names[name] = 1
            terms.kinds.append(attrs.evolve(kind, name=name))
        return terms

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_layouts": {}}

    def __add__(self, other: "Terms") -> "Terms":
        return self.copy_with_kinds(self.kinds + _require_terms(other).kinds)

    def __radd__(self, other: int) -> "Terms":
        is_start_of_sum = isinstance(other, int) and other == 0
        return self if is_start_of_sum else _require_terms(other) + self

    def __mul__(self, factor: float) -> "Terms":
        if not isinstance(factor, numbers.Real) or not np.isfinite(factor):
            return NotImplemented
        return self.copy_with_kinds(
            attrs.evolve(k, weights=k.weights * float(factor)) for k in self.kinds
        )

    __rmul__ = __mul__

    def __neg__(self) -> "Terms":
        return self * -1

    def __sub__(self, other: "Terms") -> "Terms":
        return self + -_require_terms(other)

    def __rsub__(self, other: "Terms") -> "Terms":
        return _require_terms(other) + -self

    def __len__(self) -> int:
        return sum(map(len, self.kinds))

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<Terms: {', '.join(f'{len(k):,} of {k.name}' for k in self.kinds)}>"

    def __call__(self, solution: Any) -> float:
        """Return the weighted sum of the terms at `solution`."""
        return float(compiled(sum_compensated)(np.concatenate([*self.each(solution).values()]))[0])

    def each(self, solution: Any) -> dict[str, Array]:
        """Return the weighted value of each group at `solution`, by the name of its kind."""
        if isinstance(solution, Mapping):
            return {kind.name: _evaluate_on_named_solution(kind, solution) for kind in self.kinds}
        x = np.asarray(solution)
        if x.ndim != 1 or x.dtype.kind not in "biuf":
            raise InputError(f"a solution is a vector of numbers, not {solution!r:.80}")
        space = Reals(len(x)) if x.dtype.kind == "f" else Integers(len(x), 1)
        return self.layout(space, are_rules=False).evaluate_by_kind(x.astype(space.wide))

    def layout(self, space: Space, are_rules: bool) -> TermLayout:
        """Return the cached `TermLayout` on `space` (internal). `are_rules` marks constraints."""
        if (space, are_rules) not in self._layouts:
            self._layouts[space, are_rules] = TermLayout(self.kinds, space, are_rules)
        return self._layouts[space, are_rules]


class TermsByObjective(Terms):
    """The terms of several objectives, concatenated. Objective `i` has those from `starts[i]`."""

    def __init__(self, objectives: Sequence[Terms]) -> None:
        self._layouts, self.objective_count = {}, len(objectives)
        self.kinds = self.copy_with_kinds(k for terms in objectives for k in terms.kinds).kinds
        self.starts = [0, *itertools.accumulate(map(len, objectives))]


def to_objective(objective: Callable[..., object] | Sequence[Terms]) -> Any:
    """Combine a list of `Terms`, one for each objective. Return anything else unchanged."""
    if (
        isinstance(objective, Sequence)
        and objective
        and all(isinstance(t, Terms) for t in objective)
    ):
        return TermsByObjective(objective) if len(objective) > 1 else objective[0]
    return objective


def _require_terms(operand: object) -> Terms:
    if not isinstance(operand, Terms):
        raise InputError(
            f"only Terms can be added to Terms, not {operand!r:.80}. Make a function of the whole "
            "solution one term over all n variables: rofw.Terms(lambda x, t: f(x), [range(n)])"
        )
    return operand


def _evaluate_on_named_solution(kind: TermKind, solution: Mapping[str, Any]) -> Array:
    if not kind.names:
        raise InputError(f"{kind.name}: its groups hold numbers, so a solution is a vector")
    term = getattr(kind.term, "py_func", kind.term)
    data_arguments = [] if kind.data is None else [kind.data]
    groups = ([solution.get(kind.names[i]) for i in kind.get_group(t)] for t in range(len(kind)))
    weighted_values: Array = kind.weights * [
        float(term(*data_arguments, v, t)) for t, v in enumerate(groups)
    ]
    return weighted_values
