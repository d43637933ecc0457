import random
import re
from collections import Counter

import pytest
import reference

from oware_cli.narration import narrate, situation, trace, traces
from oware_env import IllegalMoveError, Oware, make_game
from oware_env.records import Record

NAMES = ("You", "Easy")
KEPT = "so each side kept its own row."


@pytest.mark.parametrize(
    ("game", "position", "action", "sentences"),
    [
        ("oware", "4-4-4-4-4-4-4-4-4-4-4-4-0-0-S", 0, []),
        (
            "oware",
            "4-0-0-0-0-2-1-2-5-0-0-0-17-17-S",
            5,
            ["You captured 5 seeds: the last seed made 3 in pit b, and pit a before it held 2."],
        ),
        (
            "oware",
            "1-4-0-0-0-0-3-0-0-0-0-1-20-19-N",
            5,
            ["Easy captured 2 seeds: the last seed made 2 in pit A."],
        ),
        (
            "oware",
            "4-0-0-0-0-2-1-2-0-0-0-0-20-19-S",
            5,
            ["Grand slam: that move would take every seed in the other row, so it takes none."],
        ),
        (
            "oware",
            "0-0-0-0-0-1-3-0-0-0-0-4-20-20-S",
            5,
            ["Easy must feed the empty row: only moves that reach it are legal."],
        ),
        (
            "oware",
            "0-0-0-0-0-1-3-0-0-0-0-0-24-20-S",
            5,
            [
                f"Easy had no move that could feed the empty row, {KEPT}",
                "Easy kept 4 seeds.",
                "The game is a draw, 24 to 24.",
            ],
        ),
        (
            "oware",
            "4-0-0-0-0-1-1-0-5-0-0-0-24-13-S",
            5,
            [
                "You captured 2 seeds: the last seed made 2 in pit a.",
                "A store holds more than half of the 48 seeds.",
                "You won, 26 to 13.",
            ],
        ),
        (
            "oware",
            "1-0-0-0-0-0-3-0-0-0-0-0-22-22-S-59",
            0,
            [
                f"60 moves in a row captured nothing, {KEPT}",
                "You kept 1 seed.",
                "Easy kept 3 seeds.",
                "Easy won, 25 to 23.",
            ],
        ),
        (
            "oware:grand_slam=capture",
            "4-0-0-0-0-1-1-0-0-0-0-0-20-22-S",
            5,
            [
                "You captured 2 seeds: the last seed made 2 in pit a.",
                "Grand slam: that move took every seed in the other row.",
                f"Easy had no seed left to play, {KEPT}",
                "You kept 4 seeds.",
                "You won, 26 to 22.",
            ],
        ),
        (
            "kalah",
            "4-4-4-4-4-4-4-4-4-4-4-4-0-0-S",
            2,
            ["You earned an extra move: the last seed fell in the store."],
        ),
        (
            "kalah:capture_empty=true",
            "1-0-3-0-0-0-4-0-0-0-0-0-20-20-S",
            0,
            ["You captured 1 seed: the last seed fell in the empty pit B, with nothing opposite."],
        ),
        (
            "awari",
            "2-0-0-4-0-0-0-1-0-0-0-3-13-13-N",
            1,
            [
                "Easy captured 5 seeds: the last seed fell in the empty pit c, "
                "opposite 4 seeds in pit D."
            ],
        ),
        (
            "kalah",
            "0-0-0-0-0-1-7-0-0-0-0-0-20-20-S",
            5,
            [f"A row is empty, {KEPT}", "Easy kept 7 seeds.", "Easy won, 27 to 21."],
        ),
        (
            "awari",
            "0-0-0-0-0-1-7-0-0-0-0-0-14-14-S",
            5,
            [
                "A row is empty, and the seeds left on the board count for nobody.",
                "You won, 15 to 14.",
            ],
        ),
    ],
)
def test_a_move_is_told_in_plain_sentences(game, position, action, sentences):
    assert narrate(trace(make_game(game).position(position), action), NAMES) == sentences


def test_a_repetition_is_told_as_an_ending():
    start = Oware().position("1-0-0-0-0-0-1-0-0-0-0-0-24-22-S")
    circled = Record(Oware(), [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5], start, end_on_repetition=True)
    assert narrate(traces(circled)[-1], NAMES) == [
        f"The position repeated, {KEPT}",
        "You kept 1 seed.",
        "Easy kept 1 seed.",
        "You won, 25 to 23.",
    ]


def test_a_start_that_is_already_over_is_told_without_a_last_move():
    start = Oware().position("0-0-0-0-0-0-3-0-0-0-0-0-24-21-S")
    assert situation(start, NAMES) == [
        f"You had no seed to play, or none that could feed the other row, {KEPT}",
        "The game is a draw, 24 to 24.",
    ]


