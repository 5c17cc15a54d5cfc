"""Digests of values by their content, which are equal in every process.

A function's content is its bytecode and the global and enclosing variables that it reads, down
through the user's own functions and classes. State that it modifies is left out: see `bytecode`.
"""

import collections
import contextlib
import datetime
import enum
import functools
import hashlib
import importlib.util
import inspect
import marshal
import numbers
import os
import site
import sys
import sysconfig
import types
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np

from rofw.utils.bytecode import analyze_names

_SCALARS = (type(None), bool, int, float, complex, str, bytes, range, slice, type(...))
_TYPES_HASHED_AS_TEXT = (numbers.Number, np.generic, np.dtype, datetime.date, datetime.timedelta)
_MAX_DEPTH = 40
_MAX_LIBRARY_DEPTH = 4  # nested objects of libraries, which may lead to a whole application
_LIBRARY_DIRECTORIES = tuple(
    f"{directory}{os.sep}"
    for directory in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        Path(__file__).parents[1],
    )
)


def compute_digest(*parts: object) -> str:
    """Return a digest of the parts' `repr`."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def digest_file(path: str | os.PathLike[str]) -> str:
    """Return the SHA-256 digest of the file's content, in hexadecimal."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_content(value: object) -> str:
    """Return a digest of `value` and of all that it holds or reads."""
    return ContentHasher().digest_all([value])[0]


def _is_library_file(filename: str | None) -> bool:
    return filename is not None and filename.startswith((*_LIBRARY_DIRECTORIES, "<frozen"))


def _is_library_module(name: str) -> bool:
    is_standard = name.partition(".")[0] in sys.stdlib_module_names
    return is_standard or _is_library_file(getattr(sys.modules.get(name), "__file__", None))


