"""A search's counters, and the table of proven bounds on boards' gains that all threads share.

A key's bucket and tag together are the whole key, so no collision can give a wrong bound. A proof
is one word, so a race between threads can only lose one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oware_agents._search.aligned import aligned_zeros
from oware_agents._solver.proofs.machine import prefetch
from oware_agents._solver.proofs.packing import (
    make_proof,
    proof_bounds,
    proof_effort,
    proof_move,
    proof_tag,
)
from oware_env._support.jit import inline

# What one thread's search needs to know, and its counters.
SEARCH = np.dtype(
    [(name, np.int64) for name in ("rules", "table_seeds", "columns", "nodes", "last_node")]
)
Search = Any
Proofs = NDArray[np.int64]

NO_PROOF = 0
NO_MOVE = -1
_WAYS = 4
_BUCKETS = 4_194_301  # A prime, so that keys spread evenly. 134 MB, of which only what is used.


def new_search(rules: int, table_seeds: int, columns: int) -> Search:
    return np.array([(rules, table_seeds, columns, 0, 0)], SEARCH)


def new_proofs() -> Proofs:
    return aligned_zeros(_BUCKETS * _WAYS, np.int64)


def keys_at(proofs: Proofs, places: NDArray[np.int64]) -> NDArray[np.int64]:
    return proof_tag(proofs[places]) * _BUCKETS + places // _WAYS  # type: ignore[arg-type]


@inline
def _bucket_and_tag(key: int) -> tuple[int, int]:
    tag = np.int64(np.uint64(key) // np.uint64(_BUCKETS))
    return (key - tag * _BUCKETS) * _WAYS, tag  # type: ignore[return-value]


@inline
def expect(proofs: Proofs, key: int) -> None:
    prefetch(proofs, _bucket_and_tag(key)[0])


@inline
def recall(proofs: Proofs, key: int) -> int:
    bucket, tag = _bucket_and_tag(key)
    for way in range(_WAYS):
        proof = proofs[np.uint64(bucket + way)]
        if proof_tag(proof) == tag:
            return proof
    return NO_PROOF


@inline
def remember(proofs: Proofs, key: int, lower: int, upper: int, best: int, effort: int) -> None:
    """Add to the key's proof, or else replace the one in its bucket that took the least effort."""
    bucket, tag = _bucket_and_tag(key)
    place = np.uint64(bucket)
    for way in range(_WAYS):
        proof = proofs[np.uint64(bucket + way)]
        if proof_tag(proof) == tag:
            place, (known_lower, known_upper) = np.uint64(bucket + way), proof_bounds(proof)
            lower, upper = max(lower, known_lower), min(upper, known_upper)
            best = proof_move(proof) if best == NO_MOVE else best
            effort = max(effort, proof_effort(proof))
            break
        if proof_effort(proof) < proof_effort(proofs[place]):
            place = np.uint64(bucket + way)
    proofs[place] = make_proof(tag, lower, upper, best, effort)
