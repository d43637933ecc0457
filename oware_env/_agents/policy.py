"""A function from observations to scores, as an agent."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from oware_env._agents.agent import Agent
from oware_env._agents.export import (
    check_agreement,
    trial_states,
    weights_of_function,
    weights_of_model,
)
from oware_env._agents.sb3_evidence import preprocessing_of
from oware_env._agents.sb3_model import Model, Training, is_model
from oware_env._agents.torch_modules import as_array, evaluation_mode, inference, weights_digest
from oware_env._agents.view import View
from oware_env._core.encodings import encoding_named
from oware_env._core.game import Game
from oware_env._support.checks import InputTypeError, flag, real_number, shown
from oware_env._support.files import PathLike, user_path, write_whole
from oware_env._support.weights import NotExportableError, Weights
from oware_env.kernels.arrays import NONE_FOUND, Numbers
from oware_env.kernels.scores import Scores, pick_each

_SCORED_AT_ONCE = 16_384


class Policy(Agent):
    """An agent that plays by a network's scores for the actions.

    Torch modules play in evaluation mode, and any value returned beside the scores is ignored. A
    subclass may define `scores`, to keep memory or to read more than observations. A thread that
    trains the same module meanwhile sees evaluation mode too, so give the policy a copy.

    Args:
        network: Maps a batch of observations to a score for each action. It is a NumPy, torch or
            JAX function, a torch module on any device, or a Stable-Baselines3 model.
        game: The game that it plays, or its text.
        encoding: What the network is shown: "onehot", "counts" or "planes". A Stable-Baselines3
            model knows its own.
        temperature: At 0 the legal move of the highest score is played. Above 0, one is drawn from
            softmax(scores / temperature) over the legal moves.
        masked: False ignores the action mask, so that it may forfeit by an illegal move.
        name: What results call it. The default is the network's name.
        seed: Seeds `act` and `act_batch`.

    Raises:
        ValueError: If the encoding is unknown, or the temperature is negative.
    """

    def __init__(
        self,
        network: Any,
        game: Game | str,
        encoding: str = "onehot",
        temperature: float = 0.0,
        *,
        masked: bool = True,
        name: str | None = None,
        seed: int | None = None,
    ) -> None:
        encoding_named(encoding)
        super().__init__(game, name or getattr(network, "__name__", type(network).__name__), seed)  # type: ignore[arg-type]
        self.temperature = real_number("temperature", temperature, 0)
        self.masked = flag("masked", masked)
        self.corrections = 0, 0
        """A pair: how many choices would have been illegal without the mask, and all choices."""
        self.network: Any = network
        self.encoding = encoding
        self.__wrapped__: Any
        if is_model(network):
            # The model itself holds its environments and buffers, which no copy of this needs.
            training = Training.of(network)
            network = Model(training.policy, preprocessing_of(training, self.name, self.game))
        if isinstance(network, Model):
            self.network = self.__wrapped__ = network
            self.encoding, self.remembers = network.preprocessing.encoding, network.remembers
        elif type(self).scores is Policy.scores:
            self.__wrapped__ = Function(network, encoding)

    def scores(self, view: View) -> Any:
        """The scores for a `View`, such as logits or action values, in shape (n, pits)."""
        if not hasattr(self, "__wrapped__"):  # A subclass builds on this method.
            self.__wrapped__ = Function(self.network, self.encoding)
        return self.__wrapped__(view)

    def choose(self, view: View) -> Numbers:
        """An action for each game of a `View`, by its scores.

        Raises:
            ValueError: If a game's scores hold NaN, or are -inf for every legal move.
        """
        if len(view) > _SCORED_AT_ONCE and not (self.remembers or self.compiled):
            parts = (view[n : n + _SCORED_AT_ONCE] for n in range(0, len(view), _SCORED_AT_ONCE))
            return np.concatenate([Policy.choose(self, part) for part in parts])
        scores, actions = self._checked_scores(view), np.empty(len(view), np.int64)
        games = view.states.packed, view.noise, self.game.rules
        row, illegal = pick_each(
            scores, *games, float(self.temperature), bool(self.masked), actions
        )
        if row != NONE_FOUND:
            fault = "NaN" if np.isnan(scores[row]).any() else "-inf for every legal move"
            raise ValueError(
                f"the policy {self.name} gave {fault} in {view.states[row]}: {scores[row].tolist()}"
            )
        self.corrections = self.corrections[0] + illegal, self.corrections[1] + len(view)
        return actions

    def fingerprint(self) -> str | None:
        """A hash of the weights, `temperature` and `masked`. None if its moves depend on more."""
        if (type(self).scores, type(self).choose) != (Policy.scores, Policy.choose):
            return None  # The weights do not say what a subclass does with them.
        manner = self.temperature, self.masked
        if isinstance(self.network, Model):
            return weights_digest(self.network.module, manner, *self.network.preprocessing.arrays())
        owner = getattr(self.network, "__self__", self.network)
        return weights_digest(owner, manner) if hasattr(owner, "named_parameters") else None

    def save(self, path: PathLike) -> None:
        """Write the network as a weights file, which plays without torch as `ppo:PATH`.

        It must be a compiled network, or Linear layers with ReLU or Tanh between them: a torch
        module, a method of one, or a Stable-Baselines3 model. The file holds no value head of
        torch's, and neither `temperature` nor `masked`: play it as `sample:T:ppo:PATH` or
        `unmasked:ppo:PATH` for those.

        Raises:
            ValueError: For any other network, with the cause. Nothing has been written then.
        """
        write_whole(user_path(path), self._weights().to_bytes())

    def _weights(self) -> Weights:
        """A copy of the network's weights, which has been tried against its own scores."""
        methods = "scores", "choose", "act", "act_batch"
        if own := [m for m in methods if getattr(type(self), m) is not getattr(Policy, m)]:
            raise NotExportableError(f"the policy has a {own[0]} of its own, which no file holds")
        if self.__wrapped__.module is None:
            raise NotExportableError("the policy's network is a function, and not a torch module")
        view = Agent(self.game, self.name, 0).view(trial_states(self.game))
        if isinstance(self.network, Model):
            weights = weights_of_model(self.network, view)
        else:
            self._checked_scores(view)  # It explains a network that cannot play at all.
            weights = weights_of_function(self.scores, view, self.encoding)
        check_agreement(weights, view, self._checked_scores(view))
        return weights

    def _checked_scores(self, view: View) -> Scores:
        try:
            if self.compiled or type(self).scores is Policy.scores:
                given = self.scores(view)
            else:
                with evaluation_mode(self):
                    given = scores_among(self.scores(view), view)
        except Exception as error:
            if not self.compiled:
                error.add_note(f"raised by the agent {self.name} in {_where(view)}")
            raise
        try:
            scores = None if isinstance(given, tuple) else as_array(given)
        except (TypeError, ValueError, RuntimeError):
            scores = None
        if (
            scores is not None
            and scores.shape == (len(view), self.game.pits)
            and scores.dtype.kind in "fiubV"
        ):
            return np.array(scores, np.float64, order="C")
        found = (
            shown(given)
            if scores is None or not scores.ndim
            else f"{scores.dtype} of shape {scores.shape}"
        )
        raise ValueError(
            f"the policy {self.name} must give one array of scores of shape "
            f"{len(view), self.game.pits}, but gave {found} in {_where(view)}"
        )


def _where(view: View) -> str:
    if len(view) == 1:
        return str(view.states[0])
    return f"a batch of {len(view):,} that begins with {view.states[0]}"


# Calling a user's NumPy, torch or JAX function on a batch of observations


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
