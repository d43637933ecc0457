"""Graded opponents: `noisy:P:AGENT`, and `elo:N`, which is minimax with calibrated noise."""

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np

from oware_agents._players.minimax.agent import Minimax
from oware_env import Agent, CompiledMove, Game, View, make_agent
from oware_env._support.checks import typed_number, typed_real
from oware_env._support.files import check_version
from oware_env._support.jit import kernel, kernel_with
from oware_env.kernels.arrays import Numbers
from oware_env.kernels.bits import Position, Positions, position_at
from oware_env.kernels.compiled_moves import call_move
from oware_env.kernels.rng import RandomBits, any_move, fraction, next_noise
from oware_env.kernels.rules import legal_moves

CALIBRATION = Path(__file__).with_name("elo.json")
VERSION = 2
_NOT_RANDOM = -1


@kernel_with(nogil=False, forceinline=True)
def _random_move(position: Position, noise: int, layer: int, share: float, rules: int) -> int:
    """A random move, that share of the time. The layer gives nested agents different bits."""
    bits = next_noise(noise + layer)
    if fraction(bits) >= share:
        return _NOT_RANDOM
    return any_move(legal_moves(position, rules), next_noise(bits))


@kernel
def _random_moves(
    positions: Positions, noise: RandomBits, layer: int, share: float, rules: int, actions: Numbers
) -> None:
    for row in range(len(positions)):
        actions[row] = _random_move(position_at(positions, row), noise[row], layer, share, rules)


@kernel_with(no_cfunc_wrapper=False)
def _compiled_move(position: Position, noise: int, rules: int, parameters: Numbers) -> int:
    """The parameters are the layer, the share's bits, and the words of the agent's own move."""
    share = np.int64(parameters[1]).view(np.float64)
    action = _random_move(position, noise, parameters[0], share, rules)
    return call_move(parameters[2:], position, noise, rules) if action == _NOT_RANDOM else action


class Noisy(Agent):
    """Plays at random with probability `share`, and otherwise as `agent` would have."""

    def __init__(self, agent: Agent, share: float, name: str, seed: int | None) -> None:
        super().__init__(agent.game, name, seed)
        self.__wrapped__, self.share = agent, share
        self._layer: int = getattr(agent, "_layer", 0) + 1
        self._terms = self._layer, share, self.game.rules
        for declared in "batched", "clocked", "compiled", "remembers", "seconds_a_move":
            setattr(self, declared, getattr(agent, declared))
        self.choose_one = agent.choose_one and self._choose_one

    def choose(self, view: View) -> Any:
        actions, agent = np.empty(len(view), np.int64), self.__wrapped__
        _random_moves(view.states.packed, view.noise, *self._terms, actions)
        if not agent.compiled:  # It may keep memory, so it misses no turn.
            answers = agent.choose(view)
            if isinstance(answers, list | tuple):
                shape: tuple[int, ...] = (len(answers),)
            else:
                shape = getattr(answers, "shape", ())
            if shape != (len(view),):
                return answers  # A wrong answer is for the caller to judge.
            return [
                own if random == _NOT_RANDOM else random
                for own, random in zip(answers, actions.tolist(), strict=True)
            ]
        if len(rows := np.flatnonzero(actions == _NOT_RANDOM)):
            actions[rows] = agent.choose(view[rows])
        return actions

    def compiled_move(self) -> CompiledMove | None:
        if (own := self.__wrapped__.compiled_move()) is None:
            return None
        layer, share, _ = self._terms
        parameters = layer, int(np.float64(share).view(np.int64)), *own.words()
        return CompiledMove(_compiled_move, parameters, own.seconds)

    def fingerprint(self) -> str | None:
        return self.__wrapped__.fingerprint()

    def close(self) -> None:
        self.__wrapped__.close()

    def _choose_one(self, position: Position, noise: int) -> int:
        random = _random_move(position, noise, *self._terms)
        if random != _NOT_RANDOM:
            return random
        return self.__wrapped__.choose_one(position, noise)  # type: ignore[misc]


def noisy(
    argument: str | None, game: Game, seed: int | None, encoding: str, mask_in_observation: bool
) -> Agent:
    text, _, name = (argument or "").partition(":")
    share = typed_real("the share P of noisy:P:AGENT", text, 0, 1)
    if not name.strip():
        raise ValueError("noisy needs an agent after its share, as in noisy:0.2:minimax:2")
    return Noisy(
        make_agent(name, game, seed, encoding=encoding, mask_in_observation=mask_in_observation),
        share,
        f"noisy:{argument}",
        seed,
    )


def elo(argument: str | None, game: Game, seed: int | None) -> Agent:
    """The shallowest minimax that is at least that strong, weakened to match."""
    games = calibration()["games"]
    if (curves := games.get(str(game))) is None:
        raise ValueError(
            f"elo:N is calibrated for {', '.join(games)}, not for {game}: use noisy:P:minimax:D"
        )
    wanted = typed_number(f"the N of elo:N at {game}", argument, 0, highest_elo(str(game)))
    curve = next(curve for curve in curves if curve["elos"][0] >= wanted)
    share = float(np.interp(wanted, curve["elos"][::-1], curve["shares"][::-1]))
    return Noisy(Minimax(game, curve["depth"]), share, f"elo:{wanted}", seed)


def highest_elo(game: str) -> int:
    """The largest N of `elo:N`: the rating of the strongest depth that was calibrated."""
    return int(calibration()["games"][game][-1]["elos"][0])


@functools.cache
def calibration() -> dict[str, Any]:
    """For each game, its ladder's `rungs`, and each depth's ratings at rising shares of noise."""
    data = json.loads(CALIBRATION.read_bytes())
    check_version(CALIBRATION, data["version"], VERSION)
    return data
