"""The computer's move. Running out of time still gives one, with a comment that says whose."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from oware_agents import Minimax
from oware_agents._search import Budget, remind, think, warm_up
from oware_cli.server.roster import Opponent
from oware_cli.server.thinking import NotYetError, Thinker, rehearse
from oware_env import Agent, Game, State, make_agent

_INSTANT_DEPTH = 6  # Over in microseconds. It is also the depth of `ruthless`.


class AgentError(Exception):
    """An agent could not be made, or failed to choose a move."""


@dataclass(frozen=True)
class Reply:
    action: int
    comment: str | None = None


async def reply(
    opponent: Opponent,
    states: list[State],
    thinker: Thinker,
    abandoned: Callable[[], Awaitable[bool]],
    repetition_rule: bool = False,
) -> Reply:
    state = states[-1]
    game = state.game
    excuse = f"{opponent.label} is getting ready. The first time, this can take a minute or two."
    key = opponent.name if opponent.disposable else (opponent.name, game)
    # Plain minimax moves, each deeper than the last, to fall back on.
    found: list[tuple[int, int]] = []

    def search() -> int:
        found.append((_INSTANT_DEPTH, Minimax(game, _INSTANT_DEPTH).act(state)))
        agent = kept or make_agent(opponent.name, game)
        if agent.compiled and len(moves := game.legal_moves(state)) == 1:
            return moves[0]  # A search would spend its whole budget on it.
        if kept and not opponent.turn_to_think.acquire(timeout=thinker.seconds):
            raise TimeoutError
        try:
            remind(agent, states, repetition_rule)
            for thought in think(agent, state, Budget(), states if repetition_rule else None):
                if thought.stand_in and (thought.depth or 0) > _INSTANT_DEPTH:
                    found.append((thought.depth or 0, thought.action))
            return thought.action
        finally:
            if kept:
                opponent.turn_to_think.release()

    try:
        kept = await thinker.prepared(key, lambda: _prepare(opponent, game), excuse)
        return Reply(await thinker.think(search, abandoned))
    except NotYetError:
        raise
    except Exception as error:
        if not (isinstance(error, TimeoutError) and found):
            reason = str(error) or type(error).__name__
            raise AgentError(f"{opponent.label} could not move: {reason}") from error
        depth, action = found[-1]
        late = f"{opponent.label} ran out of time ({thinker.seconds:g} s)"
        return Reply(action, f"{late}, so this is the move of minimax at depth {depth}.")


def _prepare(opponent: Opponent, game: Game) -> Agent | None:
    """Compile what the opponent needs, and return the agent if it is one to keep."""
    start = game.initial_state()
    Minimax(game, _INSTANT_DEPTH).act(start)
    agent = opponent.made or make_agent(opponent.name, game)
    rehearse(lambda seconds: warm_up(agent, seconds))
    return None if opponent.disposable else agent
