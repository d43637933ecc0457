"""Saving the game at the terminal. An earlier game that a person played stays in its file."""

from collections.abc import Sequence
from pathlib import Path

from oware_cli.inputs import agent_files
from oware_env import records
from oware_env._support.outputs import Output, check_outputs
from oware_env._support.seals import write_ogn
from oware_env._support.text import printable
from oware_env.notation import SIDES
from oware_env.records import Record

PERSON = "human"


class Saver:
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
