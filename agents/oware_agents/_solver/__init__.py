"""Exact values: endgame tables, and the solver over them.

Everything here rests on one number, a board's *gain*: how far the player to move will outscore
the opponent from now on, if both play on for the largest margin until no move is left. The gain
does not depend on the stores. Oware and Awari stop early once a store holds a majority, but stores
only grow, so playing on could not change the winner. The true result is therefore the sign of
the store difference plus the gain.
"""

from oware_agents._solver.solver import solves_whole_games

__all__ = ["solves_whole_games"]
