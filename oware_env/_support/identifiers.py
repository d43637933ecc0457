"""IDs for episodes. They do not follow a seed: environments with one seed may share an agent."""

import itertools
import secrets

_BLOCK, _BLOCKS = 2**28, 2**33
# From a random start, so that an environment unpickled here meets no ID that it already has.
_serial = itertools.count(secrets.randbelow(_BLOCKS))


def new_ids() -> int:
    """The first of 2**28 unused numbers under 2**61: two for each game of the largest batch."""
    return next(_serial) % _BLOCKS * _BLOCK
