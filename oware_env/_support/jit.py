"""The decorators for compiled code, and the cache that keeps kernels on disk.

Use `@kernel` for what Python calls, `@inline` for a named step, and `@cold_path` for a rare one.

- A kernel cannot allocate, and checks no bounds. Its caller passes checked arrays.
- It releases the GIL. Give `kernel_with(nogil=False)` to one that is too short to gain by that.
- It must not take `*arguments`, or Numba may load it from the cache again at every call.
- Import what it uses by a top-level `from oware_... import`. The cache follows no other form.

Numba's own cache misses a change in a kernel that another file calls, runs whatever machine code
it finds, and has an index that is not safe against two writers. Here each kernel is one file, named
by a digest of all that it depends on, checked as it is read, and replaced whole. So there is no
index, and no need of a lock. The checksum catches accidents, but not someone who can write to the
folder.
"""

import ast
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import numba
from numba.core import caching, compiler, serialize, typeinfer
from numba.extending import register_jitable

from oware_env._support.files import cache_folder, write_whole
from oware_env._support.progress import say

F = TypeVar("F", bound=Callable[..., Any])

# Without the runtime (`_nrt`) a kernel cannot allocate, and so pays for no reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def inline(function: F) -> F:
    """A step that is inlined into the kernels that call it. From Python it runs uncompiled."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def cold_path(function: F) -> F:
    """A step that most games never take. It is called, so that it weighs on no hot loop."""
    return register_jitable(**_OPTIONS)(function)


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
        if signature is not None and dispatcher is not _refuse:
            with typeinfer.register_dispatcher(dispatcher):
                dispatcher.compile(signature)
            dispatcher.disable_compile()
        return dispatcher

    return decorate


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    if numba.config.DISABLE_JIT:
        return _refuse
    options = _OPTIONS | {"nogil": True, "no_cfunc_wrapper": True} | options
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def _refuse(*_arguments: Any, **_keywords: Any) -> NoReturn:
    # Uncompiled, the rules' 64-bit arithmetic would not wrap, and the intrinsics do not exist.
    raise RuntimeError("oware-env cannot run without Numba's compiler: unset NUMBA_DISABLE_JIT")


# The cache


_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(caching.NullCache):
    """What a Numba dispatcher asks before it compiles `function`, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, module = function, function.__module__
        root = Path(numba.config.CACHE_DIR or cache_folder() / "kernels")
        self._folder = root / f"{module}-{_digest(module)}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        path, stored = self._path(signature, context.codegen()), b""
        with suppress(OSError):
            stored = path.read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == _checksum(path, content):
            with suppress(Exception):  # A sound pickle may still name a class that has moved.
                return compiler.CompileResult._rebuild(context, *pickle.loads(content))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # Addresses, which hold in this process only.
            return
        path, content = self._path(signature, compiled.codegen), serialize.dumps(compiled._reduce())
        # With nowhere to write, everything still works; it only compiles again next time.
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            write_whole(path, _checksum(path, content) + content)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        key = self._folder.name, function.__code__.co_firstlineno, signature, codegen.magic_tuple()
        digest = hashlib.sha256(repr(key).encode() + serialize.dumps(captured))
        return self._folder / f"{function.__name__}-{digest.hexdigest()[:16]}.nbc"


def _checksum(path: Path, content: bytes) -> bytes:
    """It covers the name, so that one sound kernel cannot pass for another."""
    return hashlib.sha256(path.name.encode() + content).digest()


@functools.cache
def _digest(module: str) -> str:
    """A digest of a module's source and of the project's modules that it imports from."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    build = f"{sys.version} {numba.__version__} {numba.config.BOUNDSCHECK}"
    digest = hashlib.sha256(source + build.encode())
    if module == __name__:  # What this file imports is about storage, and reaches no kernel.
        return digest.hexdigest()[:16]
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("oware_"):
            for alias in node.names:
                name = f"{node.module}.{alias.name}"
                digest.update(_digest(name if name in sys.modules else node.module).encode())
    return digest.hexdigest()[:16]


@functools.cache
def _announce_compiling() -> None:
    say("oware-env: compiling code on its first use, and keeping it for later runs")
