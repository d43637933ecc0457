"""A league: fixed opponents and frozen snapshots of the learner, as one opponent.

Its file is safetensors, with `format`, `version`, `sha256` and `league` in the metadata. The last
is the JSON of `_state`, plus `built_in`: each fixed opponent's name, or null. A snapshot's tensors
are NAME/N.weight, NAME/N.bias and any NAME/scaling.
"""

import copy
import json
import os
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any, Self

from tabulate import tabulate

from oware_agents._networks.export import compile_policy
from oware_agents._networks.network import Network
from oware_agents._players.network import NetworkAgent
from oware_env import Agent, Game, Policy, States, make_agent, make_game
from oware_env._batch.opponents import BaseLeague, Member, is_built_in, weighted
from oware_env._batch.setup import Setup
from oware_env._support.checks import (
    InputTypeError,
    flag,
    one_of,
    real_number,
    shown,
    whole_number,
)
from oware_env._support.files import PathLike, user_path, write_whole
from oware_env._support.plugins import AgentLike, path_as_name
from oware_env._support.text import numbered, printable
from oware_env._support.weights import (
    NotExportableError,
    layer_tensors,
    layers_in,
    read_checked,
    with_checksum,
)
from oware_env.kernels.observe import ENCODINGS

FORMAT, VERSION = "oware-env-league", 1

_RECENT_GAMES = 500  # A score is over about this many, and priorities are set again as often.
_LEAST_PRIORITY = 0.01  # So that an opponent that is always beaten is still met now and then.

Arrays = dict[str, Any]


@dataclass
class _Entry:
    name: str
    player: Any
    weight: float = 1.0
    games: int = 0
    score: float = 0.5
    priority: float = 0.25


