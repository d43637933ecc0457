"""The strong engine: a selective alpha-beta search over an evaluation fitted by self-play."""
