"""rofw: randomized optimization that is fast, live and right."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0.dev0"

if TYPE_CHECKING:
    from rofw.public import *  # noqa: F403
else:
    # `rofw --help` imports this package, and should not wait for NumPy.
    def __getattr__(name: str) -> Any:
        if name == "__all__" or not name.startswith("_"):
            public = importlib.import_module("rofw.public")
            globals().update({key: getattr(public, key) for key in [*public.__all__, "__all__"]})
            if name in globals():
                return globals()[name]
        raise AttributeError(f"module 'rofw' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __getattr__("__all__")
