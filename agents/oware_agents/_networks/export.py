"""Freezing a policy as a compiled network."""

from oware_agents._networks.network import Network
from oware_env import Agent, Policy
from oware_env._support.weights import NotExportableError


def compile_policy(agent: Agent) -> Network:
    """A copy of a `Policy`'s network as it is now, which plays without torch.

    For a Stable-Baselines3 model, pass `make_agent(model, game)`. The copy has been tried against
    the original. Raises NotExportableError, with the cause, for all but a plain MLP.
    """
    if not isinstance(agent, Policy):
        if hasattr(getattr(agent, "__wrapped__", None), "predict"):
            raise NotExportableError("the policy has a predict of its own")
        raise NotExportableError(f"{agent.name} is neither a Policy nor a Stable-Baselines3 model")
    return Network(*agent._weights())
