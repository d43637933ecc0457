"""A game in which North's `b` repeats a position and loses 23-25."""

from oware_env import Oware
from oware_env.records import Record

ENDLESS = Oware(quiet_limit=None)
FEN = "0-0-0-1-0-0-1-1-1-1-0-0-24-19-N"
MOVES = "dDaEeFfAcBdCbDeEaFfAdBcCeD"
ACTIONS = ["abcdef".index(letter) for letter in MOVES.lower()]
TRAP = Record(ENDLESS, ACTIONS, ENDLESS.position(FEN)).states()
