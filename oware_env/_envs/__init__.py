"""The environments, and the parts that they share."""
