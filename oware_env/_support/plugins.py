"""The entry-point group `oware_env.agents`, which gives agents their names.

An entry point is a factory `(argument, game, seed) -> agent`. For "minimax:4" the entry point
is `minimax` and the argument is "4"; without a colon the argument is None.
"""

import functools
import importlib.metadata
from typing import Any

AgentLike = Any  # Whatever `make_agent` takes: a name, an agent, an object, a model or a function.


@functools.cache
def agent_factories() -> dict[str, importlib.metadata.EntryPoint]:
    entries = importlib.metadata.entry_points(group="oware_env.agents")
    # Ours come last and win: another package must not be able to replace a cited baseline.
    ordered = sorted(entries, key=lambda entry: entry.module.startswith("oware_agents."))
    return {entry.name: entry for entry in ordered}
