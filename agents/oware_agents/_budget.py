"""How much a search may spend on one move: "100ms" or "50000nodes"."""

import re
from dataclasses import dataclass

from oware_env._checks import shown, typed_number

MOST_MILLISECONDS = 86_400_000
MOST_NODES = 10**15


@dataclass(frozen=True)
class Budget:
    """A time or a number of nodes; the other is None. `str(budget)` is what `read_budget` reads."""

    milliseconds: int | None = None
    nodes: int | None = None

    def __str__(self) -> str:
        return f"{self.nodes}nodes" if self.milliseconds is None else f"{self.milliseconds}ms"


def read_budget(family: str, text: str | None) -> Budget:
    """The budget after the colon of an agent's name. `family` is the part before it."""
    found = re.fullmatch(r"(-?[0-9]+) ?(ms|nodes)", (text or "").strip().lower())
    if not found:
        given = "" if text is None else f", not {shown(text)}"
        raise ValueError(
            f"{family} needs a budget in whole milliseconds or nodes, "
            f"as in {family}:100ms or {family}:50000nodes{given}"
        )
    number, unit = found.groups()
    if unit == "ms":
        return Budget(typed_number(f"the N of {family}:Nms", number, 1, MOST_MILLISECONDS))
    return Budget(nodes=typed_number(f"the N of {family}:Nnodes", number, 1, MOST_NODES))
