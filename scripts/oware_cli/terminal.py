"""A game at the terminal, between people, agents or one of each, and saving it."""

import datetime
import textwrap
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from oware_agents._search import ends_on_repetition, remind
from oware_agents.exact import hint
from oware_cli import rulebook
from oware_cli.clock import CLOCK
from oware_cli.console import ask, at_terminal
from oware_cli.narration import narrate, situation, trace
from oware_cli.options import agent_files
from oware_env import Agent, IllegalMoveError, State, records
from oware_env._support.files import user_path
from oware_env._support.outputs import Output, check_outputs, write_ogn
from oware_env._support.text import printable
from oware_env.notation import SIDES, move_letter, read_move
from oware_env.pictures import text as board_text
from oware_env.records import Record

PERSON = "human"


class Saver:
    """Saves games. An earlier game that a person played stays in its file."""

    def __init__(self, players: Sequence[str], force: bool) -> None:
        self._inputs = agent_files(name for name in players if name != PERSON)
        self._force = force
        self._files: dict[Path, tuple[Output, list[Record]]] = {}

    def check(self, path: Path) -> None:
        """Refuse a file that may not be written, and note the games that it must keep."""
        if path.resolve() in self._files:
            return
        output = Output(path, "played")
        check_outputs([output], self._inputs, self._force)
        earlier = records.read(path) if path.exists() and not self._force else []
        self._files[path.resolve()] = output, list(filter(_a_person_moved, earlier))

    def save(self, path: Path, game: Record) -> None:
        self.check(path)
        output, earlier = self._files[path.resolve()]
        games = [*(other for other in earlier if _key(other) != _key(game)), game]
        with output.claimed() as file:
            write_ogn(file, "played", map(records.dumps, games))
        place = f" as game {len(games)}, after those that it held" if len(games) > 1 else ""
        print(f"Saved {printable(str(file))}{place}.")


def _a_person_moved(game: Record) -> bool:
    return any(game.tags.get(SIDES[state.turn]) == PERSON for state in game.states()[:-1])


def _key(game: Record) -> tuple[object, ...]:
    return game.start, game.moves, *(game.tags.get(tag) for tag in (*SIDES, "Date"))


HELP = """\
  a letter    sow that pit (or its number, counting from the left of the screen)
  rules       explain the game
  hint        show each move's value
  undo        take back your last move
  save FILE   save the game as OGN
  quit        leave"""

_RESULTS = {1: "wins", 0: "draws", -1: "loses"}
_COLUMNS = ("1", "2", "3", "4", "5", "6")
_LETTERS = "abcdef"


