"""The parts of `benchmark` and `exploit`."""
