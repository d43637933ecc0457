"""AlphaZero: Gumbel self-play in compiled code, and learning from it in torch."""
