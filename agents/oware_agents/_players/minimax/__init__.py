"""The fixed-depth baselines. People cite them, so their choice of moves never changes."""

DEEPEST = {"minimax": 25, "positional": 20}
MAX_DEPTH = DEEPEST["minimax"]
