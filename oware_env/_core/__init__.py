"""Games, states and their text: the checked way in to the kernels."""
