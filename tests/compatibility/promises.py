"""What programs that follow the manual rely on, and what people cite.

The surface is the public names. The trajectories are the game behind each ID, the moves of minimax,
positional and engine:Nnodes, and the seeded games of single environments and of `evaluate`. Nothing
else is pinned. Run this file to add new entries: it never changes old ones.
"""

import enum
import hashlib
import importlib
import inspect
import json
import re
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import typer

from oware_agents import make_agent
from oware_agents.arena import evaluate
from oware_cli.main import build_app
from oware_env import Batch
from oware_env._support.plugins import agent_factories

FOLDER = Path(__file__).parent
GAMES = ("oware", "awari", "kalah")
MODULES = [
    "oware_env",
    *(f"oware_env.{name}" for name in ("oware_v0", "awari_v0", "kalah_v0")),
    *(f"oware_env.{name}" for name in ("kernels", "notation", "pictures", "records", "sb3")),
    "oware_agents",
    *(f"oware_agents.{name}" for name in ("arena", "arena.sb3", "datasets", "exact", "training")),
    "oware_agents.sb3",
]


def signature(function):
    """The parameters and their defaults, without annotations or anything private."""
    whole = inspect.signature(function)
    kept = [
        parameter.replace(annotation=parameter.empty)
        for parameter in whole.parameters.values()
        if not parameter.name.startswith("_")
    ]
    return str(inspect.Signature(kept))


def keeps(released, current):
    """A signature may only gain parameters that have defaults, after its named ones."""
    named, rest = re.fullmatch(r"(.*?)((?:, \*\*\w+)?\)?)", released).groups()
    return re.fullmatch(rf"{re.escape(named)}(, (\*, )?\w+=[^,]+)*{re.escape(rest)}", current)


def members(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("oware_")]
    fields = getattr(kind, "__dataclass_fields__", ())
    for member in sorted({*fields, *(member for base in ours for member in vars(base))}):
        found = getattr(kind, member, None)
        if not member.startswith("_"):
            yield f"{name}.{member}", signature(found) if inspect.isfunction(found) else ""
    if inspect.isfunction(kind.__init__) and not issubclass(kind, enum.Enum):
        yield name, signature(kind.__init__)


def surface_of(module):
    found = {}
    for name in module.__all__:
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        value = getattr(value, "py_func", value)
        found[path] = signature(value) if inspect.isfunction(value) else ""
        found |= members(path, value) if inspect.isclass(value) else {}
    return found


def surface():
    from oware_agents.training._settings import ALGORITHMS, settings_for
    from oware_env._batch import setup
    from oware_env._envs import aec, gym, vector

    found = {}
    for module in map(importlib.import_module, MODULES):
        found |= surface_of(module)
    for name, kind in ("aec", aec.GameAECEnv), ("gym", gym.GameEnv), ("vec", vector.GameVectorEnv):
        found |= members(f"environment {name}", kind)
    for name, option in inspect.signature(setup.Setup).parameters.items():
        if option.kind is option.KEYWORD_ONLY:
            found[f"environment option {name}"] = repr(option.default)
    for name, command in typer.main.get_command(build_app()).commands.items():
        flags = [flag for parameter in command.params for flag in parameter.opts if flag[0] == "-"]
        found |= {f"oware {name} {flag}".strip(): "" for flag in ["", *flags]}
    for algo in ALGORITHMS:
        found |= {f"{algo} setting {name}": "" for name in vars(settings_for(algo, {}))}
    found |= {f"agent {name}": "" for name in agent_factories()}
    ids = [*gymnasium.registry, *pettingzoo.aec_registry]
    return found | {name: "" for name in ids if name.startswith("oware_env/")}


def digest(*arrays):
    return hashlib.sha256(b"".join(np.asarray(a, "<f4").tobytes() for a in arrays)).hexdigest()[:16]


