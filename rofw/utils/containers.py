"""Shared type aliases, and a helper that groups items by key."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
Solution = Array | dict[str, object]  # decoded: a dict if its variables are named
JsonValue = bool | int | float | str | list["JsonValue"] | dict[str, "JsonValue"] | None
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def group_by(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Return the `items` for each value of `key(item)`, in order of first occurrence."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
