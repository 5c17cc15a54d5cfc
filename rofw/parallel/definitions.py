"""Make functions and classes that were pickled by value importable by name in a worker.

`pickle`, and so every process pool, refers to a function or class by its module and name.
"""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import NamedTuple

import cloudpickle


class ModuleDefinitions(NamedTuple):
    """The top-level functions and classes that were sent from a module, and all its names."""

    definitions: dict[str, object]
    all_names: list[str]


def bind_definitions(modules: dict[str, ModuleDefinitions]) -> None:
    """Bind the definitions in their `modules`, and create the modules that are not imported."""
    for name in sorted(modules):  # a package comes before its modules
        if name not in sys.modules:
            _create_lazy_module(name, modules[name])
        vars(sys.modules[name]).update(modules[name].definitions)
        # joblib must keep sending these by value: its processes may have started before this.
        cloudpickle.register_pickle_by_value(sys.modules[name])


def _create_lazy_module(name: str, contents: ModuleDefinitions) -> None:
    """Add a module whose source runs only if a name that was not sent is used."""
    spec = importlib.util.find_spec(name) or ModuleSpec(name, None, is_package=True)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    package, _, attribute = name.rpartition(".")
    if package:
        setattr(sys.modules[package], attribute, module)

    def load_attribute(attribute: str) -> object:
        if attribute not in contents.all_names or not spec.loader:
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        del vars(module)["__getattr__"], vars(module)["__dir__"]
        spec.loader.exec_module(module)
        vars(module).update(contents.definitions)
        return getattr(module, attribute)

    vars(module).update(__getattr__=load_attribute, __dir__=lambda: contents.all_names)
