"""Game records, and their text in Oware Game Notation (OGN)."""

from oware_env.records._problems import RecordError, RecordWarning
from oware_env.records._reading import loads, read
from oware_env.records._record import Record
from oware_env.records._writing import dumps, write

__all__ = ["Record", "RecordError", "RecordWarning", "dumps", "loads", "read", "write"]
