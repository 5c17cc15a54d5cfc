"""Problem identity, for journals, run reuse, combined studies and lists of results."""

from collections.abc import Mapping

import attrs

_MAX_SHOWN_LENGTH = 120


@attrs.frozen
class ProblemIdentity:
    """The components that determine a problem's values, keyed by their names in messages.

    Attributes
    ----------
    definition
        The space, sense, parameters and data, as text or as `#digest`. A different definition is a
        different problem.
    arrays
        A digest of each non-local array that the problem's functions read.
    code
        Digests of its functions and program files. An edit does not necessarily change the values.
    key
        One digest, which is equal for identical problems.
    objectives
        The objective names of a multi-objective problem.
    """

    definition: Mapping[str, str]
    arrays: Mapping[str, str]
    code: Mapping[str, str]
    key: str
    objectives: list[str]

    def describe_changes(self, earlier: "ProblemIdentity") -> list[str]:
        """Return a phrase for each difference that makes `earlier` another problem."""
        changes = [
            _describe_change(name, earlier.definition.get(name), self.definition.get(name))
            for name in {**earlier.definition, **self.definition}
            if earlier.definition.get(name) != self.definition.get(name)
        ]
        return changes + [
            f"the array {name} has changed"
            for name, digest in earlier.arrays.items()
            if self.arrays.get(name, digest) != digest
        ]

    def list_edited_code(self, earlier: "ProblemIdentity") -> list[str]:
        """Return the names of the parts of `code` that differ.

        A file that did not exist earlier is a program's output, so it is ignored.
        """
        return [name for name, digest in earlier.code.items() if self.code.get(name) != digest]


def _describe_change(name: str, old: str | None, new: str | None) -> str:
    if old is None or new is None:
        return f"{name} was {'not ' if old is None else ''}given before"
    old, new = (text.partition("#")[0].strip() for text in (old, new))
    if old == new or max(len(old), len(new)) > _MAX_SHOWN_LENGTH:
        return f"{name} has changed"
    return f"{name} was {old}, and is now {new}"
