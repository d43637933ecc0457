"""The decorators for compiled code."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numba
from numba.core import typeinfer
from numba.extending import register_jitable

from oware_env._support.kernel_cache import KernelCache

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
