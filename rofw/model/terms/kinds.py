"""One kind of term: a function, and the validated groups of variables that it is called on."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from rofw.jit.structures import RaggedArray
from rofw.utils.containers import Array
from rofw.utils.errors import InputError, prefix_errors

MAX_GROUP_ENTRIES = 200_000_000  # summed over all groups


@attrs.frozen(eq=False)
class TermKind:
    """A term function with its groups of variables, in compressed sparse row form.

    Group `t` is `members[starts[t]:starts[t + 1]]`. If `names` is not empty, these index `names`.
    """

    term: Callable[..., Any]
    name: str
    starts: Array
    members: Array
    weights: Array
    data: Any
    names: Sequence[str]

    @classmethod
    def from_arguments(
        cls, term: Any, groups: Any, name: Any, weight: Any, data: Any
    ) -> "TermKind":
        """Validate the arguments of `Terms`, and build their kind."""
        if not callable(term):
            raise InputError(f"a term must be a function, not {term!r:.80}")
        if name is None:
            name = getattr(term, "__name__", type(term).__name__).strip("<>")
        if not isinstance(name, str) or not name:
            raise InputError(f"the name of terms must be a string, not {name!r:.80}")
        with prefix_errors(name):
            lengths, entries = _flatten_groups(groups)
            starts = np.append(0, lengths.cumsum())
            variables, names = _encode_variables(entries, starts)
            _reject_duplicates(variables, lengths, names)
            return cls(
                term, name, starts, variables, _validate_weights(weight, len(lengths)), data, names
            )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def get_group(self, t: int) -> Array:
        return self.members[self.starts[t] : self.starts[t + 1]]


def find_group(starts: Array, index: int) -> int:
    """Return the index of the group that contains flat position `index`, given its `starts`."""
    return int(np.searchsorted(starts, index, "right")) - 1


def _flatten_groups(groups: Any) -> tuple[Array, Array]:
    """Return the length of each of `groups`, and the concatenation of their entries."""
    format_message = (
        "groups must be a matrix or a list of lists, with a row of variables for each term"
    )
    if isinstance(groups, RaggedArray):
        _reject_oversized(len(groups.entries))
        lengths, entries = np.diff(groups.starts.astype(np.int64)), groups.entries
        if groups.starts[0] or groups.starts[-1] != len(entries) or (lengths < 0).any():
            raise InputError(
                "the starts of a RaggedArray must rise from 0 to the number of entries"
            )
    elif hasattr(groups, "__array__") and (matrix := np.asarray(groups)).ndim == 2:
        _reject_oversized(matrix.size)
        lengths, entries = np.full(len(matrix), matrix.shape[1]), matrix.ravel()
    else:
        try:
            rows = _list_groups(groups)
            lengths = np.fromiter(map(len, rows), np.int64)
        except TypeError:
            raise InputError(
                f"{format_message}. For one variable each, use groups.reshape(-1, 1)"
            ) from None
        if any(issubclass(kind, str) for kind in set(map(type, rows))):
            raise InputError(format_message)
        entries = np.fromiter(itertools.chain.from_iterable(rows), object)
    if not lengths.all():
        raise InputError(f"group {lengths.argmin()} is empty")
    return lengths, entries


def _list_groups(groups: Any) -> list[Any]:
    """Collect the groups in blocks, so that too many are rejected before they fill the memory."""
    _reject_oversized(operator.length_hint(groups))
    rows: list[Any] = []
    iterator, entry_count = iter(groups), 0
    while block := list(itertools.islice(iterator, 1000)):
        entry_count += sum(map(len, block))
        _reject_oversized(entry_count)
        rows += block
    return rows


def _reject_oversized(entry_count: int) -> None:
    if entry_count > MAX_GROUP_ENTRIES:
        raise InputError(
            f"{entry_count:,} group entries are over the limit of {MAX_GROUP_ENTRIES:,}"
        )


def _encode_variables(entries: Array, starts: Array) -> tuple[Array, list[str]]:
    """Return `entries` as `uint32` indices, and the sorted names if the entries are strings."""
    types = set(map(type, entries if entries.dtype == object else entries[:1]))
    if types and all(issubclass(kind, str) for kind in types):
        names, variables = np.unique(entries.astype("T"), return_inverse=True)
        return variables.astype(np.uint32), names.tolist()
    if invalid_types := {t for t in types if t is bool or not issubclass(t, int | np.integer)}:
        index = next(
            index for index, variable in enumerate(entries) if type(variable) in invalid_types
        )
        cause = "but variables must be all integers or all names"
    elif (is_out_of_range := (entries < 0) | (entries >= 2**31)).any():
        index, cause = int(is_out_of_range.argmax()), "which is not a valid variable index"
    else:
        return entries.astype(np.uint32), []
    variable = entries[index : index + 1].tolist()[0]
    raise InputError(f"group {find_group(starts, index)} holds {variable!r:.40}, {cause}")


def _reject_duplicates(variables: Array, lengths: Array, names: Sequence[str]) -> None:
    """Raise `InputError` if a group contains the same variable twice."""
    keys = np.repeat(np.arange(len(lengths)) << 31, lengths) | variables
    keys.sort(kind="stable")  # fast on nearly sorted input
    duplicates = keys[1:][keys[1:] == keys[:-1]]
    if duplicates.size:
        group, variable = divmod(int(duplicates[0]), 2**31)
        raise InputError(
            f"group {group} holds the variable {names[variable] if names else variable} twice"
        )


def _validate_weights(weight: Any, count: int) -> Array:
    weights = np.asarray(weight)
    is_real = weights.dtype.kind in "iuf" and weights.shape in ((), (count,))
    if not (is_real and np.isfinite(weights).all()):
        raise InputError(f"weight must be a finite number, or one for each of {count:,} groups")
    return np.broadcast_to(weights.astype(float), count)
