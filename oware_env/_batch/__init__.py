"""One batch of games, under the vector environments, `Batch`, the arena, analysis and data sets."""
