"""Trained networks as agents: their files, compiled inference, and the search over them."""
