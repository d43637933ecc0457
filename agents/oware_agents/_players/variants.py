"""Names that change how a policy plays: `sample:T:AGENT`, `unmasked:AGENT` and `transfer:AGENT`."""

import copy

from oware_agents._players import network, zero
from oware_env import Agent, Game, Policy, make_agent
from oware_env._support.checks import shown, typed_real
from oware_env._support.plugins import is_saved_model


def sample(argument: str | None, game: Game, seed: int | None) -> Agent:
    text, _, name = (argument or "").partition(":")
    temperature = typed_real("the temperature T of sample:T:AGENT", text, 0)
    policy = _own_copy("sample:1", name, f"sample:{argument}", game, seed)
    policy.temperature = temperature
    return policy


def unmasked(argument: str | None, game: Game, seed: int | None) -> Agent:
    policy = _own_copy("unmasked", argument, f"unmasked:{argument}", game, seed)
    policy.masked = False
    return policy


def transfer(argument: str | None, game: Game, seed: int | None) -> Agent:
    name = (argument or "").strip()
    family, colon, rest = (f"ppo:{name}" if is_saved_model(name) else name).partition(":")
    if (factory := {"ppo": network.ppo, "zero": zero.from_name}.get(family.lower())) is None:
        raise ValueError(
            f"transfer takes a network, as in transfer:ppo or transfer:zero:800, "
            f"not {shown(argument)}"
        )
    agent = factory(rest if colon else None, game, seed, any_rules=True)
    agent.name = f"transfer:{argument}"
    return agent


def _own_copy(prefix: str, name: str | None, new_name: str, game: Game, seed: int | None) -> Policy:
    """The policy of that name. It may be a user's object, which must stay as it is."""
    agent = make_agent(name, game, seed) if name else None
    if not isinstance(agent, Policy):
        if agent is not None:
            agent.close()
        raise ValueError(
            f"{new_name.partition(':')[0]} needs a network that does not search, or a Policy, "
            f"as in {prefix}:ppo, not {shown(name or '')}"
        )
    twin = copy.copy(agent)
    Agent.__init__(twin, game, new_name, seed)
    return twin
