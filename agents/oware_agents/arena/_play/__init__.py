"""Playing matches: the players, the loop, the workers and the store."""
