"""What a benchmark's report holds so that others can play it again: replay.json and the weights.

weights-N.safetensors is the Nth run's network. Under `transfer:` it states the game that was
played, and not the one that it was trained on.
"""

import hashlib
import json
import platform
import re
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oware_agents._networks.export import compile_policy
from oware_agents._networks.network import Network
from oware_agents._players.network import NetworkAgent
from oware_agents._players.noisy import Noisy
from oware_agents._players.zero import Searcher
from oware_agents.arena._html import LADDER, REPLAY, WEIGHTS, weights_name
from oware_agents.arena._ladder import Ladder
from oware_agents.arena._methods import Entrant
from oware_agents.arena._players import layers
from oware_agents.arena._results import versions
from oware_env import Agent, Policy, States, make_game
from oware_env._batch.opponents import BASELINES
from oware_env._support.weights import Layer, NotExportableError

FORMAT, VERSION = "oware-replay", 1
TIMINGS = ("seconds_per_move", "opponent_seconds_per_move")

_NUMBER = r"\d[\d.e+-]*"
_BUILT_IN = rf"{BASELINES}|perfect:\d+"
_NETWORK = rf"(?:unmasked:)?(?:sample:{_NUMBER}:)?(?:ppo|zero|zero:\d+nodes)"
# All that a report may have played. A name in a file must never choose what code runs.
ALLOWED = re.compile(
    rf"(?:noisy:{_NUMBER}:)*(?:{_BUILT_IN}|{_NETWORK}:(?P<file>{WEIGHTS.pattern}))", re.ASCII
)


class Replay(NamedTuple):
    """Taken as the benchmark starts, so that further training does not change it."""

    command: str
    options: dict[str, Any]
    """The keywords of `benchmark` that its settings do not state as they were given."""
    agents: dict[str, dict[str, str | None]]
    """By each player's name: `plays_as`, `weights` and `not_replayable`."""
    files: dict[str, bytes]
    sources: list[str]
    """The agents' own names, which may be those of files."""

    def to_files(self, results: dict[str, Any]) -> dict[str, bytes]:
        record = {
            "format": FORMAT,
            "version": VERSION,
            "command": self.command,
            "versions": versions(),
            "platform": f"{platform.system()} {platform.machine()}",
            "arithmetic": arithmetic(),
            "figures": figures_digest(results),
            "options": self.options,
            "agents": self.agents,
        }
        return self.files | {REPLAY: json.dumps(record, indent=2).encode()}


def replay_of(
    entrants: Sequence[Entrant],
    settings: dict[str, Any],
    ladder: Ladder | None,
    **options: Any,
) -> Replay:
    """For a benchmark with these settings. The command is one that works inside the folder."""
    files, agents, words, runs = {}, dict[str, dict[str, str | None]](), [], 0
    for entrant in entrants:
        names = []
        for run in entrant.runs:
            runs += 1
            for steps, player in run.items():
                file = weights_name(runs, steps)
                name, network, obstacle = _described(player.agent, file)
                if network:
                    files[file] = network.weights.to_bytes()
                names.append(name)
                agents[player.name] = {
                    "plays_as": name,
                    "weights": file if network else None,
                    "not_replayable": obstacle,
                }
        if names == [entrant.name]:
            words.append(entrant.name)
        else:
            label = re.sub(r"[:/\\=,]", "-", entrant.name)  # NAME=AGENT allows none of these.
            words.append(f"{label}={','.join(names)}")
    options["ladder"] = LADDER if ladder else None
    if ladder:
        files[LADDER] = json.dumps(ladder.to_dict()).encode()
    command = shlex.join(["oware", "benchmark", *words, *_flags(settings, options)])
    sources = [player.agent.name for entrant in entrants for player in entrant.players]
    return Replay(command, options, agents, files, sources)


def _flags(settings: dict[str, Any], options: dict[str, Any]) -> list[str]:
    given = {"game": settings["game"], "measures": ",".join(settings["measures"]), **options}
    given |= {key: settings.get(key) for key in ("seed", "on_illegal", "agent_version")}
    if settings["encoding"] != "onehot":
        given["encoding"] = settings["encoding"]
    flags = ["--mask-in-observation"] if settings.get("mask_in_observation") else []
    for name, value in given.items():
        if value is not None:
            flags += [f"--{name.replace('_', '-')}", str(value)]
    return flags


class _Description(NamedTuple):
    name: str
    network: Network | None = None
    obstacle: str | None = None
    """Why it cannot be replayed."""


_CLOCKED = "it thinks under a clock, and so need not play alike twice"


def _described(agent: Agent, file: str) -> _Description:
    """The agent's name once its network, if it has one, is in `file`."""
    if type(agent) is Noisy:  # elo:N too, since a later release may calibrate it otherwise.
        inner = _described(agent.__wrapped__, file)
        return inner._replace(name=f"noisy:{agent.share}:{inner.name}")
    is_ours = type(agent).__module__.startswith("oware_agents._players.")
    if is_ours and re.fullmatch(_BUILT_IN, agent.name) and not agent.fingerprint():
        return _Description(agent.name)
    if type(agent) is Searcher:
        obstacle = _CLOCKED if agent.clocked else None
        return _Description(f"zero:{agent.budget}:{file}", agent.network, obstacle)
    if type(agent) is NetworkAgent:
        name = f"{agent.network.agent}:{file}"
        if agent.temperature:
            name = f"sample:{agent.temperature}:{name}"
        return _Description(name if agent.masked else f"unmasked:{name}", agent.network)
    return _Description(agent.name, None, _obstacle(agent, is_ours))


def _obstacle(agent: Agent, is_ours: bool) -> str:
    if is_ours and agent.name.lower().startswith("uci:"):
        return "it is an outside program"
    if agent.clocked:
        return _CLOCKED
    if isinstance(agent, Policy) or any(hasattr(part, "predict") for part in layers(agent)):
        try:
            compile_policy(agent)
        except NotExportableError as error:
            return f"its weights cannot be saved: {error}"
    return "it is Python code, which a report does not hold"


def figures_digest(results: dict[str, Any]) -> str:
    """Of results.json without its timings, however the file is laid out."""
    matches = [{k: v for k, v in match.items() if k not in TIMINGS} for match in results["results"]]
    plain = json.loads(json.dumps(results | {"results": matches}), parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def arithmetic() -> str:
    """A digest of a fixed network's outputs, which tells machines apart if they round differently.

    Inference fuses multiplication with addition where the processor can, and takes tanh from the
    system's library.
    """
    game = make_game("oware")
    table = (np.arange(64 * 17).reshape(64, 17) % 23 / 97 - 0.1).astype(np.float32)
    hidden = Layer(table[:, :16], table[:, 16])
    last = Layer(table.T[:6], table[:6, 0])
    states = States.initial(game, 1).expand()[0].expand()[0]
    outputs = Network("ppo", game, "counts", "tanh", [hidden, last]).outputs(states)
    return hashlib.sha256(outputs.tobytes()).hexdigest()[:16]
