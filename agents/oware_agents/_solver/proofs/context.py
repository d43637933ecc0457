"""What one thread's search needs to know, and its counters."""

from typing import Any

import numpy as np

SEARCH = np.dtype(
    [(name, np.int64) for name in ("rules", "table_seeds", "columns", "nodes", "last_node")]
)
Search = Any


def new_search(rules: int, table_seeds: int, columns: int) -> Search:
    return np.array([(rules, table_seeds, columns, 0, 0)], SEARCH)
