"""UCT with random playouts. People cite it, so its choice of moves never changes."""
