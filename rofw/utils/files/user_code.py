"""Loading each user's Python file, with its sibling modules, into a private package."""

import builtins
import contextlib
import functools
import importlib.abc
import importlib.machinery
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from rofw.utils.digests import compute_digest, digest_file
from rofw.utils.files.text import read_bytes

_code_by_package: dict[str, "UserCode"] = {}  # by the name of its package
_read_tracking = threading.local()


@functools.cache
def digest_package(name: str) -> str:
    """Return a digest of the source of the imported top-level package that contains `name`.

    It is cached, so later edits do not change it.
    """
    package = sys.modules.get(name.partition(".")[0])
    directories = getattr(package, "__path__", ())
    files = sorted(path for directory in directories for path in Path(directory).rglob("*.py"))
    module_files = [file] if (file := getattr(package, "__file__", None)) else []
    return compute_digest(
        [digest_file(path) for path in files or module_files if Path(path).is_file()]
    )


def send_to_spawned_processes(key: str, value: object) -> None:
    """Have each process that `multiprocessing` spawns unpickle `value` before its target."""
    import multiprocessing

    # Every `Process` inherits this dict. There is no public hook for a pool that a user creates.
    multiprocessing.current_process()._config[key] = value  # type: ignore[attr-defined]


class UserCode(importlib.abc.Loader):
    """A user's Python file, and the sibling modules that it imports at any time.

    They are loaded into a private package, so two directories can each have a `settings.py`, and
    reloading a file also reloads its helpers. `sources` holds the content of every file as it was
    executed. In another process, it is used instead of the files, which may not exist there.
    """

    def __init__(self, path: Path, role: str, sources: Mapping[Path, bytes] = {}) -> None:
        self.path, self.role, self.sources = path, role, dict(sources)
        self.package = f"_rofw_{role}_{compute_digest(path)[:12]}"
        self.builtins = {**vars(builtins), "__import__": self._import_module}
        self._is_sibling = functools.cache(self._is_private_sibling)
        # Sibling modules that the program had already imported.
        self._shared_modules: set[str] = set()
        for name in [name for name in sys.modules if name.partition(".")[0] == self.package]:
            del sys.modules[name]
        package = sys.modules[self.package] = ModuleType(self.package)
        package.__path__ = [str(path.parent)]
        _code_by_package[self.package] = self
        if _UserModuleFinder not in sys.meta_path:
            sys.meta_path.insert(0, _UserModuleFinder)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # for importlib and pickle, which look only there
        send_to_spawned_processes(self.package, self)

    def __reduce__(self) -> tuple[object, ...]:
        return _restore_user_code, (self.path, self.role, self.package, self.sources)

    def run_file(self) -> ModuleType:
        """Execute the main file, and return its module."""
        spec = self.make_module_spec(
            f"{self.package}.{self.path.stem.replace('.', '_')}", self.path
        )
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        self.exec_module(module)
        return module

    @property
    def digest(self) -> str:
        return compute_digest(
            sorted(self.sources.values()), sorted(map(digest_package, self._shared_modules))
        )

    @property
    def modules(self) -> list[ModuleType]:
        """The top-level modules that hold this code."""
        return [
            sys.modules[name]
            for name in (self.package, *self._shared_modules)
            if name in sys.modules
        ]

    def is_current(self) -> bool:
        """Return whether every executed file is unchanged on disk."""
        return all(p.is_file() and p.read_bytes() == text for p, text in self.sources.items())

    def is_consistent_with(self, sources: Mapping[Path, bytes]) -> bool:
        """Return whether every file in both `sources` and `self.sources` has the same content."""
        return all(self.sources.get(file, text) == text for file, text in sources.items())

    def find_source_file(self, parts: Sequence[str]) -> Path | None:
        """Return the sibling file for the module whose dotted name has these `parts`, if any."""
        stem = self.path.parent.joinpath(*parts)
        files = stem / "__init__.py", stem.with_name(f"{stem.name}.py")
        return next((file for file in files if file in self.sources or file.is_file()), None)

    def make_module_spec(self, name: str, file: Path) -> importlib.machinery.ModuleSpec:
        directories = [str(file.parent)] if file.stem == "__init__" else None
        spec = importlib.util.spec_from_file_location(
            name, file, loader=self, submodule_search_locations=directories
        )
        assert spec
        return spec

    def exec_module(self, module: ModuleType) -> None:
        # Never from cached bytecode, which misses an edit that comes within the same second.
        file = Path(module.__file__ or "")
        if file not in self.sources:
            self.sources[file] = read_bytes(file)
        vars(module)["__builtins__"] = self.builtins
        exec(compile(self.sources[file], file, "exec"), vars(module))

    def _is_private_sibling(self, name: str) -> bool:
        """Return whether the module `name` is a sibling to be loaded into the private package.

        A sibling that the program has already imported is shared instead, and recorded as such.
        """
        file = self.find_source_file([name])
        if file is None:  # a namespace package counts only if no other module has its name
            found = (self.path.parent / name).is_dir() and importlib.util.find_spec(name)
            return bool(found and found.origin is None)
        imported = getattr(sys.modules.get(name), "__file__", None)
        if imported and Path(imported).resolve() == file:
            self._shared_modules |= {name} - {"rofw"}
            return False
        return True

    def _import_module(
        self,
        name: str,
        scope: Mapping[str, object] | None = None,
        local: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """Replace `__import__` in user code, to redirect sibling imports to the private package."""
        top = name.partition(".")[0]
        if level or not top or not self._is_sibling(top):
            return builtins.__import__(name, scope, local, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]


def _restore_user_code(
    path: Path, role: str, package: str, sources: Mapping[Path, bytes]
) -> UserCode:
    """Unpickle a `UserCode`, reusing the loaded one if its sources are consistent."""
    known = _code_by_package.get(package)
    return known if known and known.is_consistent_with(sources) else UserCode(path, role, sources)


def find_user_code(module: str) -> UserCode | None:
    """Return the `UserCode` that contains the module named `module`, if any."""
    return _code_by_package.get(module.partition(".")[0])


def list_user_code() -> list[UserCode]:
    return list(_code_by_package.values())


class _UserModuleFinder:
    """A `sys.meta_path` finder for the modules in the private packages of `UserCode`."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        code, parts = find_user_code(name), name.split(".")[1:]
        file = code and parts and code.find_source_file(parts)
        return code.make_module_spec(name, file) if code and file else None


@contextlib.contextmanager
def record_file_reads(files: set[Path]) -> Iterator[None]:
    """Add to `files` each file that this thread opens for reading in the block, by any library."""
    _install_audit_hook()
    _read_tracking.files = files
    try:
        yield
    finally:
        del _read_tracking.files


@functools.cache
def _install_audit_hook() -> None:
    def handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if (
            event == "open"
            and hasattr(_read_tracking, "files")
            and isinstance(arguments[0], str | Path)
        ):
            path, _, flags = arguments
            if not flags & (os.O_WRONLY | os.O_RDWR) and not str(path).endswith(".pyc"):
                _read_tracking.files.add(Path(path).absolute())

    sys.addaudithook(handle_audit_event)
