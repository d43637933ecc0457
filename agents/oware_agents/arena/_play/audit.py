"""Whether stored games are these players' own: ask them again, and compare.

A move depends only on the position and the game's random stream, so an agent that has not changed
gives the stored move. That needs no look inside it, and works on a store of any release.
"""

import math
import time

import numpy as np

from oware_agents.arena._play import generators
from oware_agents.arena._play.match import Match, PlayedBatch, opened
from oware_agents.arena._play.players import Player, layers
from oware_env import View
from oware_env.kernels.arrays import ILLEGAL, Numbers

_FEWEST_PAIRS = 8
_SHARE = 1 / 8
_SECONDS_A_MATCH = 3.0

Deviation = tuple[int, str]  # A side, and what it played otherwise.


class Audit:
    """The check of one match's stored batches. `vouched` is whether the user gave a version."""

    def __init__(self, match: Match, store: object, vouched: bool, names_known: bool) -> None:
        self._match, self._store, self._vouched = match, store, vouched
        self._asked = [side for side in match.judged if not match.players[side].agent.clocked]
        self._strangers = [p.agent for p in match.players if not _is_known(p, names_known)]
        self._names_known = names_known
        self._pairs, self._seconds = 0, 0.0

    def unchecked_games(self, batch: PlayedBatch) -> int:
        """Check part of a batch, and count the games left in doubt. A stranger's are refused."""
        pairs, stored, started = 0, len(batch.pairs), time.monotonic()
        if self._asked and self._seconds < _SECONDS_A_MATCH:
            pairs = min(max(_FEWEST_PAIRS - self._pairs, math.ceil(_SHARE * stored)), stored)
            # A network's rounding can depend on the rest of its batch, so ask again in full.
            if self._difference(batch, pairs):
                self._judge(batch)
                pairs = stored
        self._pairs += pairs
        self._seconds += time.monotonic() - started
        if self._vouched or not self._strangers:
            return 0
        return 2 * (stored if any(agent.clocked for agent in self._strangers) else stored - pairs)

    def _judge(self, batch: PlayedBatch) -> None:
        answers: tuple[list[bytes], ...] = [], []
        found, _ = (self._difference(batch, len(batch.pairs), heard) for heard in answers)
        if found is None:
            return
        player = self._match.players[found[0]]
        name = player.name
        if answers[0] == answers[1]:
            old_network = bool(player.agent.fingerprint()) and not self._names_known
            why = " Release 0.1 played some Stable-Baselines3 models unmasked or unnormalised."
            raise ValueError(
                f"{self._store} holds another agent's games: the weights or code of {name} have "
                f"changed, as {found[1]}.{why * old_network} Choose another store"
            )
        if not self._vouched:
            raise ValueError(
                f"cannot tell whether {self._store} holds the games of {name}, which does not "
                "answer alike when it is asked twice. Let it draw from view.random, or vouch "
                "that it has not changed with version= or --agent-version"
            )
        self._asked = []

    def _difference(
        self, batch: PlayedBatch, pairs: int, heard: list[bytes] | None = None
    ) -> Deviation | None:
        """Replay the first pairs by their stored moves, asking the players at every turn."""
        boards, found = opened(self._match, batch.pairs[:pairs]), list[Deviation]()
        lengths, moves = batch.games["length"], np.frombuffer(batch.moves + b"\0", np.uint8)
        starts = lengths.cumsum() - lengths

        def ask(side: int, games: Numbers, view: View) -> Numbers:
            played = boards.summaries["length"][games]
            stored = moves[starts[games] + played].astype(np.int64)
            # A game that stops short was forfeited there, and an illegal move would be damage.
            legal = (view.masks & (np.arange(view.masks.shape[1]) == stored[:, None])).any(1)
            legal &= played < lengths[games]
            stored[~legal] = ILLEGAL
            if side in self._asked:
                answers = self._match.players[side].choose(view)[0]
                if heard is not None:
                    heard.append(answers.tobytes())
                for row in np.flatnonzero(answers != stored)[:1]:
                    moved = f"it now plays {_shown(answers[row])}, not {_shown(stored[row])}"
                    found.append((side, f"{moved}, in {view.states[row]}"))
            return stored

        with generators.preserved():
            boards.play(ask)
        return found[0] if found else None


def _is_known(player: Player, names_known: bool) -> bool:
    """Whether the store's settings say in full who this is. The oldest stores hold only labels."""
    agent = player.agent
    if agent.fingerprint():
        return names_known
    ours = all(type(part).__module__.startswith("oware_agents.") for part in layers(agent))
    return ours and agent.compiled and (names_known or player.name == agent.name)


def _shown(action: int) -> str:
    return "illegally" if action == ILLEGAL else str(action)