class League(BaseLeague):
    """Fixed opponents and the learner's own past versions, as the `opponent` of environments.

    Each game draws its opponent by the environment's seed, and reports its result here. In
    `info["opponent"]` the fixed opponents count from 0, and the snapshots follow in the order of
    their adding. `print(league)` shows a table of scores.

    Truncated games are not reported. `copy.deepcopy` returns the league itself, so pickle it for a
    real copy. An environment's spec holds the settings and no snapshots: one made from it has a new
    league, `env.unwrapped.league`.

    Args:
        game: A game, or its text such as "awari:seeds=3".
        opponents: The fixed opponents, as an environment takes them: one, a list, or weights.
        self_play: The snapshots' share of the games, from 0 to 1, once there is a snapshot.
        size: How many of the latest snapshots it keeps.
        prioritise: Whether to favour, among the fixed opponents and among the snapshots, those that
            the learner does worst against.
        encoding: That of the snapshots. The default is the environments', or else "onehot".

    Raises:
        ValueError: If there is no fixed opponent, one cannot play the game, or a setting is out of
            range.
        TypeError: If an argument is of the wrong type, or an opponent is itself a league.
    """

    def __init__(
        self,
        game: Game | str,
        opponents: Any = ("minimax:2", "positional:2"),
        *,
        self_play: float = 0.5,
        size: int = 8,
        prioritise: bool = True,
        encoding: str | None = None,
    ) -> None:
        super().__init__()
        self.game = make_game(game)
        self._self_play = real_number("self_play", self_play, 0)
        if self._self_play > 1:
            raise ValueError(f"self_play is a share of the games, from 0 to 1, not {self_play}")
        self._size = whole_number("size", size, 1)
        self._prioritise = flag("prioritise", prioritise)
        self._encoding = None if encoding is None else one_of("encoding", encoding, ENCODINGS)
        if opponents is None or (isinstance(opponents, list | tuple | Mapping) and not opponents):
            raise ValueError(
                'a league needs a fixed opponent, such as "random", for the games before its '
                "first snapshot"
            )
        players, weights = weighted(opponents)
        self._fixed = [
            _Entry(_name_of(player, self.game), path_as_name(player), weight)
            for player, weight in zip(players, weights.tolist(), strict=True)
        ]
        self._snapshots: dict[int, _Entry] = {}  # By their entries, oldest first.
        self._added = self._unweighed_games = 0
        # A snapshot that has left lives for as long as some environment is still playing it.
        self._former = weakref.WeakValueDictionary[str, Agent]()
        # Once loaded, those are pinned until a game ends, so that `restore` can find them.
        self._pinned: list[Agent] = []

    @property
    def snapshots(self) -> tuple[Agent, ...]:
        """The snapshots that it holds, oldest first."""
        return tuple(entry.player for entry in self._snapshots.values())

    @property
    def scores(self) -> dict[str, float]:
        """By name, the learner's score against each opponent that it has met, from 0 to 1.

        A win counts 1 and a draw 1/2, over about the last 500 games against that opponent.
        """
        labels = self._labels()
        return {labels[n]: entry.score for n, entry in self._entries().items() if entry.games}

    def add(self, policy: AgentLike, *, temperature: float = 1.0) -> Agent:
        """Add a frozen copy of a policy. Games take it up from their next episode on.

        Args:
            policy: A Stable-Baselines3 model, a torch module that gives logits, a `Policy`, or a
                saved model's path. A plain MLP's copy plays in compiled code.
            temperature: At 1 the copy samples its moves as the learner does, and at 0 it is greedy.

        Returns:
            The copy. If the league was full, its oldest snapshot has left.

        Raises:
            ValueError: If the policy is for another game or encoding.
            TypeError: If it is no policy, or a function, whose weights no copy would hold. Give
                `Policy` the module, or `functools.partial(function, weights)`.
        """
        temperature = real_number("temperature", temperature, 0)
        snapshot = self._frozen(policy)
        self._added += 1
        snapshot.name, snapshot.temperature = f"snapshot {self._added}", temperature
        snapshot.masked = True  # An opponent's illegal move would stop the training.
        self._snapshots[len(self._fixed) + self._added - 1] = _Entry(snapshot.name, snapshot)
        if len(self._snapshots) > self._size:
            oldest = self._snapshots.pop(min(self._snapshots))
            self._former[oldest.name] = oldest.player
        self._update_priorities()
        return snapshot

    def save(self, path: PathLike) -> None:
        """Write the settings, the scores and the snapshots as one safetensors file.

        Args:
            path: The file, for `League.load`. One that is there already is replaced.

        Raises:
            ValueError: If a snapshot is not a plain MLP. Nothing has been written then.
            OSError: If the file cannot be written.
        """
        state, arrays = self._state()
        state["built_in"] = [_built_in_name(entry) for entry in self._fixed]
        metadata = {"format": FORMAT, "version": str(VERSION), "league": json.dumps(state)}
        write_whole(user_path(path), with_checksum(metadata, arrays))

    @classmethod
    def load(cls, path: PathLike, opponents: Any = None) -> Self:
        """Read a league from `save`. It unpickles nothing, and runs no code that the file names.

        Args:
            path: The file.
            opponents: The fixed opponents again, unless all were built-in agents' names.

        Returns:
            The league, with the settings, scores and snapshots that it had.

        Raises:
            FileNotFoundError: If there is no such file.
            ValueError: If the file is damaged, or `opponents` is missing or has other names.
        """
        metadata, arrays = read_checked(user_path(path), FORMAT, VERSION)
        state = json.loads(metadata["league"])
        names = [entry["name"] for entry in state["fixed"]]
        if opponents is None:
            opponents = state["built_in"]
            for name, player in zip(names, opponents, strict=True):
                if player is None or not is_built_in(player):
                    raise ValueError(
                        f"{path} has the opponent {shown(name)}, which is not built in, or was "
                        "not given by name: pass its fixed opponents again, as "
                        "League.load(path, opponents)"
                    )
        league = cls(opponents=opponents, **state["settings"])
        if (given := [entry.name for entry in league._fixed]) != names:
            raise ValueError(f"{path} has the opponents {names}, not {given}")
        league._load_state(state, arrays)
        return league

    def __str__(self) -> str:
        shares = {member.entry: member.weight for member in self._members()}
        labels = self._labels()
        rows = [
            [
                printable(labels[number]),
                f"{shares.get(number, 0):.0%}",
                f"{entry.games:,}",
                f"{entry.score:.3f}" if entry.games else "-",
            ]
            for number, entry in self._entries().items()
        ]
        header = "Opponent", "Share", "Games", "Recent score"
        return tabulate(rows, header, disable_numparse=True, colalign=("left", *["right"] * 3))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_former": dict(self._former)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"_former": weakref.WeakValueDictionary(state["_former"])})
        self._pinned = list(state["_former"].values())

    def _join(self, setup: Setup) -> None:
        if setup.game != self.game:
            raise ValueError(f"the league plays {self.game}, and the environment {setup.game}")
        self._encoding = self._encoding or setup.encoding

    def _members(self) -> list[Member]:
        share = self._self_play if self._snapshots else 0.0
        fixed = {number: entry for number, entry in enumerate(self._fixed) if entry.weight}
        return self._sharing(fixed, 1 - share) + self._sharing(self._snapshots, share)

    def _sharing(self, entries: dict[int, _Entry], share: float) -> list[Member]:
        weights = [entry.weight * entry.priority for entry in entries.values()]
        return [
            Member(number, entry.player, share * weight / sum(weights))
            for (number, entry), weight in zip(entries.items(), weights, strict=True)
        ]

    def _former_members(self) -> list[Agent]:
        return list(self._former.values())

    def _record(self, entries: Sequence[int], scores: Sequence[float]) -> None:
        self._pinned = []
        for number, score in zip(entries, scores, strict=True):
            entry = self._fixed[number] if 0 <= number < len(self._fixed) else None
            if entry := entry or self._snapshots.get(number):
                entry.games += 1
                entry.score += (score - entry.score) / min(entry.games, _RECENT_GAMES)
        self._unweighed_games += len(entries)
        if self._prioritise and self._unweighed_games >= _RECENT_GAMES:
            self._update_priorities()

    def _update_priorities(self) -> None:
        """Prioritised fictitious self-play: an opponent's weight is (1 - score) squared."""
        if self._prioritise:
            for entry in self._entries().values():
                # One draw more, so that a first game cannot put an opponent out of play.
                score = (entry.score * entry.games + 0.5) / (entry.games + 1)
                entry.priority = max((1 - score) ** 2, _LEAST_PRIORITY)
        self._unweighed_games = 0
        self._revision += 1

    def _set_weights(self, weights: Sequence[float]) -> None:
        """Those of the fixed opponents, as a curriculum has them."""
        for entry, weight in zip(self._fixed, weights, strict=True):
            entry.weight = weight
        self._revision += 1

    def _settings(self) -> dict[str, Any]:
        return {
            "game": str(self.game),
            "opponents": [[entry.player, entry.weight] for entry in self._fixed],
            "self_play": self._self_play,
            "size": self._size,
            "prioritise": self._prioritise,
            "encoding": self._encoding,
        }

    def _entries(self) -> dict[int, _Entry]:
        return dict(enumerate(self._fixed)) | self._snapshots

    def _labels(self) -> dict[int, str]:
        """Each entry's name, with a number after it if a snapshot or an earlier entry has it."""
        entries = self._snapshots | dict(enumerate(self._fixed))
        labels = numbered((entry.name for entry in entries.values()), "{} ({})")
        return dict(zip(entries, labels, strict=True))

    def _frozen(self, given: AgentLike) -> Policy:
        encoding = self._encoding or "onehot"
        if hasattr(given, "named_parameters") and not hasattr(given, "predict"):
            given = Policy(given, self.game, encoding)
        policy = make_agent(given, self.game)
        if not isinstance(policy, Policy):
            raise InputTypeError(
                f"a snapshot is a model, a torch module or a Policy, and {policy.name} is none of "
                "those: list it among the league's fixed opponents"
            )
        own = policy.network.encoding if isinstance(policy, NetworkAgent) else policy.encoding
        if own not in ENCODINGS:
            raise ValueError(
                f"{policy.name} observes {own}, which no environment shows: list it among the "
                "league's fixed opponents"
            )
        if own != encoding:
            raise ValueError(
                f"{policy.name} observes {own}, and the league's encoding is {encoding}: "
                f"if {own} is meant, give the league encoding={own!r}"
            )
        _try_out(policy)
        try:
            return _snapshot_of(compile_policy(policy), policy.name, 1.0)
        except NotExportableError:
            if isinstance(policy.network, FunctionType):
                raise InputTypeError(
                    f"cannot freeze {policy.name}: a copy of a function would follow the live "
                    "weights. Give Policy the torch module, or functools.partial(function, weights)"
                ) from None
            return copy.deepcopy(policy)

    def _state(self) -> tuple[dict[str, Any], Arrays]:
        """All that it holds, as JSON data and arrays."""
        arrays: Arrays = {}
        settings = self._settings()
        del settings["opponents"]
        agents = [*self.snapshots, *sorted(self._former.values(), key=lambda agent: agent.name)]
        state = {
            "settings": settings,
            "added": self._added,
            "unweighed_games": self._unweighed_games,
            "fixed": [_figures(entry) for entry in self._fixed],
            "snapshots": [_figures(entry) for entry in self._snapshots.values()],
            "networks": {agent.name: _described(agent, arrays) for agent in agents},
        }
        return state, arrays

    def _load_state(self, state: dict[str, Any], arrays: Arrays) -> None:
        agents = {
            name: _network_agent(name, self.game, about, arrays)
            for name, about in state["networks"].items()
        }
        self._added, self._unweighed_games = state["added"], state["unweighed_games"]
        self._fixed = [
            _Entry(player=entry.player, **figures)
            for entry, figures in zip(self._fixed, state["fixed"], strict=True)
        ]
        first = len(self._fixed) + self._added - len(state["snapshots"])
        self._snapshots = {
            number: _Entry(player=agents.pop(figures["name"]), **figures)
            for number, figures in enumerate(state["snapshots"], first)
        }
        self._former = weakref.WeakValueDictionary(agents)
        self._pinned = list(agents.values())
        self._revision += 1


