"""Pickle user code for other processes, which may not have access to the user's files."""

import functools
import importlib
import linecache
import marshal
import pickle
import sys
from collections.abc import Callable
from io import BytesIO
from multiprocessing.context import get_spawning_popen
from types import CodeType, FunctionType
from typing import Any

import attrs
import cloudpickle

from rofw.jit.decorator import is_kernel, kernel
from rofw.parallel.definitions import ModuleDefinitions, bind_definitions
from rofw.parallel.generators import (
    GLOBAL_GENERATORS,
    Generators,
    get_global_generator,
    is_generator_class,
)
from rofw.utils.files.user_code import UserCode, list_user_code, send_to_spawned_processes

PICKLING_ERRORS = (pickle.PicklingError, TypeError, ValueError, AttributeError)
_CachedFunction: Any = type(functools.cache(print))


class _UserCodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that also preserves a function's source lines and its import hook.

    It collects the top-level definitions that it pickles by value, and the random generators.
    """

    def __init__(self, file: BytesIO) -> None:
        super().__init__(file)
        self._by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
        self.modules: dict[str, ModuleDefinitions] = {}
        self.generators: Generators = {}

    def reducer_override(self, value: object) -> object:
        if isinstance(value, CodeType):
            return _restore_code, (marshal.dumps(value), linecache.getlines(value.co_filename))
        if is_generator_class(type(value)):
            for name, generator in GLOBAL_GENERATORS.items():
                if value is generator:  # as after `from random import gauss`
                    return get_global_generator, (name,)
            self.generators[len(self.generators)] = value
        if isinstance(value, FunctionType | type | _CachedFunction):
            is_importable = self._record_definition(value)
            if isinstance(value, _CachedFunction) and not is_importable:
                return _create_cached_function, (value.__wrapped__, value.cache_parameters())
            if is_importable and is_kernel(
                value
            ):  # `kernel(f)` may have marked it after its import
                return _import_kernel, (
                    value.__module__,
                    value.__qualname__,
                    vars(value)["rofw_options"],
                )
        if isinstance(value, functools.cached_property):  # which holds a lock in Python 3.11
            return type(value), (value.func,), {"attrname": value.attrname}
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            code = getattr(getattr(value, "__builtins__", {}).get("__import__"), "__self__", None)
            if isinstance(code, UserCode):
                make_function, arguments, *rest = reduced
                return _restore_function, (code, make_function, arguments), *rest
        return reduced

    def _record_definition(self, value: object) -> bool:
        """Record `value` if it is a top-level definition that is pickled by value.

        Return whether it is pickled by reference instead.
        """
        module_name, name = str(value.__module__), getattr(value, "__qualname__", "")
        if getattr(sys.modules.get(module_name), "__dict__", {}).get(name) is not value:
            return False
        parts = module_name.split(".")
        ancestor_names = [".".join(parts[: index + 1]) for index in range(len(parts))]
        if self._by_value.isdisjoint(ancestor_names):
            return True
        for package in ancestor_names:
            if package not in self.modules:
                self.modules[package] = ModuleDefinitions({}, dir(sys.modules.get(package)))
        self.modules[module_name].definitions[name] = value
        return False


def _create_cached_function(function: Callable[..., object], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def _import_kernel(module: str, name: str, options: dict[str, bool]) -> object:
    return kernel(**options)(getattr(importlib.import_module(module), name))


def _restore_code(marshalled: bytes, lines: list[str]) -> CodeType:
    """Unmarshal a code object, and register its source `lines` for tracebacks."""
    code: CodeType = marshal.loads(marshalled)
    if lines:  # with no mtime, `linecache` never checks the lines against a file
        linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
    return code


def _restore_function(
    code: UserCode, make_function: Callable[..., FunctionType], arguments: tuple[object, ...]
) -> FunctionType:
    """Rebuild a function with `make_function`, so that it imports through `code`'s builtins."""
    function = make_function(*arguments)
    # a function captures its builtins on creation
    function.__globals__["__builtins__"] = code.builtins
    return FunctionType(function.__code__, function.__globals__, closure=function.__closure__)


def serialize_with_generators(value: object) -> tuple[bytes, Generators]:
    """Return `serialize(value)` and the random generators in `value`, keyed as in `deserialize`."""
    for code in list_user_code():
        for module in code.modules if code.role == "problem" else ():
            cloudpickle.register_pickle_by_value(module)
    if script := sys.modules.get("__mp_main__"):  # the script's name in a spawned process
        cloudpickle.register_pickle_by_value(script)
    pickler = _UserCodePickler(buffer := BytesIO())
    pickler.dump(value)
    # A second pickle, which `pickle.loads` ignores, refers to objects of the first.
    modules, pickler.modules = pickler.modules, {}
    pickler.dump((modules, pickler.generators))
    return buffer.getvalue(), pickler.generators


def serialize(value: object) -> bytes:
    """Pickle `value` with the code of the user's files. Plugin files are sent separately."""
    return serialize_with_generators(value)[0]


@attrs.frozen
class DeserializedValue:
    """A `value` that a worker has deserialized, with the random `generators` that it contains."""

    value: Any
    generators: Generators
    _modules: dict[str, ModuleDefinitions]
    _pickled: bytes

    def make_importable(self) -> None:
        """Let `pickle` find its functions and classes, here and in the pools that it starts."""
        if self._modules:
            bind_definitions(self._modules)
            send_to_spawned_processes(__name__, self)

    def __reduce__(self) -> tuple[object, ...]:
        if getattr(get_spawning_popen(), "method", None) == "loky":  # which pickles by value
            return tuple, ()
        return deserialize, (self._pickled,)


def deserialize(pickled: bytes) -> DeserializedValue:
    """Load the result of `serialize` in a worker, and make its definitions importable."""
    unpickler = pickle.Unpickler(BytesIO(pickled))
    value = unpickler.load()
    modules, generators = unpickler.load()
    deserialized = DeserializedValue(value, generators, modules, pickled)
    deserialized.make_importable()
    return deserialized
