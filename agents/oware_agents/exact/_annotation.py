"""The mistakes in a game record."""

import re
from collections.abc import Iterable

import numpy as np

from oware_agents.exact._judging import ESTIMATE_NODES, Judge, Mistake
from oware_env import States
from oware_env._support.checks import InputTypeError, shown
from oware_env.kernels.repetition import ends_on_repetition
from oware_env.records import Record

_EARLIER_NOTE = re.compile(
    r" ?(?:Mistake: turns a \w+ into a \w+; \w(?: or \w)* keeps the \w+"
    r"|Probable mistake \(an estimate\): the expected result falls from [-+.\d]+ to [-+.\d]+; "
    r"\w(?: or \w)* looks best)\."
)


def find_mistakes(
    record: Record, *, table_seeds: int | None = None, estimate_nodes: int = ESTIMATE_NODES
) -> list[Mistake]:
    """Both players' mistakes, in order. Those beyond the solver's reach are estimates."""
    judge, states = _judge_and_states(record, table_seeds, estimate_nodes)
    histories = [states[: row + 1] for row in range(len(states))] if _repeats(record) else None
    found = judge.verdicts(states, np.array(record.moves, np.int64), histories)
    rows = np.flatnonzero(found.mistaken).tolist()
    return [found.mistake(row, states[row], row, record.moves[row]) for row in rows]


def exactly_judged(record: Record, table_seeds: int | None) -> int:
    """How many of the record's moves are within the solver's reach."""
    judge, states = _judge_and_states(record, table_seeds, ESTIMATE_NODES)
    return int(judge.is_exact(states).sum())


def annotated(record: Record, mistakes: Iterable[Mistake]) -> Record:
    """The record with a note on each mistake, after any comment that the move already has."""
    comments = {index: _EARLIER_NOTE.sub("", text) for index, text in record.comments.items()}
    for mistake in mistakes:
        comments[mistake.index] = f"{comments.get(mistake.index, '')} {mistake}".strip()
    return Record(
        record.game,
        record.moves,
        record.start,
        record.tags,
        {index: text for index, text in comments.items() if text},
        end_on_repetition=record.end_on_repetition,
    )


def _judge_and_states(
    record: Record, table_seeds: int | None, estimate_nodes: int
) -> tuple[Judge, States]:
    if not isinstance(record, Record):
        raise InputTypeError(f"expected a Record, not {shown(record)}")
    states = States(record.states()[:-1], record.game)
    return Judge(record.game, table_seeds, estimate_nodes, not _repeats(record)), states


def _repeats(record: Record) -> bool:
    """Whether values depend on the game so far."""
    return ends_on_repetition(record.game.rules, record.end_on_repetition)
