"""The torch modules that an agent uses: evaluation mode as it plays, and their tensors."""

import functools
import hashlib
import inspect
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any

import numpy as np

# By ID, the modules that the call in progress has switched. Other threads have their own.
_switched: ContextVar[dict[int, Any] | None] = ContextVar("switched", default=None)
_calls: Counter[int] = Counter()  # By a module's ID, how many calls need it in evaluation mode.
_lock = threading.Lock()


@contextmanager
def evaluation_mode(player: Any) -> Iterator[None]:
    """No dropout and no updates to batch statistics, in any module that this block calls.

    Those that `player` holds are switched beforehand, since it may call a method of one directly.
    """
    nn = sys.modules.get("torch.nn")
    if nn is None:
        yield
        return
    held = [each for each in _held_by(player) if isinstance(each, nn.Module)]
    is_outermost, hook = _switched.get() is None, None
    if is_outermost:
        _switched.set({})
        # A compiled module warns of any global hook.
        if not any(hasattr(module, "_orig_mod") for module in held):
            hook = nn.modules.module.register_module_forward_pre_hook(_before_forward)
    try:
        for module in held:
            _switch(module)
        yield
    finally:
        if hook:
            hook.remove()
        if is_outermost:
            _switch_back()


def _before_forward(module: Any, _inputs: Any) -> None:
    """Torch calls it on every thread. It acts only on the one where an agent is playing."""
    if sys.modules["torch"].compiler.is_compiling():
        return
    switched = _switched.get()
    if switched is not None and id(module) not in switched and (module.training or _calls):
        for each in module, *_calling_modules():
            _switch(each)


def _calling_modules() -> Iterator[Any]:
    """Those whose methods the agent is running. No hook sees `net.logits(x)` begin."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        name = frame.f_globals.get("__name__", "")
        if name.startswith("oware_env.") and name != __name__:
            return
        if isinstance(owner := frame.f_locals.get("self"), sys.modules["torch.nn"].Module):
            yield owner


def _switch(module: Any) -> None:
    switched = _switched.get()
    assert switched is not None
    with _lock:
        for part in module.modules():
            if id(part) not in switched and (part.training or id(part) in _calls):
                part.training = False
                switched[id(part)] = part
                _calls[id(part)] += 1


def _switch_back() -> None:
    with _lock:
        for key, part in (_switched.get() or {}).items():
            _calls[key] -= 1
            if not _calls[key]:
                part.training = True
                del _calls[key]
    _switched.set(None)


def _held_by(player: Any) -> Iterator[Any]:
    """It and what it wraps, with their attributes, or a function's variables from outside."""
    while player is not None:
        yield player
        yield getattr(player, "__self__", None)
        attributes = getattr(player, "__dict__", {})
        yield from attributes.values()
        if isinstance(player, functools.partial):
            yield from (*player.args, *player.keywords.values())
        if code := getattr(player, "__code__", None):
            yield from map(player.__globals__.get, code.co_names)
            yield from player.__defaults__ or ()
            for cell in player.__closure__ or ():
                with suppress(ValueError):  # It has yet to be given a value.
                    yield cell.cell_contents
        player = attributes.get("__wrapped__")


@contextmanager
def inference(network: Any) -> Iterator[None]:
    """No gradients, no dropout and no updates to batch statistics, for the length of the block."""
    torch = sys.modules.get("torch")
    with evaluation_mode(network), torch.no_grad() if torch else nullcontext():
        yield


def as_array(value: Any) -> Any:
    """An array of any library, on any device, as NumPy's."""
    return value.detach().cpu().double().numpy() if hasattr(value, "detach") else np.asarray(value)


def weights_digest(module: Any, *arrays: Any) -> str:
    tensors = (value for value in module.state_dict().values() if hasattr(value, "detach"))
    content = b"".join(as_array(part).tobytes() for part in (*tensors, *arrays))
    return hashlib.sha256(content).hexdigest()[:16]
