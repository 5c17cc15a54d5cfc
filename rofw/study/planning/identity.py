"""Keys that digest everything that determines a run's result. Equal keys allow reuse."""

import functools
import hashlib
import importlib.metadata
import inspect
import os
import platform
from collections.abc import Mapping
from typing import Any

import cloudpickle
import numpy as np

import rofw
from rofw.host import get_host
from rofw.utils.digests import compute_digest, digest_content
from rofw.utils.files.user_code import digest_package, find_user_code
from rofw.utils.params import Parameterized

_LIBRARIES = ("numpy", "numba", "scipy", "moocore")  # any run may depend on these


@functools.cache
def get_library_versions(names: tuple[str, ...] = _LIBRARIES) -> dict[str, str]:
    """Return the version of each distribution in `names` that is installed."""
    found = ((name, importlib.metadata.distributions(name=name)) for name in names)
    return {
        name: version
        for name, distributions in found
        for version in [d.version for d in distributions][:1]
    }


def compute_source_digest() -> str:
    """Return a digest of the source of rofw and its built-in plugins, which may use each other."""
    return compute_digest(get_host().rofw_digest, _list_built_in_digests())


def get_software_versions() -> dict[str, str]:
    """Return the versions of rofw, Python, plugins and libraries, and the source digest."""
    plugins = {
        p.name: p.version for p in get_host().plugins if not p.is_built_in and not p.load_error
    }
    own = {
        "rofw": rofw.__version__,
        "source": compute_source_digest(),
        "python": platform.python_version(),
    }
    classes = [c for kind in ("problem", "algorithm") for c in get_host().catalog[kind].values()]
    used = {name for plugin_class in classes for name in plugin_class.libraries}
    return {**plugins, **get_library_versions((*_LIBRARIES, *sorted(used))), **own}


def describe_parameters(component: Parameterized) -> dict[str, Any]:
    """Return the parameters of `component` with a canonical `repr`, and files as their digests."""
    # A problem's file may have been replaced since it was read.
    files = getattr(component, "file_digests", None) or component.digest_files()
    return {
        name: files.get(name) or _to_canonical(value) for name, value in component.params.items()
    }


def compute_component_key(component: Parameterized, params: Mapping[str, Any] | None = None) -> str:
    """Return a digest of the name, parameters, class source and library versions of `component`.

    `params` is the result of `describe_parameters`, if the caller already has it.
    """
    sources = [_compute_class_key(kind) for kind in type(component).__mro__]
    if getattr(component, "uses_strategies", False):
        sources += _list_strategy_digests()
    params = describe_parameters(component) if params is None else params
    return compute_digest(
        component.name, params, sources, get_library_versions(component.libraries)
    )


def _compute_class_key(cls: type) -> object:
    """Digest the source files of `cls` and, since a notebook has no files, its methods."""
    package = cls.__module__.partition(".")[0]
    if code := find_user_code(package):
        return code.digest
    if package in ("rofw", "builtins") or digest_package(package) in _list_built_in_digests():
        return ""  # part of every run's key
    methods = [method.__code__ for method in vars(cls).values() if inspect.isfunction(method)]
    return digest_package(package), _compute_pickle_digest(methods)


def _list_strategy_digests() -> list[str]:
    """Digest the third-party plugins with strategies, and those whose algorithms they may run."""
    plugins = [p for p in get_host().plugins if not p.is_built_in and not p.load_error]
    kinds = ("strategy", "algorithm") if any(p.items_by_kind["strategy"] for p in plugins) else ()
    return sorted(
        p.code.digest if p.code else p.digest
        for p in plugins
        if any(p.items_by_kind[kind] for kind in kinds)
    )


def _list_built_in_digests() -> list[str]:
    return [plugin.digest for plugin in get_host().plugins if plugin.is_built_in]


def _to_canonical(value: Any) -> Any:
    """Convert `value` to a form whose `repr` is the same in every process."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Parameterized):
        return compute_component_key(value)
    if isinstance(value, Mapping):
        return sorted((key, _to_canonical(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return [_to_canonical(item) for item in value]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    return (
        _compute_pickle_digest(value) if isinstance(value, os.PathLike) else digest_content(value)
    )


def _compute_pickle_digest(value: Any) -> str:
    """Return the SHA-256 of the pickled `value`. Do not change it: journal names depend on it."""
    return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()


def is_reproducible(value: Any) -> bool:
    """Return whether `value` and all its parts declare that their keys determine their results."""
    if isinstance(value, Parameterized):
        return value.reproducible and is_reproducible(value.params)
    if isinstance(value, Mapping | list | tuple):
        return all(map(is_reproducible, value.values() if isinstance(value, Mapping) else value))
    return not callable(value)  # a user's function may depend on anything
