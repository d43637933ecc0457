"""The entry-point group `oware_env.agents`, which gives agents their names.

An entry point is a factory `(argument, game, seed) -> agent`. For "minimax:4" the entry point
is `minimax` and the argument is "4"; without a colon the argument is None. A factory
that builds on other agents can also take `encoding` and `mask_in_observation`, to pass on.
"""

import functools
import importlib.metadata
import os
from typing import Any

AgentLike = Any  # Whatever `make_agent` takes: a name, an agent, an object, a model or a function.


@functools.cache
def agent_factories() -> dict[str, importlib.metadata.EntryPoint]:
    entries = importlib.metadata.entry_points(group="oware_env.agents")
    # Ours come last and win: another package must not be able to replace a cited baseline.
    ordered = sorted(entries, key=lambda entry: entry.module.startswith("oware_agents."))
    return {entry.name: entry for entry in ordered}


def is_saved_model(name: str) -> bool:
    """Whether a name is a bare path that stands for ppo:PATH. A word alone never is."""
    path = os.path.expanduser(name)  # noqa: PTH111
    if not name.lower().endswith((".zip", ".pkl", ".safetensors")):
        is_agent = name.isidentifier() or name.partition(":")[0].lower() in agent_factories()
        return not is_agent and os.path.isdir(path)  # noqa: PTH112
    model, plus, _ = path.partition(".zip+")
    exists = os.path.isfile(f"{model}.zip" if plus else path)  # noqa: PTH113
    return exists or not _has_prefix(name)


def path_as_name(agent: AgentLike) -> AgentLike:
    """A path object as the name of its model, so that Path("random") is not the baseline."""
    if not isinstance(agent, os.PathLike):
        return agent
    path = os.fspath(agent)
    return f"./{path}" if path.isidentifier() or _has_prefix(path) else path


def _has_prefix(name: str) -> bool:
    """Whether it begins with an agent's or a module's name and a colon, unlike C:\\models."""
    prefix, colon, _ = name.partition(":")
    is_word = len(prefix) > 1 and prefix.replace(".", "_").isidentifier()
    return bool(colon) and (is_word or prefix.lower() in agent_factories())