class ContentHasher:
    """Computes digests of values that may share state.

    Afterwards `arrays` has a digest of each array and table that a function reads, by its name.
    """

    def __init__(self) -> None:
        self.arrays: dict[str, str] = {}
        self._attributes: set[str] = set()
        self._modified_variables: set[str] = set()
        self._modified_attributes: set[str] = set()
        self._array_digests: dict[int, tuple[object, str]] = {}
        self._visited: dict[int, tuple[object, str]] = {}
        self._depth = self._library_depth = 0

    def digest_all(self, values: Iterable[object]) -> list[str]:
        """Return the digest of each of `values`.

        Hashing repeats until it finds no new names, because a later function may modify a variable
        that an earlier one reads, which excludes that variable from both digests.
        """
        values = list(values)
        while True:
            name_count = self._count_names()
            self.arrays, self._visited = {}, {}
            digests = [compute_digest(self._describe(value)) for value in values]
            if self._count_names() == name_count:
                return digests

    def _count_names(self) -> int:
        sets = self._attributes, self._modified_variables, self._modified_attributes
        return sum(map(len, sets))

    def _describe(self, value: object) -> object:
        """Return a scalar as it is, or a digest of any other `value`. Cycles are cut."""
        if type(value) in _SCALARS:
            return hex(value) if type(value) is int else value  # `repr` limits an int's digits
        if id(value) not in self._visited and self._depth < _MAX_DEPTH:
            self._visited[id(value)] = value, "cycle"  # which also keeps its id from being reused
            self._depth += 1
            self._visited[id(value)] = value, compute_digest(self._describe_compound(value))
            self._depth -= 1
        return self._visited.get(id(value), (None, "too deep"))[1]

    def _describe_compound(self, value: object) -> object:
        if isinstance(value, enum.Enum):
            return value.name, self._describe(value.value)
        if isinstance(value, (*_TYPES_HASHED_AS_TEXT, str, bytes, os.PathLike)):
            return str(value)
        if isinstance(value, types.CodeType):
            constants = [*map(self._describe, value.co_consts)]
            return value.co_code, value.co_exceptiontable, value.co_names, constants
        if isinstance(value, types.ModuleType):
            return self._describe_module(value)
        if isinstance(value, type):
            return self._describe_class(value)
        if isinstance(value, Mapping | Set | list | tuple | collections.deque):
            return self._describe_container(value)
        if _is_array(value):
            if id(value) not in self._array_digests:
                self._array_digests[id(value)] = value, compute_digest(self._describe_array(value))
            return self._array_digests[id(value)][1]
        if (description := self._describe_callable(value)) is not None:
            return description
        return self._describe(type(value)), self._describe_state(value)

    def _describe_container(self, container: Any) -> object:
        if isinstance(container, Mapping):
            ignored = self._modified_attributes
            container = [(key, item) for key, item in container.items() if key not in ignored]
        if isinstance(container, Set):
            return sorted(repr(self._describe(item)) for item in container)
        if len(container) > 100:
            # Far quicker for plain data. Version 2 does not depend on which objects are shared.
            with contextlib.suppress(ValueError):
                return hashlib.sha256(marshal.dumps(container, 2)).digest()
        return isinstance(container, tuple), [*map(self._describe, container)]

    def _describe_array(self, value: object) -> object:
        labels = [self._describe(axis) for axis in getattr(value, "axes", ())]  # of pandas
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        if array.dtype.kind in "OT":
            return array.shape, labels, self._describe(array.ravel().tolist())
        hasher = hashlib.sha256()
        flags: Any = ["external_loop", "buffered", "zerosize_ok"]
        for block in np.nditer(array, flags, order="C", buffersize=2**16):
            hasher.update(np.ascontiguousarray(block).view(np.uint8).data)
        return str(array.dtype), array.shape, labels, hasher.digest()

    def _describe_callable(self, value: Any) -> object:
        """Return None for anything but a function or one of its usual wrappers."""
        if isinstance(value, types.FunctionType):
            return self._describe_function(value)
        if isinstance(value, types.MethodType):
            return self._describe(value.__func__), self._describe(value.__self__)
        if isinstance(value, functools.partial):
            code = getattr(value.func, "__code__", None)
            parameters = code.co_varnames[: code.co_argcount] if code else ()
            names = [*parameters, *(f"argument {i}" for i in range(len(value.args)))]
            arguments = dict(zip(names, value.args, strict=False)) | value.keywords
            modified = analyze_names(code).modified_locals if code else set()
            return self._describe(value.func), self._describe_named(arguments, modified)
        if isinstance(value, types.BuiltinFunctionType | np.ufunc):
            return value.__name__, self._describe(getattr(value, "__self__", None))
        if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
            signatures = () if value._can_compile else value.nopython_signatures
            return self._describe(value.py_func), str((signatures, value.locals))
        for attribute in ("__wrapped__", "fget", "func"):  # decorated functions and properties
            if inspect.getattr_static(value, attribute, None) is not None:
                is_wrapper = _is_library_module(type(value).__module__)
                return self._describe(getattr(value, attribute)) if is_wrapper else None
        return None

    def _describe_function(self, function: types.FunctionType) -> object:
        code = function.__code__
        variables = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # not bound yet
                variables[name] = cell.cell_contents
        if _is_library_file(code.co_filename):
            return function.__qualname__, [*map(self._describe, variables.values())]
        usage = analyze_names(code)
        self._attributes |= usage.attributes
        self._modified_variables |= usage.modified_variables
        self._modified_attributes |= usage.modified_attributes
        scope = collections.ChainMap(variables, function.__globals__)
        variables = {name: scope[name] for name in sorted(usage.variables) if name in scope}
        parameters = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(parameters, reversed(function.__defaults__ or ()), strict=False))
        return (
            self._describe(code),
            self._describe_named(variables, self._modified_variables),
            self._describe_named(defaults | (function.__kwdefaults__ or {}), usage.modified_locals),
            [*map(_digest_user_module, sorted(usage.imports))],
        )

    def _describe_named(self, values: Mapping[str, object], modified: Set[str]) -> object:
        """Return (name, description) pairs for `values`, without the names in `modified`."""
        described = []
        for name, value in values.items():
            if name in modified and not isinstance(value, types.ModuleType):
                continue
            described.append((name, description := self._describe(value)))
            if _is_array(value) and not self._library_depth:
                self.arrays[name] = compute_digest(self.arrays.get(name), description)
        return described

    def _describe_module(self, module: types.ModuleType) -> object:
        if _is_library_module(module.__name__):
            return module.__name__
        attributes = {
            name: vars(module)[name] for name in sorted(self._attributes & {*vars(module)})
        }
        return self._describe_named(
            attributes, self._modified_variables | self._modified_attributes
        )

    def _describe_class(self, cls: type) -> object:
        attributes: dict[str, object] = {}
        for base in reversed(cls.__mro__):
            if not _is_library_module(base.__module__):
                attributes |= {
                    name: item
                    for name, item in vars(base).items()
                    if name in self._attributes
                    or (_is_hashed_special_name(name) and isinstance(item, types.FunctionType))
                }
        return cls.__qualname__, self._describe_named(attributes, self._modified_attributes)

    def _describe_state(self, instance: Any) -> object:
        """Describe an object's attributes, unless it is a resource such as a stream or a pool."""
        cls = type(instance)
        package = cls.__module__.partition(".")[0]
        if package in sys.stdlib_module_names and package not in ("types", "argparse"):
            return None
        is_library = _is_library_module(cls.__module__)
        if self._library_depth >= _MAX_LIBRARY_DEPTH or cls.__module__.startswith("numpy.random"):
            return None
        slots = (name for base in cls.__mro__ for name in vars(base).get("__slots__", ()))
        state = {
            name: getattr(instance, name)
            for name in slots
            if not name.startswith("__") and hasattr(instance, name)
        }
        state |= getattr(instance, "__dict__", {})
        if is_library:
            with contextlib.suppress(Exception):  # a library's own method leaves out its caches
                state = {**instance.__getstate__()}
        # Without code that reads it, such as for a value of a `Choice`, all of the state counts.
        is_read_by_name = not is_library and bool(self._attributes & state.keys())
        state = {
            name: value
            for name, value in sorted(state.items(), key=lambda item: str(item[0]))
            if (name in self._attributes or not is_read_by_name)
            and not isinstance(getattr(cls, str(name), None), functools.cached_property)
        }
        self._library_depth += is_library
        description = self._describe_named(state, self._modified_attributes)
        self._library_depth -= is_library
        return description


def _is_hashed_special_name(name: str) -> bool:
    """Return whether `name` is a dunder name that is part of a class's digest.

    `__hash__` is excluded: the one that attrs generates holds a constant that differs per process.
    """
    return name.startswith("__") and name != "__hash__"


def _is_array(value: object) -> bool:
    return hasattr(type(value), "__array__") and not isinstance(value, np.generic)


def _digest_user_module(name: str) -> str:
    """Digest the file of a module that a function imports when called, if it is the user's own."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        spec = importlib.util.find_spec(name)
        if spec and spec.origin and spec.has_location and not _is_library_file(spec.origin):
            return digest_file(spec.origin)
    return name
