"""Write the starts of the scorecard's conversion. Other starts would be another edition.

python scripts/tuning/won_starts.py oware awari kalah
"""

import sys

from oware_agents.arena._ladder import shipped
from oware_agents.arena._starts import draw_starts
from oware_env import make_game

if __name__ == "__main__":
    for game in map(make_game, sys.argv[1:]):
        starts = draw_starts(game)
        shipped("starts", game).write_text(starts.to_json())
        print(starts.edition, len(starts.states))
