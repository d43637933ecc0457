"""What a searching agent found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Analysis:
    """Each legal action's value for the mover, the nodes visited, and the depth reached."""

    values: dict[int, float]
    nodes: int
    depth: int

    @property
    def best_moves(self) -> tuple[int, ...]:
        best = max(self.values.values())
        return tuple(action for action, value in self.values.items() if value == best)
