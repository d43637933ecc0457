"""Game records, and their text in Oware Game Notation (OGN)."""

from oware_env.records._reading import loads, read
from oware_env.records._record import Record, RecordError, RecordWarning
from oware_env.records._writing import dumps, move_labels, write

# isort: split
# For the command line, and no promise.
from oware_env.records._record import MOST_BYTES as MOST_BYTES

__all__ = [
    "Record",
    "RecordError",
    "RecordWarning",
    "dumps",
    "loads",
    "move_labels",
    "read",
    "write",
]
