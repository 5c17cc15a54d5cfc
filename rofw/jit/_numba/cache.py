"""The disk cache: one file per kernel and signature, with no index file for writers to race on."""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from pathlib import Path

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize, sigutils
from numba.core.base import BaseContext
from numba.core.codegen import CPUCodegen
from numba.core.typing import Signature

from rofw.jit import primitives
from rofw.jit._numba import (
    dispatchers,
    error_locations,
    inline_compiler,
    intrinsics,
    records,
    views,
)
from rofw.jit._numba.pruning import prune_cache

CACHE_DIRECTORY_VARIABLE = "ROFW_CACHE"


def get_cache_directory() -> Path:
    return Path(os.environ.get(CACHE_DIRECTORY_VARIABLE) or platformdirs.user_cache_dir("rofw"))


@functools.cache
def _digest_toolchain() -> str:
    """Return a digest of the versions, Numba settings and rofw sources that affect machine code."""
    versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    names = (name for name in os.environ if name.startswith("NUMBA_") and "THREADS" not in name)
    settings = sorted((name, os.environ[name]) for name in names)
    modules = (
        dispatchers,
        error_locations,
        inline_compiler,
        intrinsics,
        primitives,
        records,
        views,
        sys.modules[__name__],
    )
    sources = [Path(str(module.__file__)).read_bytes() for module in modules]
    return hashlib.sha256(repr((versions, settings, sources)).encode()).hexdigest()


class KernelCache(caching.NullCache):
    """Replaces a Numba dispatcher's cache. Entries are keyed by the kernel's `fingerprint`."""

    def __init__(self, fingerprint: str) -> None:
        self._fingerprint = fingerprint

    def _get_path(
        self, signature: Signature | tuple[numba.types.Type, ...], codegen: CPUCodegen
    ) -> Path:
        argument_types = [
            _describe_type(numba_type) for numba_type in _get_argument_types(signature)
        ]
        key = repr((self._fingerprint, argument_types, codegen.magic_tuple(), _digest_toolchain()))
        return get_cache_directory() / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.kernel"

    def load_overload(
        self, sig: Signature | tuple[numba.types.Type, ...], target_context: BaseContext
    ) -> compiler.CompileResult | None:
        target_context.refresh()
        path = self._get_path(sig, target_context.codegen())
        try:
            content = path.read_bytes()
            checksum, payload = content[:32], content[32:]
            if hashlib.sha256(payload).digest() != checksum:
                return None
            loaded = compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        except (OSError, ImportError, AttributeError):
            return None  # missing, or it refers to a type that no longer exists: recompile
        with contextlib.suppress(OSError):
            os.utime(path)  # `prune_cache` reads the mtime as the time of last use
        return loaded if tuple(loaded.signature.args) == _get_argument_types(sig) else None

    def save_overload(
        self, sig: Signature | tuple[numba.types.Type, ...], cres: compiler.CompileResult
    ) -> None:
        if cres.library.has_dynamic_globals or cres.lifted:
            return  # it holds addresses from this process
        path = self._get_path(sig, cres.codegen)
        temporary_path = path.with_suffix(f".{uuid.uuid4().hex}")
        payload = serialize.dumps(cres._reduce())
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            temporary_path.write_bytes(hashlib.sha256(payload).digest() + payload)
            temporary_path.replace(path)
            prune_cache(path.parent)
        except OSError:  # a full or read-only directory only causes recompilation
            with contextlib.suppress(OSError):
                temporary_path.unlink()


def _get_argument_types(
    signature: Signature | tuple[numba.types.Type, ...],
) -> tuple[numba.types.Type, ...]:
    """Return the argument types. The fingerprint already covers a declared return type."""
    return tuple(sigutils.normalize_signature(signature)[0])


def _describe_type(numba_type: numba.types.Type) -> str | tuple[object, ...]:
    """Describe a type for the cache key, adding the field names that Numba omits for tuples."""
    if isinstance(numba_type, numba.types.BaseTuple):
        return (
            str(numba_type),
            getattr(numba_type, "fields", ()),
            [_describe_type(element) for element in numba_type],
        )
    return (
        (str(numba_type), _describe_type(numba_type.dtype))
        if isinstance(numba_type, numba.types.CPointer)
        else str(numba_type)
    )
