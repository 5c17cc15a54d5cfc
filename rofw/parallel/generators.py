"""The user's random number generators in worker processes.

A single worker continues each generator's sequence, as a sequential run does. Multiple workers
would repeat each other's draws, so each of their copies is reseeded with an independent stream.
"""

import builtins
import contextlib
import gc
import pickle
import random
import sys
import sysconfig
from collections.abc import Hashable, Iterator, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from rofw.utils.digests import compute_digest

# Keyed by a global generator's name, a module and a variable, or an index in a pickled problem.
Generators = dict[Hashable, Any]
GeneratorStates = dict[Hashable, bytes]

_STATEFUL_TYPES = np.random.BitGenerator, np.random.RandomState, random.Random
_GLOBAL_FUNCTIONS: dict[str, Any] = {"random": random.seed, "numpy.random": np.random.normal}
GLOBAL_GENERATORS = {name: function.__self__ for name, function in _GLOBAL_FUNCTIONS.items()}


def get_global_generator(name: str) -> object:
    return GLOBAL_GENERATORS[name]


def is_generator_class(cls: type) -> bool:
    """Return whether instances of `cls` hold random state.

    A NumPy `Generator` does not count, because its state is in its `BitGenerator`.
    """
    return issubclass(cls, _STATEFUL_TYPES) and not issubclass(cls, random.SystemRandom)


def find_named_generators() -> Generators:
    """Return the global generators, and those in variables of modules that are not libraries."""
    library_directories = tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
    found: Generators = {**GLOBAL_GENERATORS}  # type: ignore[dict-item]
    for module_name, module in list(sys.modules.items()):
        variables = vars(module) if type(module) is ModuleType else {}
        if (file := variables.get("__file__")) and not str(file).startswith(library_directories):
            for name, value in list(variables.items()):
                generator = value.bit_generator if type(value) is np.random.Generator else value
                if is_generator_class(type(generator)):
                    found[module_name, name] = generator
    return found


def _get_state(generator: object) -> bytes:
    return pickle.dumps(generator.__getstate__())


def get_generator_states(generators: Generators) -> GeneratorStates:
    return {key: _get_state(generator) for key, generator in generators.items()}


def set_generator_states(generators: Generators, states: Mapping[Hashable, bytes]) -> None:
    for key in generators.keys() & states.keys():
        generators[key].__setstate__(pickle.loads(states[key]))


def _reseed_generator(generator: Any, seed: int) -> None:
    if isinstance(generator, random.Random):
        generator.seed(seed)
    elif isinstance(generator, np.random.RandomState):
        bit_generator: Any = type(generator._bit_generator)
        generator.set_state(np.random.RandomState(bit_generator(seed)).get_state(legacy=False))
    else:  # this includes the seed sequence, which `Generator.spawn` uses
        generator.__setstate__(type(generator)(seed).__getstate__())


def _find_all_generators() -> Generators:
    objects = gc.get_objects()
    classes = set(filter(is_generator_class, set(map(type, objects))))
    return {id(value): value for value in objects if type(value) in classes}


class GeneratorGroup:
    """Generators by their `id`, with the states that they had before any reseeding."""

    def __init__(self) -> None:
        self.generators: Generators = {}
        self.initial_states: GeneratorStates = {}

    def add(self, generators: Generators) -> None:
        self.generators |= generators
        self.initial_states |= get_generator_states(generators)

    def reseed(self, stream: object) -> None:
        """Derive each generator's state from its initial state and `stream`."""
        seeds: set[str] = set()
        for key, generator in self.generators.items():
            seed = compute_digest(self.initial_states[key], stream)
            while seed in seeds:  # two copies of one generator must not repeat each other
                seed = compute_digest(seed)
            seeds.add(seed)
            _reseed_generator(generator, int(seed, 16))


class GeneratorStreams:
    """Finds and reseeds the user's generators in one of multiple workers.

    It replaces `builtins.__import__`, so create only one instance per process.
    """

    def __init__(self) -> None:
        self._imported = GeneratorGroup()  # these outlive any one problem
        self._stream: object = None
        self._import_depth = self._module_count = 0
        self._add_named_generators()
        self._original_import = builtins.__import__
        builtins.__import__ = self._import_and_reseed

    @contextlib.contextmanager
    def restore_for_imports(self) -> Iterator[None]:
        """Undo the reseeding: data that a module draws on import must be equal in all workers."""
        set_generator_states(self._imported.generators, self._imported.initial_states)
        self._stream = None
        yield
        self._imported.add(self._imported.generators)
        self._add_named_generators()

    @contextlib.contextmanager
    def collect_generators(self, may_create: bool = True) -> Iterator[GeneratorGroup]:
        """Yield a group that receives the generators of the problem loaded in the block.

        If the block imports modules, its generators are treated as shared by all problems.
        Finding them takes about 0.1 s, which is saved unless the block `may_create` any.
        """
        find_generators = _find_all_generators if may_create else Generators
        with self.restore_for_imports():
            existing, module_count = find_generators(), len(sys.modules)
            yield (group := GeneratorGroup())
            found = find_generators()
            created = {key: found[key] for key in found if key not in existing}
            (group if len(sys.modules) == module_count else self._imported).add(created)

    def select_stream(self, stream: object, group: GeneratorGroup) -> None:
        """Reseed `group` and the generators of imported modules from the key `stream`."""
        self._stream = stream, "imported"
        self._imported.reseed(self._stream)
        group.reseed(stream)

    def _add_named_generators(self) -> GeneratorGroup:
        """Add the generators of newly imported modules, and return them."""
        group = GeneratorGroup()
        if self._module_count != len(sys.modules):
            self._module_count = len(sys.modules)
            found = {id(value): value for value in find_named_generators().values()}
            group.add({key: found[key] for key in found if key not in self._imported.generators})
            self._imported.add(group.generators)
        return group

    def _import_and_reseed(self, *arguments: Any, **options: Any) -> ModuleType:
        """Reseed the generators of modules that the objective imports while it runs."""
        self._import_depth += 1
        try:
            module = self._original_import(*arguments, **options)
            is_outermost = self._import_depth == 1 and self._stream is not None
            if is_outermost and self._module_count != len(sys.modules):
                self._add_named_generators().reseed(self._stream)
            return module
        finally:
            self._import_depth -= 1