@dataclass
class Table:
    """`agents` holds None for a seat taken by a person."""

    agents: Sequence[Agent | None]
    states: list[State]
    delay: float
    hint_seconds: float
    saver: Saver
    save_path: Path | None
    moves: list[int] = field(default_factory=list)

    def play(self) -> None:
        """Until the game ends. Leaving early raises EOFError."""
        if None in self.agents:
            print("Type a pit's letter to sow it, or rules, hint, undo, save FILE, help or quit.")
        self._show(situation(self._state, self._names))
        while not self._state.over or self._offer_more():
            agent = self.agents[self._state.turn]
            if self._state.over or agent is None:
                self._obey(ask("> " if self._state.over else self._prompt()))
            else:
                ready = time.monotonic() + self.delay
                # A move may have been undone.
                remind(agent, self.states, ends_on_repetition(self._state.game))
                action = agent.act(self._state, self._history)
                time.sleep(max(ready - time.monotonic(), 0))
                self._move(action)

    def save(self, path: Path) -> None:
        players = [agent.name if agent else PERSON for agent in self.agents]
        tags = dict(zip(SIDES, players, strict=True), Date=f"{datetime.date.today():%Y.%m.%d}")
        self.saver.save(path, self._record(tags))

    @property
    def _state(self) -> State:
        return self.states[-1]

    @property
    def _history(self) -> list[State] | None:
        return self.states if ends_on_repetition(self._state.game) else None

    @property
    def _names(self) -> list[str]:
        names = [printable(agent.name) if agent else "You" for agent in self.agents]
        return names if names[0] != names[1] else list(SIDES)

    def _prompt(self) -> str:
        turn, legal = self._state.turn, self._state.game.legal_moves(self._state)
        return f"{SIDES[turn]} ({' '.join(move_letter(turn, action) for action in legal)})> "

    def _offer_more(self) -> bool:
        """Keep a person's finished game open, so that it can still be saved or taken back."""
        if offered := None in self.agents and at_terminal():
            print("The game is over: undo, save FILE or quit.")
        return offered

    def _show(self, sentences: list[str]) -> None:
        print(*sentences, "", board_text(self._state, self._names), "", sep="\n", flush=True)

    def _move(self, action: int) -> None:
        state, names = self._state, self._names
        played = f"{names[state.turn]} played {move_letter(state.turn, action)}."
        self.moves.append(action)
        self.states.append(self._record().final)
        self._show([played, *narrate(trace(state, action, self._state), names)])

    def _record(self, tags: dict[str, str] | None = None) -> records.Record:
        game, start = self._state.game, self.states[0]
        return records.Record(
            game, self.moves, start, tags, end_on_repetition=ends_on_repetition(self._state.game)
        )

    def _obey(self, line: str) -> None:
        word, _, rest = line.partition(" ")
        match word.lower(), rest.strip():
            case "quit" | "q" | "exit", "":
                raise EOFError
            case "help" | "?", "":
                print(HELP)
            case "rules", "":
                self._rules()
            case "hint" | "h", "":
                self._hint()
            case "undo" | "u", "":
                self._undo()
            case "save" | "s", name:
                self._save_as(name.strip("\"'"))
            case typed, "" if typed in (*_LETTERS, *_COLUMNS):
                self._sow(typed)
            case _:
                print("Type a pit's letter, or rules, hint, undo, save FILE, help or quit.")

    def _sow(self, typed: str) -> None:
        turn = self._state.turn
        if typed in _COLUMNS:
            column, pits = _COLUMNS.index(typed), self._state.game.pits
            action = pits - 1 - column if turn and column < pits else column
        else:
            action = _LETTERS.index(typed)
        try:
            read_move(self._state, move_letter(turn, action))
        except IllegalMoveError as reason:
            print(f"Cannot play {move_letter(turn, action)}: {reason}.")
        else:
            self._move(action)

    def _rules(self) -> None:
        game = self._state.game
        print(rulebook.title(game))
        for topic, text in rulebook.rules(game, ends_on_repetition(game)).items():
            print("", textwrap.fill(f"{topic}. {text}", 80), sep="\n")
        print()

    def _hint(self) -> None:
        if self._state.over:
            print("There is no move to choose.")
            return
        before = CLOCK.compilations
        found = hint(self._state, self.hint_seconds, self._history)
        if CLOCK.compilations != before:  # A hint times itself, so compiling used up its time.
            found = hint(self._state, self.hint_seconds, self._history)
        print("With perfect play:" if found.exact else "Estimates, from -1 (loss) to +1 (win):")
        for action, value in sorted(found.values.items(), key=lambda item: -item[1]):
            worth = _RESULTS[int(value)] if found.exact else f"{value:+z.3g}"
            print(f"  {move_letter(self._state.turn, action)}  {worth}")

    def _undo(self) -> None:
        by_people = [n for n, state in enumerate(self.states[:-1]) if not self.agents[state.turn]]
        if not by_people:
            print("There is no move of yours to take back.")
            return
        last = by_people[-1]
        letter = move_letter(self.states[last].turn, self.moves[last])
        del self.states[last + 1 :], self.moves[last:]
        self._show([f"Took back {letter}.", *situation(self._state, self._names)])

    def _save_as(self, name: str) -> None:
        try:
            if path := user_path(name) if name else self.save_path:
                self.save(path)
            else:
                print("Name the file: save game.ogn")
        except (OSError, ValueError, RuntimeError) as error:
            print(f"Not saved: {printable(str(error))}.")