def mean_scores(league: League) -> dict[str, float]:
    """For a log: the score against each fixed opponent, and the mean against the "snapshots"."""
    scores = league.scores
    if past := [scores.pop(each.name) for each in league.snapshots if each.name in scores]:
        scores["snapshots"] = sum(past) / len(past)
    return scores


def _name_of(player: AgentLike, game: Game) -> str:
    """A fixed opponent's name. Making it now shows at once whether it can play."""
    agent = make_agent(player, game)
    if isinstance(player, str | os.PathLike):
        agent.close()
    return agent.name


def _built_in_name(entry: _Entry) -> str | None:
    """None for an object, since one of the user's may be called "random" too."""
    return entry.name if isinstance(entry.player, str) and is_built_in(entry.name) else None


def _try_out(policy: Policy) -> None:
    """Refuse a network that cannot take the observations, before any game meets it."""
    try:
        policy.scores(Agent(policy.game, "trial", 0).view(States.initial(policy.game, 2)))
    except (RuntimeError, TypeError, ValueError) as error:
        raise ValueError(
            f"{policy.name} cannot play {policy.game} with the encoding {policy.encoding}: {error}"
        ) from error


def _figures(entry: _Entry) -> dict[str, Any]:
    return {name: value for name, value in vars(entry).items() if name != "player"}


