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
    if name.lower().endswith((".zip", ".pkl", ".safetensors")):
        return ":" not in name[2:]
    return not name.isidentifier() and os.path.isdir(path)  # noqa: PTH112


def path_as_name(agent: AgentLike) -> AgentLike:
    """A path object as the name of its model, so that Path("random") is not the baseline."""
    if not isinstance(agent, os.PathLike):
        return agent
    path = os.fspath(agent)
    return f"./{path}" if path.isidentifier() else path
