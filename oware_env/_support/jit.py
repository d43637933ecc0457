"""The decorators for compiled code, and the cache on disk behind them.

Numba's own cache misses a change in a kernel that another file calls, and its index is not safe
against two writers. Here a module's kernels are stored in a folder named by a digest of every
source that they could depend on, and are written under a lock.
"""

import ast
import functools
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import filelock
import numba
from numba.core import caching, typeinfer
from numba.extending import register_jitable

from oware_env._support.files import cache_folder

F = TypeVar("F", bound=Callable[..., Any])

# Without the runtime (`_nrt`) a kernel cannot allocate, and so pays for no reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def inline(function: F) -> F:
    """A step that is inlined into the kernels that call it. From Python it runs uncompiled."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def kernel(function: F) -> F:
    """A function that Python calls. It compiles on first use and runs without the GIL."""
    return _dispatcher(function)


def kernel_with(signature: Any = None, **options: Any) -> Callable[[F], F]:
    """A `kernel` with Numba options such as `fastmath`, or with a signature.

    A kernel that calls itself needs a signature to be cached. It then compiles on import, so its
    module must not be imported before it is needed.
    """

    def decorate(function: F) -> F:
        dispatcher = _dispatcher(function, **options)
        if signature is not None:
            with typeinfer.register_dispatcher(dispatcher):
                dispatcher.compile(signature)
            dispatcher.disable_compile()
        return dispatcher

    return decorate


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    options = _OPTIONS | {"nogil": True, "no_cfunc_wrapper": True} | options
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


@functools.cache
def _digest(module: str) -> str:
    """A digest of a module's source and of the project's modules that it imports from."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    build = f"{sys.version} {numba.__version__} {numba.config.BOUNDSCHECK}"
    digest = hashlib.sha256(source + build.encode())
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("oware_"):
            for alias in node.names:
                name = f"{node.module}.{alias.name}"
                digest.update(_digest(name if name in sys.modules else node.module).encode())
    return digest.hexdigest()[:16]


@functools.cache
def _announce_compiling() -> None:
    print("oware-env: compiling on first use; later runs start at once", file=sys.stderr)


class _Locator(caching._CacheLocator):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._module = function.__module__
        self._py_file = function.__code__.co_filename
        self._lineno = function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], _file: str) -> "_Locator":
        return cls(function)

    def get_cache_path(self) -> str:
        root = Path(numba.config.CACHE_DIR or cache_folder() / "kernels")
        return str(root / f"{self._module}-{self.get_source_stamp()}")

    def get_source_stamp(self) -> str:
        return _digest(self._module)

    def get_disambiguator(self) -> str:
        return str(self._lineno)


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            compiled = None
            with suppress(OSError):
                self.flush()
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # With nowhere to write, everything still works; it only compiles again next time.
        with suppress(OSError), filelock.FileLock(Path(self.cache_path) / "lock", timeout=30):
            super().save_overload(signature, compiled)
