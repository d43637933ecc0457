"""The computer's move. Running out of time still gives one, with a comment that says whose."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from oware_agents import Minimax
from oware_agents._search import Budget, remind, think, warm_up
from oware_cli.server.failures import AgentError, reported
from oware_cli.server.roster import Opponent
from oware_cli.server.thinking import NotYetError, StuckError, Thinker, Turns, rehearse
from oware_env import Agent, Game, Oware, State, make_agent
from oware_env._support.threads import enforce_time_limit

_INSTANT_DEPTH = 6  # Over in microseconds. It is also the depth of `ruthless`.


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
    actual = states[-1]
    states = [_as_in(opponent.game, state) for state in states]
    state = states[-1]
    game = state.game
    excuse = f"{opponent.label} is getting ready. The first time, this can take a minute or two."
    key = opponent.name, opponent.game
    # Plain minimax moves, each deeper than the last, to fall back on.
    found: list[tuple[int, int]] = []

    def search() -> int:
        found.append((_INSTANT_DEPTH, Minimax(actual.game, _INSTANT_DEPTH).act(actual)))
        agent = kept or make_agent(opponent.name, game)
        if agent.compiled and len(moves := game.legal_moves(state)) == 1:
            return moves[0]  # A search would spend its whole budget on it.
        turns = opponent.turns if kept else Turns()
        with turns.taken(thinker.seconds), _blaming(opponent):
            remind(agent, states, repetition_rule)
            for thought in think(agent, state, Budget(), states if repetition_rule else None):
                if thought.stand_in and (thought.depth or 0) > _INSTANT_DEPTH:
                    found.append((thought.depth or 0, thought.action))
            return thought.action

    try:
        kept = await thinker.prepared(key, lambda: _prepare(opponent, game), excuse)
        return Reply(await thinker.think(search, abandoned))
    except (NotYetError, AgentError):
        raise
    except StuckError:
        raise AgentError(
            f"{opponent.label} is stuck: it has still not answered an earlier move. "
            "Restarting the server frees it."
        ) from None
    except Exception as error:
        if not (isinstance(error, TimeoutError) and found):
            raise reported(opponent.label, error) from error
        depth, action = found[-1]
        late = f"{opponent.label} ran out of time ({thinker.seconds:g} s)"
        return Reply(action, f"{late}, so this is the move of minimax at depth {depth}.")


@contextmanager
def _blaming(opponent: Opponent) -> Iterator[None]:
    """Tell an agent's own TimeoutError from the one with which our time limit stops it."""
    try:
        yield
    except TimeoutError as error:
        enforce_time_limit()
        raise reported(opponent.label, error) from error


def _as_in(game: Game | None, state: State) -> State:
    """`state` under an opponent's own quiet limit, with as many moves left as that allows."""
    if game == state.game or not (isinstance(game, Oware) and isinstance(state.game, Oware)):
        return state
    own, actual = game.quiet_limit, state.game.quiet_limit
    quiet = max(0, own - (actual - state.quiet)) if own and actual else 0
    return game.position(state.board, state.stores, state.turn, quiet)


def _prepare(opponent: Opponent, game: Game) -> Agent | None:
    """Compile what the opponent needs, and return the agent if it is one to keep."""
    start = game.initial_state()
    Minimax(game, _INSTANT_DEPTH).act(start)
    agent = opponent.made or make_agent(opponent.name, game)
    rehearse(lambda seconds: warm_up(agent, seconds))
    return agent if opponent.game else None
