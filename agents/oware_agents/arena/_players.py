"""An agent as the arena sees it: how it must be played, and how its answers are checked."""

import re
import time
from typing import Any

import numpy as np

from oware_agents.arena import _generators
from oware_agents.arena._kernels import move_sets
from oware_env._adapters import Adapter, _ModelAdapter
from oware_env._agent import Actions, Agent
from oware_env._checks import whole_number
from oware_env._kernels.bits import PITS, Positions, has_move, unpack_position
from oware_env._kernels.chance import Words
from oware_env._state import IllegalMoveError

ILLEGAL = -1
_CLOCKED = re.compile(r"uci:|(engine|zero):\s*[\d.]+\s*m?s(:|$)", re.IGNORECASE)


class Player:
    def __init__(self, agent: Agent, name: str) -> None:
        self.agent = agent
        self.name = name
        self.is_model = isinstance(agent, _ModelAdapter)
        self.is_clocked = bool(_CLOCKED.match(agent.name))
        self._draws_at_random = False
        self._warm = isinstance(agent, Adapter)

    def choose(self, positions: Positions, noise: Words) -> tuple[Actions, dict[int, Any], float]:
        """The actions, the answers that were ILLEGAL by their index, and the seconds taken."""
        if not self._warm:  # Loading kernels or starting a process is no part of a move's time.
            self.agent._choose(positions[:1], noise[:1])
            self._warm = True
        if isinstance(self.agent, Adapter):
            answers, seconds = self._ask(self.agent, positions, noise)
            return *self._checked(positions, answers), seconds
        started = time.perf_counter()
        return self.agent._choose(positions, noise), {}, time.perf_counter() - started

    def complaint(self, words: Words, answer: Any) -> str:
        """What was wrong with an illegal answer, and where."""
        state = self.agent.game._state(unpack_position(words))
        try:
            self.agent.game.play(state, answer)
        except IllegalMoveError as error:
            where = "" if str(state) in str(error) else f" in {state}"
            return f"{error}{where}"
        raise AssertionError(f"{answer} is legal in {state}")

    def _ask(self, agent: Adapter, positions: Positions, noise: Words) -> tuple[list[Any], float]:
        # Seeding costs more than most functions do, so it waits until one is seen to need it.
        if not self._draws_at_random:
            before = None if self.is_model else _generators.snapshot()
            started = time.perf_counter()
            answers = agent._propose(positions)
            seconds = time.perf_counter() - started
            if self.is_model or before == _generators.snapshot():
                return answers, seconds
            self._draws_at_random = True
        answers, seconds = [], 0.0
        for index, word in enumerate(noise.tolist()):
            _generators.seed_all(word)
            started = time.perf_counter()
            answers += agent._propose(positions[index : index + 1])
            seconds += time.perf_counter() - started
        return answers, seconds

    def _checked(self, positions: Positions, answers: list[Any]) -> tuple[Actions, dict[int, Any]]:
        sets = np.empty(len(positions), np.int64)
        move_sets(positions, self.agent.game._rules, sets)
        actions = np.array(list(map(_legal_action, answers, sets.tolist())), np.int64)
        return actions, {n: answers[n] for n in np.flatnonzero(actions == ILLEGAL).tolist()}


def _legal_action(answer: Any, moves: int) -> int:
    try:
        action = whole_number("an action", answer, 0, PITS - 1)
    except ValueError:
        return ILLEGAL
    return action if has_move(moves, action) else ILLEGAL
