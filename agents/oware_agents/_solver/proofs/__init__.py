"""The search that proves a board's gain, from the board down to the tables."""
