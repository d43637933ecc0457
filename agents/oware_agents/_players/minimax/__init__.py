"""The fixed-depth baseline. People cite it, so its choice of moves never changes."""

MAX_DEPTH = 25
