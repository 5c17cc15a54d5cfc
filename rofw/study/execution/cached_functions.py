"""Caching of a problem's derivatives and terms, in a journal or in memory."""

import collections
import functools
import time
from collections.abc import Callable
from hashlib import sha256

import attrs
import numpy as np

from rofw.jit.compile import compiled
from rofw.jit.decorator import is_kernel
from rofw.model.problems.problem import Problem
from rofw.model.terms.kinds import TermKind
from rofw.model.terms.terms import Terms
from rofw.study.store.journal import Journal
from rofw.utils.containers import Array
from rofw.utils.digests import digest_content

# Those that depend on the solution alone, which is their key. `minibatch` does not.
_JOURNALED_DERIVATIVES = "gradient", "hessian", "residuals", "jacobian"
_MIN_TERM_SECONDS = 0.001  # a faster term costs too little to be worth a transaction
_MEMOIZED_SOLUTIONS = 3  # a local search returns to its current solution after each rejection

Function = Callable[..., object]


def journal_functions(problem: Problem, journal: Journal) -> Problem:
    """Return `problem` with derivatives and slow terms that a replay reads from `journal`."""
    wrapped: dict[str, object] = {
        name: _journal_derivative(name, getattr(problem, name), journal)
        for name in filter(vars(problem).get, _JOURNALED_DERIVATIVES)
    }
    if problem.walked_terms:
        wrapped |= _wrap_terms(problem, functools.partial(_journal_term, journal))
    return attrs.evolve(problem, **wrapped) if wrapped else problem  # type: ignore[arg-type]


def memoize_terms(problem: Problem) -> Problem:
    """Return `problem` with terms that are called only if their variables have changed.

    A backend receives whole solutions and not moves, so it would otherwise call every term.
    """
    wrapped = {} if problem.noisy else _wrap_terms(problem, _memoize_term)
    return attrs.evolve(problem, **wrapped) if wrapped else problem  # type: ignore[arg-type]


def _wrap_terms(problem: Problem, wrap: Callable[[TermKind], Function]) -> dict[str, Terms]:
    """Return the problem's `Terms` by role, with `wrap` applied to each uncompiled kind."""
    return {
        role: terms.copy_with_kinds(
            kind if is_kernel(kind.term) and not kind.names else attrs.evolve(kind, term=wrap(kind))
            for kind in terms.kinds
        )
        for role, terms in problem.functions.items()
        if isinstance(terms, Terms)
    }


def _get_term_key(*arguments: object) -> bytes:
    """Return bytes that identify a term's arguments `values` and `t`."""
    values, t = arguments[-2:]
    if isinstance(values, np.ndarray):
        return b"%a %b" % (t, values.tobytes())
    assert isinstance(values, list)  # of named variables, whose choices may be any objects
    has_exact_repr = all(isinstance(value, int | float | str | None) for value in values)
    return b"%a %a" % (t, values if has_exact_repr else digest_content(values))


def _memoize_term(kind: TermKind) -> Function:
    term, max_size = getattr(kind.term, "py_func", kind.term), _MEMOIZED_SOLUTIONS * len(kind)
    results = collections.OrderedDict[bytes, object]()  # least recently used first

    def call_or_recall(*arguments: object) -> object:
        key = _get_term_key(*arguments)
        results[key] = result = results.pop(key) if key in results else term(*arguments)
        if len(results) > max_size:
            results.popitem(last=False)
        return result

    return call_or_recall


def _journal_term(journal: Journal, kind: TermKind) -> Function:
    name = f"term {digest_content((kind.term, kind.data))}"
    term = getattr(kind.term, "py_func", kind.term)
    return _cache_in_journal(journal, name, term, _get_term_key, _MIN_TERM_SECONDS)


def _journal_derivative(
    name: str, function: Callable[[Array], Array], journal: Journal
) -> Function:
    versioned_name, call = f"{name} {digest_content(function)}", compiled(function)
    journal.rename_derivatives(name, versioned_name)  # format 2 has no digest
    return _cache_in_journal(
        journal, versioned_name, lambda x: call(x.copy()), journal.encode_vector, 0.0
    )


def _cache_in_journal(
    journal: Journal,
    name: str,
    function: Function,
    get_key: Callable[..., bytes],
    min_seconds: float,
) -> Function:
    rows = journal.index_outputs(name)

    def call_or_read(*arguments: object) -> object:
        key = get_key(*arguments)  # before the call, which may modify its argument
        if rows and (row := rows.get(sha256(key).digest())) is not None:
            return journal.read_output(row)[()]
        start_time = time.perf_counter()
        output = function(*arguments)
        is_slow = time.perf_counter() - start_time >= min_seconds
        if is_slow and np.asarray(output).dtype.kind in "iuf":  # the caller rejects anything else
            journal.append_output(name, key, np.asarray(output))
        return output

    return call_or_read
