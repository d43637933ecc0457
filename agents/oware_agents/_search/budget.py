"""How much a search may spend on one move."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

from oware_env._support.checks import typed_number

MOST_MILLISECONDS = 86_400_000
MOST_NODES = 10**15
_MOST_DEPTH = 1000
_LEADING = re.compile(r"\s*(depth)?(-?[0-9]+) ?(ms|nodes)?\s*(?::(.*))?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Budget:
    """A search stops at whichever limit comes first. An `infinite` one waits to be stopped."""

    milliseconds: int | None = None
    nodes: int | None = None
    depth: int | None = None
    infinite: bool = False

    @property
    def seconds(self) -> float:
        return self.milliseconds / 1000 if self.milliseconds else math.inf

    def __bool__(self) -> bool:
        return any((self.milliseconds, self.nodes, self.depth, self.infinite))

    def __str__(self) -> str:
        return f"{self.nodes}nodes" if self.milliseconds is None else f"{self.milliseconds}ms"


def split_budget(
    family: str, text: str | None, units: Collection[str], most_nodes: int = MOST_NODES
) -> tuple[Budget, str | None]:
    """The budget, if any, that opens the argument of an agent's name, and what follows its colon.

    `units` are those allowed: "ms", "nodes", "depth" as in depth12, and "" for a bare node count.
    """
    found = _LEADING.fullmatch(text or "")
    if not found or (unit := f"{found[1] or ''}{found[3] or ''}".lower()) not in units:
        return Budget(), text
    if unit == "depth":
        depth = typed_number(f"the D of {family}:depthD", found[2], 1, _MOST_DEPTH)
        return Budget(depth=depth), found[4]
    most = MOST_MILLISECONDS if unit == "ms" else most_nodes
    number = typed_number(f"the N of {family}:N{unit}", found[2], 1, most)
    return Budget(number) if unit == "ms" else Budget(nodes=number), found[4]
