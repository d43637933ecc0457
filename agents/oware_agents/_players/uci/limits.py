"""Noticing that an outside engine does not keep to the limit that its name promises."""

import itertools

from oware_agents._players.uci.commands import go_command
from oware_agents._search.budget import Budget

_SPARE_NODES = 4096  # Engines look at their limits only now and then.
_SPARE_SECONDS = 1.0
_LATE_MOVES = 3  # In a row. One may be the machine's fault.


class LimitWatch:
    """Hears each line that an engine says while it searches, and judges the move at its end."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self._late_moves = budget, 0
        self._reported: dict[str, int] = {}

    def hear(self, line: str) -> None:
        words = line.partition(" string ")[0].split()
        for name, value in itertools.pairwise(words) if words[:1] == ["info"] else ():
            if name in ("nodes", "depth") and value.isdecimal() and len(value) < 30:
                self._reported[name] = int(value)

    def breach(self, seconds: float, forced: bool) -> str | None:
        """What was wrong with the move just made, if anything. A forced one needs no search."""
        budget, reported, self._reported = self._budget, self._reported, {}
        asked = repr(go_command(budget))
        late = seconds > 2 * budget.seconds + _SPARE_SECONDS
        self._late_moves = self._late_moves + 1 if late else 0
        if self._late_moves >= _LATE_MOVES:
            return f"ignores {asked}: it took {seconds:.1f} s"
        if budget.depth and reported.get("depth", 0) > budget.depth + 1:
            return f"ignores {asked}: it searched to depth {reported['depth']}"
        if budget.nodes and reported.get("nodes", 0) > 2 * budget.nodes + _SPARE_NODES:
            return f"ignores {asked}: it searched {reported['nodes']:,} nodes"
        if budget.nodes and "nodes" not in reported and not forced:
            return f"may be ignoring {asked}: it reported no node count"
        return None
