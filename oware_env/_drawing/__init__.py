"""The board as text, SVG, pixels and a window."""
