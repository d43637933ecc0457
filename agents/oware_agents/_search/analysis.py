"""What a searching agent found."""

from dataclasses import dataclass

from oware_env import Agent, State, States


@dataclass(frozen=True)
class Analysis:
    """Each legal action's value for the mover, the nodes visited, and the depth reached.

    A network adds its own view: each legal action's probability, and the mover's expected result.
    """

    values: dict[int, float]
    nodes: int
    depth: int
    probabilities: dict[int, float] | None = None
    value: float | None = None

    @property
    def best_moves(self) -> tuple[int, ...]:
        best = max(self.values.values())
        return tuple(action for action, value in self.values.items() if value == best)


def live(agent: Agent, state: State) -> State:
    """`state` under the agent's rules, if there is a move to choose in it."""
    state = States([state], agent.game)[0]
    if state.over:
        raise ValueError(f"{agent.name} has no move to choose: the game is over in {state}")
    return state
