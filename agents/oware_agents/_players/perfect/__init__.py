"""The agent `perfect`."""