def _described(agent: Agent, arrays: Arrays) -> dict[str, Any]:
    """What a snapshot's network is. Its tensors go into `arrays`, under the snapshot's name."""
    if not isinstance(agent, NetworkAgent):
        raise ValueError(
            f"{agent.name} is not a plain MLP, so only a pickle can hold it: "
            "pickle the league in place of saving it"
        )
    network = agent.network
    arrays |= layer_tensors(network.layers, f"{agent.name}/")
    if network.scaling is not None:
        arrays[f"{agent.name}/scaling"] = network.scaling
    kind = {"agent": network.agent, "encoding": network.encoding, "activation": network.activation}
    return {"network": kind, "layers": len(network.layers), "temperature": agent.temperature}


def _network_agent(name: str, game: Game, about: dict[str, Any], arrays: Arrays) -> NetworkAgent:
    layers = layers_in(arrays, f"{name}/", about["layers"])
    scaling = arrays.get(f"{name}/scaling")
    network = Network(game=game, layers=layers, scaling=scaling, **about["network"])
    return _snapshot_of(network, name, about["temperature"])


def _snapshot_of(network: Network, name: str, temperature: float) -> NetworkAgent:
    agent = NetworkAgent(network, name, temperature=temperature)
    agent.frozen = True
    return agent
