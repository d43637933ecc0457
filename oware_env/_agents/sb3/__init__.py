"""Playing a Stable-Baselines3 model as it was trained."""
