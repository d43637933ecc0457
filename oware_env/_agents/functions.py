"""Calling a user's NumPy, torch or JAX function on a batch of observations."""

import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from oware_env._agents.torch_modules import evaluation_mode
from oware_env._agents.view import View
from oware_env._core.encodings import encoding_named
from oware_env._support.checks import InputTypeError, shown


class Function:
    """Finds out once whether `network` takes arrays or tensors, and on which device."""

    remembers = False

    def __init__(self, network: Any, encoding: str) -> None:
        if isinstance(network, type) or not callable(network):
            raise InputTypeError(
                f"a Policy needs a function or a network to call, not {shown(network)}"
            )
        self.__wrapped__, self.encoding = network, encoding
        self._forms: list[Any] = []
        self._pads = False

    @property
    def module(self) -> Any:
        """The torch module that the function is, or is a method of, if any."""
        owner = getattr(self.__wrapped__, "__self__", self.__wrapped__)
        torch = sys.modules.get("torch")
        return owner if torch and isinstance(owner, torch.nn.Module) else None

    def __call__(self, view: View) -> Any:
        seen = view.observe(self.encoding)
        if self._pads:  # JAX compiles afresh for each size, and games end one by one.
            seen = np.resize(seen, (1 << (len(seen) - 1).bit_length(), *seen.shape[1:]))
        try:
            with inference(self.__wrapped__):
                scores = scores_among(self._call(seen), view)
        except Exception as error:
            note_encoding(error, view, self.encoding)
            raise
        self._pads = type(scores).__module__.startswith("jax")
        padded = len(seen) > len(view) and np.shape(scores)[:1] == (len(seen),)
        return np.asarray(scores)[: len(view)] if padded else scores

    def _call(self, seen: Any) -> Any:
        torch, failures = sys.modules.get("torch"), []
        for form in self._forms or self._likely_forms(torch):
            try:
                given = seen if form is None else torch.as_tensor(seen, **self._place(form))  # type: ignore[union-attr]
                scores = self.__wrapped__(given)
            except (TypeError, AttributeError, RuntimeError) as error:
                failures.append((form, error))
            else:
                self._forms = [form]
                return scores
        for form, failure in failures[1:]:
            failures[0][1].add_note(f"given a tensor on {form}, it raised {failure!r}")
        raise failures[0][1]

    def _likely_forms(self, torch: Any) -> Iterator[Any]:
        """None for an array, or a tensor's device. Only calling a bare function can tell."""
        if self.module is None:
            yield None
        if torch is not None:
            yield "cpu"
        if torch is not None and self.module is None:
            if hasattr(torch, "accelerator") and torch.accelerator.is_available():
                yield torch.accelerator.current_accelerator()
            elif torch.cuda.is_available():
                yield "cuda"

    def _place(self, device: Any) -> dict[str, Any]:
        """A module is followed wherever it moves."""
        for weights in () if self.module is None else self.module.parameters():
            if weights.is_floating_point():
                return {"device": weights.device, "dtype": weights.dtype}
        return {"device": device}


@contextmanager
def inference(network: Any) -> Iterator[None]:
    """No gradients, no dropout and no updates to batch statistics, for the length of the block."""
    torch = sys.modules.get("torch")
    with evaluation_mode(network), torch.no_grad() if torch else nullcontext():
        yield


def scores_among(outputs: Any, view: View) -> Any:
    """Of several outputs, such as (logits, value), the only one that has a column an action."""
    if isinstance(outputs, tuple | list):
        columns = (view.states.game.pits,)
        fitting = [part for part in outputs if getattr(part, "shape", ())[1:] == columns]
        if len(fitting) == 1:
            return fitting[0]
    return outputs


def note_encoding(error: Exception, view: View, encoding: str) -> None:
    """The commonest cause of a shape's mismatch is a network that was made for another encoding."""
    layout = encoding_named(encoding, view.states.game.pits)
    if re.search(rf"\b{layout.shape[-1]}\b", str(error)):
        error.add_note(
            f"it was shown the encoding {encoding}, of shape {layout.shape}; encoding= chooses "
            "another, as does --encoding for a plain function"
        )


def as_array(value: Any) -> Any:
    """An array of any library, on any device, as NumPy's."""
    return value.detach().cpu().double().numpy() if hasattr(value, "detach") else np.asarray(value)


def weights_digest(module: Any, *arrays: Any) -> str:
    tensors = (value for value in module.state_dict().values() if hasattr(value, "detach"))
    content = b"".join(as_array(part).tobytes() for part in (*tensors, *arrays))
    return hashlib.sha256(content).hexdigest()[:16]