def pick(mask, step):
    """A fixed but varied legal action, which depends on no library's random numbers."""
    legal = np.flatnonzero(mask)
    return int(legal[(step * step // 3) % len(legal)])


def aec_trajectory(game, encoding):
    options = {"encoding": encoding, "capture_reward": 0.25, "opening_moves": 2}
    env, seen = pettingzoo.make("aec", f"oware_env/{game}-v0", **options), []
    env.reset(seed=7)
    for step, _agent in enumerate(env.agent_iter()):
        observation, reward, done, _, _ = env.last()
        seen += [observation["observation"], observation["action_mask"], reward]
        env.step(None if done else pick(observation["action_mask"], step))
    return f"{env.position} {digest(*seen)}"


def gymnasium_trajectory(env_id):
    env, seen = gymnasium.make(env_id), []
    observation, info = env.reset(seed=7)
    for step in range(80):
        observation, reward, done, _, info = env.step(pick(info["action_mask"], step))
        seen += [observation, reward, info["seat"]]
        if done:
            observation, info = env.reset()
    return f"{env.unwrapped.position} {digest(*seen)}"


def baseline_moves(name, game):
    """Moves in fixed positions: late ones for the deep searches, which are slow early on."""
    depth = int(name.partition(":")[2]) if name.startswith(("minimax", "positional")) else 0
    late = {"oware": 100, "awari": 16, "kalah": 30}[game]
    batch = Batch(game, 3 if depth > 14 else 24, opening_moves=late if depth > 14 else 9)
    batch.reset(seed=list(range(7, 7 + len(batch))))
    return "".join(map(str, make_agent(name, game, seed=7).act_batch(batch)))


def wanderer(observation, mask):
    """It draws from the global generator, which `evaluate` seeds for each move."""
    return np.random.choice(np.flatnonzero(mask))


def arena_games(agent, game, opening_moves):
    played = evaluate(agent, game, "easy", games=40, opening_moves=opening_moves, seed=7)
    (result,) = played.results
    return f"{result.pairs} {result.mean_length} {result.mean_margin} {result.distinct_games}"


def trajectories():
    """For each trajectory's name, a function and its arguments."""
    found = {}
    for game in GAMES:
        for encoding in "onehot", "counts":
            found[f"{game}-v0 {encoding}"] = aec_trajectory, game, encoding
        nicknames = ["-Easy", "-Ruthless"] * (game == "oware")
        for suffix in "", "-Random", "-Minimax4", "-Minimax9", "-Positional6", *nicknames:
            env_id = f"oware_env/{game.title()}{suffix}-v0"
            found[env_id] = gymnasium_trajectory, env_id
        for name in (f"minimax:{depth}" for depth in range(1, 26)):
            found[f"{name} at {game}"] = baseline_moves, name, game
        for name in (f"positional:{depth}" for depth in range(1, 21)):
            found[f"{name} at {game}"] = baseline_moves, name, game
        for name in (f"engine:{nodes}nodes" for nodes in (1, 100, 2000, 10_000, 100_000)):
            found[f"{name} at {game}"] = baseline_moves, name, game
    for env_id in "oware_env/MiniOware-v0", "oware_env/MiniOware-Perfect-v0":
        found[env_id] = gymnasium_trajectory, env_id
    for label, agent in ("minimax:2", "minimax:2"), ("wanderer", wanderer):
        for game, opening in ("awari:seeds=2", 12), ("kalah:seeds=2", 4), ("oware", 4):
            found[f"arena {label} at {game}"] = arena_games, agent, game, opening
        found[f"arena {label} with no limit"] = arena_games, agent, "oware:quiet_limit=none", 4
    return found


def promised(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


if __name__ == "__main__":
    played = {name: play(*arguments) for name, (play, *arguments) in trajectories().items()}
    for name, current in ("surface", surface()), ("trajectories", played):
        (FOLDER / f"{name}.json").write_text(
            json.dumps(promised(name) | current | promised(name), indent=1) + "\n"
        )
