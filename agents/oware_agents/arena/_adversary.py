"""A best-response search: it looks for lines that beat an agent, by querying the agent."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from oware_agents._players.minimax.shallow import INFINITY, positional_one_ahead
from oware_agents.arena._match import Match, MatchGames
from oware_agents.arena._players import Player
from oware_env import Agent, States, View
from oware_env._support.jit import kernel
from oware_env.kernels.arrays import ILLEGAL, Flags, Numbers
from oware_env.kernels.bits import Positions, position_at
from oware_env.kernels.rng import RandomBits, draw_each, new_ids

_WIDENING = 8
_QUERIES_AT_ONCE = 2**21  # Of the budgets of the games that are searched together.


class Adversary(Agent):
    """Plays the lines that were found, and elsewhere as `usual` does.

    Each move of a match has its own random bits, which are its key in `plan`.
    """

    compiled = True

    def __init__(self, usual: Agent) -> None:
        super().__init__(usual.game, "adversary")
        self.plan: dict[int, int] = {}
        self._usual = usual

    def choose(self, view: View) -> Numbers:
        actions = np.array([self.plan.get(noise, ILLEGAL) for noise in view.noise.tolist()])
        unplanned = (actions == ILLEGAL) | ~view.masks[np.arange(len(view)), actions]
        actions[unplanned] = view[unplanned].ask(self._usual)
        return actions


@dataclass(frozen=True, eq=False)
class BestResponseMatch(Match):
    """A match whose opponent is an Adversary. It searches first, and the games are then played.

    So a line counts only if the agent follows it a second time, in a game like any other.
    """

    budget: int = 0
    """The queries that the search may ask for each game."""

    judged: ClassVar = (0,)

    @property
    def needed(self) -> int:
        """The least result for the adversary that counts: a draw, if the start is lost for it."""
        return 1 if self.starts is None else 0

    def prepare(self, boards: MatchGames) -> list[int]:
        adversary = cast(Adversary, self.opponent.agent)
        adversary.plan = {}
        games = np.arange(len(boards.summaries))
        together = max(_QUERIES_AT_ONCE // self.budget, 1)
        queries: list[int] = []
        for first in games[::together]:
            search = _Search(self, boards, games[first : first + together])
            adversary.plan |= search.run()
            queries += (self.budget - search.left).tolist()
        return queries


class _Search:
    """Beam searches of growing width, all games at once. A game's depends on no other's."""

    def __init__(self, match: BestResponseMatch, boards: MatchGames, games: Numbers) -> None:
        self._player, self._needed = match.agent, match.needed
        self._roots = boards.games.states()[games]
        self._seats = boards.summaries["seat"][games]
        self._streams = boards.games.records["rng"][games]
        self.left = np.full(len(games), match.budget)  # Of each game's queries.
        self._plan: dict[int, int] = {}

    def run(self) -> dict[int, int]:
        widths = np.ones_like(self.left)
        while widths.any():
            before = self.left.copy()
            hopeful = self._beam(widths)
            # The last beam is as wide as what is left can pay for.
            growth = np.minimum(self.left / np.maximum(before - self.left, 1), _WIDENING)
            widths = np.where(hopeful & (growth > 1.5), widths * growth, 0).astype(np.int64)
        return self._plan

    def _beam(self, widths: Numbers) -> Flags:
        """Search once. Returns the games that are still unbeaten, and had lines left out."""
        games, streams = np.flatnonzero(widths), self._streams.copy()
        states, rows = self._roots[games], np.arange(len(games))
        narrowed, searching = np.zeros(len(widths), bool), widths > 0
        trail: list[tuple[RandomBits, Numbers, Numbers]] = []  # Each ply's bits, parents, actions.
        while len(games):
            noise, theirs = draw_each(streams), states.turns == self._seats[games]
            queries = np.bincount(games[theirs], minlength=len(widths))
            searching &= queries <= self.left
            self.left -= queries * searching
            asked = np.flatnonzero(theirs & searching[games])
            answers = ask(self._player, states[asked], noise[games[asked]])
            legal = answers != ILLEGAL
            forfeits, asked, answers = asked[~legal], asked[legal], answers[legal]

            own = np.flatnonzero(~theirs & searching[games])
            kept, dropped = (own[part] for part in _ranked(states[own], games[own], widths))
            narrowed[games[dropped]] = True
            children, parents, actions = states[kept].expand()
            self._note(trail, games[forfeits], rows[forfeits], searching)

            parents = np.concatenate([asked, kept[parents]])
            trail.append((noise, rows[parents], np.concatenate([answers, actions])))
            states = States.concatenate([states[asked].play(answers), children])
            games, rows = games[parents], np.arange(len(parents))
            lost = states.stores[rows, self._seats[games]] * 2 > states.game.total_seeds
            results = states.results * (2 * self._seats[games].astype(np.int64) - 1)
            won = states.over & (results >= self._needed)
            self._note(trail, games[won], rows[won], searching)
            rows = rows[~states.over & ~lost & searching[games]]
            states, games = states[rows], games[rows]
        return narrowed & searching

    def _note(
        self,
        trail: list[tuple[RandomBits, Numbers, Numbers]],
        games: Numbers,
        rows: Numbers,
        searching: Flags,
    ) -> None:
        """Keep, for each of these games, the first line that ends in one of these rows."""
        for game, row in zip(games.tolist(), rows.tolist(), strict=True):
            if searching[game]:
                searching[game] = False
                for noise, parents, actions in reversed(trail):
                    self._plan[int(noise[game])] = int(actions[row])
                    row = parents[row]


def ask(player: Player, states: States, noise: RandomBits) -> Numbers:
    """What a player with no memory would play, given that noise. ILLEGAL is a forfeit."""
    if not len(states):
        return np.empty(0, np.int64)
    episodes, first = new_ids() + np.arange(len(states)), np.ones(len(states), np.bool_)
    return player.choose(View(states.game, states.packed, noise, episodes, first))[0]


def _ranked(states: States, games: Numbers, widths: Numbers) -> tuple[Numbers, Numbers]:
    """The rows of each game's most promising distinct positions, and of its other ones."""
    scores, keys = np.empty(len(states), np.int64), states.keys()
    _evaluate(states.packed, states.game.rules, scores)
    order = np.lexsort((keys, -scores, games))
    order = order[
        (np.diff(keys[order], prepend=-1) != 0) | (np.diff(games[order], prepend=-1) != 0)
    ]
    places = np.arange(len(order)) - np.searchsorted(games[order], games[order])
    kept = places < widths[games[order]]
    return order[kept], order[~kept]


@kernel
def _evaluate(positions: Positions, rules: int, scores: Numbers) -> None:
    for row in range(len(positions)):
        scores[row] = positional_one_ahead(position_at(positions, row), INFINITY, rules)[0]
