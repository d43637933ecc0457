"""What the arena finds, as plain data."""
