"""MaskablePPO on the native batch."""