def test_an_illegal_move_is_not_told():
    with pytest.raises(IllegalMoveError):
        trace(Oware().initial_state(), 6)


@pytest.mark.parametrize("name", ["oware", "awari:seeds=6", "kalah:seeds=6,capture_empty=true"])
def test_acting_out_a_trace_seed_by_seed_gives_the_next_state(name):
    game, rng = make_game(name), random.Random(0)
    for _ in range(30):
        state = game.initial_state()
        while not state.over:
            move = trace(state, rng.choice(game.legal_moves(state)))
            holes = [*state.board, *state.stores]
            assert holes[move.origin] == len(move.path)
            holes[move.origin] = 0
            for hole in move.path:
                holes[hole] += 1
            for pit, seeds in move.captured.items():
                holes[12 + state.turn] += seeds
                holes[pit] -= seeds
            for pit, seeds in move.swept.items():
                holes[12 + pit // 6] += seeds
                holes[pit] -= seeds
            state = move.after
            assert holes == [*state.board, *state.stores]
            assert state.over or not move.swept


class Facts:
    """What the reference rules say about a move. Each method judges one kind of sentence."""

    def __init__(self, game, before, action):
        self.game, self.before, self.me = game, before, before.turn
        self.after = reference.play(game, before, action)
        self.sown, self.last = self._sow(action)
        self.pits = {letter: pit for pit, letter in enumerate(letters(game))}
        self.left = list(self.sown[: 2 * game.pits])
        self.taken = {pit: self.left[pit] for pit in self._captured(action)}
        for pit in self.taken:
            self.left[pit] = 0
        self.rows = [reference.seeds_of(self.left, player) for player in (0, 1)]

    def _sow(self, action):
        """The pits and then the stores once the seeds have fallen, and where the last fell."""
        n, holes = self.game.pits, [*self.before.board, *self.before.stores]
        origin = n * self.me + action
        ring = [*range(n), 2 * n, *range(n, 2 * n), 2 * n + 1]
        skipped = {"oware": {origin, 2 * n, 2 * n + 1}, "kalah": {2 * n + 1 - self.me}, "awari": ()}
        onwards = (ring * 40)[ring.index(origin) + 1 :]
        path = [hole for hole in onwards if hole not in skipped[self.game.name]][: holes[origin]]
        holes[origin] = 0
        for hole in path:
            holes[hole] += 1
        return holes, path[-1]

    def _captured(self, action):
        self.slam = False
        if self.game.name == "oware":
            _, chain, self.slam = reference.sow_oware(self.before, action)
            return [] if self.slam and self.game.grand_slam == "void" else chain
        if self.last not in reference.row(self.before.board, self.me) or self.sown[self.last] > 1:
            return []
        opposite = 2 * self.game.pits - 1 - self.last
        if self.sown[opposite]:
            return [self.last, opposite]
        return [self.last] if getattr(self.game, "capture_empty", False) else []

    def due(self):
        """How many sentences the move needs."""
        count = bool(self.taken) + self.slam
        if not self.after.over:
            return count + (self.after.turn == self.me) + (self.rows[self.me] == 0)
        swept = not any(self.after.board)
        return count + 2 + (sum(map(bool, self.rows)) if swept else 0)

    def capture(self, who, total, pits):
        said = [(self.pits[letter], int(seeds)) for letter, seeds in pits]
        right = said == list(self.taken.items()) and said[0][0] == self.last
        return right and who == NAMES[self.me] and int(total) == sum(self.taken.values())

    def one_pit(self, who, total, seeds, letter):
        return self.capture(who, total, [(letter, seeds)])

    def chain(self, who, total, seeds, letter, earlier, held):
        rest = zip(re.split(", | and ", earlier), re.split(", | and ", held), strict=True)
        return self.capture(who, total, [(letter, seeds), *rest])

    def opposite(self, who, total, letter, seeds, facing):
        return self.capture(who, total, [(letter, 1), (facing, seeds)])

    def nothing_opposite(self, who, total, letter):
        return self.capture(who, total, [(letter, 1)])

    def void_slam(self):
        return self.slam and not self.taken

    def slam_taken(self):
        return self.slam and self.rows[1 - self.me] == 0

    def forced_slam(self):
        anything = Oware(pits=self.game.pits, seeds=self.game.seeds)
        moves = reference.legal_moves(anything, self.before)
        return self.slam_taken() and all(reference.sow_oware(self.before, a)[2] for a in moves)

    def extra_move(self, who):
        in_store = self.last == 2 * self.game.pits + self.me
        return in_store and who == NAMES[self.after.turn] == NAMES[self.me]

    def must_feed(self, who):
        moves = reference.legal_moves(self.game, self.after)
        fed = [reference.sow_oware(self.after, a)[0] for a in moves]
        reach = all(reference.seeds_of(board, self.me) for board in fed)
        return who == NAMES[self.after.turn] and self.rows[self.me] == 0 and reach

    def majority(self, total):
        unswept = list(self.after.board) == self.left
        return unswept and 2 * max(self.after.stores) > int(total) == self.game.total_seeds

    def quiet(self, moves):
        return self.after.quiet == int(moves) == self.game.quiet_limit and self._swept()

    def cannot_feed(self, who):
        live = self.after._replace(board=tuple(self.left), over=False)
        stuck = self.rows[1 - self.me] > 0 and not reference.legal_moves(self.game, live)
        return who == NAMES[1 - self.me] and self.rows[self.me] == 0 and stuck and self._swept()

    def no_seed(self, who):
        return who == NAMES[1 - self.me] and self.rows[1 - self.me] == 0 and self._swept()

    def empty_row(self):
        return 0 in self.rows and self._swept()

    def empty_row_unswept(self):
        return 0 in self.rows and self.after.over and list(self.after.board) == self.left

    def kept(self, who, seeds):
        return self.rows[NAMES.index(who)] == int(seeds) and self._swept()

    def won(self, who, high, low):
        winner = NAMES.index(who)
        scores = self.after.stores[winner], self.after.stores[1 - winner]
        return reference.result(self.after, winner) == 1 and scores == (int(high), int(low))

    def draw(self, one, other):
        return self.after.over and self.after.stores == (int(one), int(one)) == (int(other),) * 2

    def _swept(self):
        stores = self.sown[-2:]
        stores[self.me] += sum(self.taken.values())
        return self.after.stores == (stores[0] + self.rows[0], stores[1] + self.rows[1])


def letters(game):
    return "ABCDEF"[: game.pits] + "abcdef"[: game.pits]


TOOK = r"(\w+) captured (\d+) seeds?: the last seed"
SLAM = "Grand slam: that move"
SENTENCES = {
    rf"{TOOK} made (\d) in pit (\w)\.": Facts.one_pit,
    rf"{TOOK} made (\d) in pit (\w), and pits? (.+) before it held (.+)\.": Facts.chain,
    rf"{TOOK} fell in the empty pit (\w), opposite (\d+) seeds? in pit (\w)\.": Facts.opposite,
    rf"{TOOK} fell in the empty pit (\w), with nothing opposite\.": Facts.nothing_opposite,
    rf"{SLAM} would take every seed in the other row, so it takes none\.": Facts.void_slam,
    rf"{SLAM} took every seed in the other row\.": Facts.slam_taken,
    rf"{SLAM} took every .*, and no other kind of move was left\.": Facts.forced_slam,
    r"(\w+) earned an extra move: the last seed fell in the store\.": Facts.extra_move,
    r"(\w+) must feed the empty row: only moves that reach it are legal\.": Facts.must_feed,
    r"A store holds more than half of the (\d+) seeds\.": Facts.majority,
    rf"(\d+) moves in a row captured nothing, {KEPT}": Facts.quiet,
    rf"(\w+) had no move that could feed the empty row, {KEPT}": Facts.cannot_feed,
    rf"(\w+) had no seed left to play, {KEPT}": Facts.no_seed,
    rf"A row is empty, {KEPT}": Facts.empty_row,
    r"A row is empty, and the seeds left on the board count for nobody\.": Facts.empty_row_unswept,
    r"(\w+) kept (\d+) seeds?\.": Facts.kept,
    r"(\w+) won, (\d+) to (\d+)\.": Facts.won,
    r"The game is a draw, (\d+) to (\d+)\.": Facts.draw,
}


@pytest.mark.slow
def test_every_sentence_about_a_move_is_true_and_none_is_missing():
    heard = Counter()
    for game in reference.VARIANTS:
        rng = random.Random(0)
        for _ in range(40):
            state = game.initial_state()
            for _ in range(300):  # With no quiet limit, a game may never end.
                action = rng.choice(game.legal_moves(state))
                facts, move = Facts(game, reference.plain(state), action), trace(state, action)
                told = narrate(move, NAMES)
                assert len(told) == facts.due(), (state, action, told)
                for sentence in told:
                    [(match, judge)] = [
                        (match, judge)
                        for pattern, judge in SENTENCES.items()
                        if (match := re.fullmatch(pattern, sentence))
                    ]
                    assert judge(facts, *match.groups()), (state, action, sentence)
                    heard[judge] += 1
                if (state := move.after).over:
                    break
    assert heard.keys() == set(SENTENCES.values())
