"""Someone who has read only the rules' text must play as the reference rules do."""

import itertools
import random
import re
from collections import defaultdict

import pytest
import reference
from reference import Plain, row, seeds_of

from oware_cli import rulebook
from oware_env import Awari, Kalah, Oware, make_game
from oware_env.records import Record

GAMES = [*reference.VARIANTS, Oware(1), Oware(grand_slam="capture"), Oware(pits=3, seeds=2)]

# What each sentence teaches. A sentence that is not here fails the tests.
READINGS = {
    "board": r"Each player has a store and a row of (\d) pits, which start with (\d) seeds? each",
    "fuller_wins": "Whoever ends with more seeds in their store wins, and equal stores draw",
    "anticlockwise": "On your turn, lift all the seeds from one of your pits and drop them one by "
    "one into the pits that follow, anticlockwise",
    "no_store": "The stores are skipped",
    "both_stores": "Both stores get a seed as you pass them",
    "own_store": "Your store gets a seed as you pass it, but your opponent's is skipped",
    "again": "If the last seed falls in your store, you move again",
    "skips_origin": r"A sowing of (\d+) or more seeds goes right round the board, and always skips "
    "the pit that it came from",
    "sows_origin": "A sowing that goes right round the board also sows the pit it came from",
    "makes": r"If your last seed makes (\d) or (\d) in one of your opponent's pits, those seeds go "
    "to your store",
    "chain": r"So do those of the pit before it if it holds (\d) or (\d), and so on back along "
    "that row, stopping at the first pit that holds any other number",
    "opposite": "If your last seed falls in an empty pit of your own row, it goes to your store "
    "with all the seeds in the pit opposite",
    "needs_seeds": "If the pit opposite is empty, nothing is captured",
    "needs_none": "If the pit opposite is empty, your last seed still goes to your store",
    "slam": "A move that would capture every seed in your opponent's row is a grand slam",
    "slam_void": "It may be played, but it captures nothing",
    "slam_takes": "It may be played, and it captures them all",
    "slam_last": "It may be played only if you have no other kind of move, and then it captures",
    "feed": "If your opponent's row is empty you must feed it, by playing a pit whose seeds reach "
    "that row",
    "majority": r"The game ends as soon as a store holds (\d+) or more seeds, which is more than "
    r"half of the (\d+)",
    "empty_row": "(?:The game|It also) ends when either row is empty",
    "stuck": "The game also ends if the player to move has no seeds, or must feed and cannot",
    "quiet": r"It also ends after (\d+) moves in a row that capture nothing, counting both "
    "players' moves",
    "any_quiet": "It also ends after any move that captures nothing",
    "repeats": "It also ends if a position comes again, with the same player to move",
    "sweep": "Each player then adds the seeds left in their own row to their store",
    "no_sweep": "The seeds left on the board then count for nobody",
}
ENDINGS = ("majority", "empty_row", "stuck", "quiet", "any_quiet", "repeats")


class Reader:
    """Plays by the sentences that it was given, and knows nothing else about the game."""

    def __init__(self, text):
        self.read, self.sweeps = {}, {}
        for sentence in text.removesuffix(".").split(". "):
            [(fact, numbers)] = [
                (fact, tuple(map(int, match.groups())))
                for fact, pattern in READINGS.items()
                if (match := re.fullmatch(pattern, sentence))
            ]
            self.read[fact] = numbers
            if fact in ("sweep", "no_sweep"):  # It is about the endings since the last such one.
                unsettled = (e for e in ENDINGS if e in self.read and e not in self.sweeps)
                self.sweeps |= dict.fromkeys(unsettled, fact == "sweep")
        self.pits, seeds = self.read["board"]
        self.start = Plain((seeds,) * 2 * self.pits, (0, 0), 0, 0, False)

    def knows(self, *facts):
        """The one of these alternatives that the text states."""
        [fact] = [fact for fact in facts if fact in self.read]
        return fact

    def sow(self, state, action):
        """The pits and then the stores, and the hole of the last seed."""
        n, me, holes = self.pits, state.turn, [*state.board, *state.stores]
        origin = n * me + action
        hand, holes[origin] = holes[origin], 0
        stores = {"no_store": [], "own_store": [2 * n + me], "both_stores": [2 * n, 2 * n + 1]}
        sown = [*range(2 * n), *stores[self.knows(*stores)]]
        if self.knows("skips_origin", "sows_origin") == "skips_origin":
            assert self.read["skips_origin"] == (len(sown),)
            sown.remove(origin)
        self.knows("anticlockwise")
        ring = [*range(n), 2 * n, *range(n, 2 * n), 2 * n + 1]
        onwards = itertools.islice(itertools.cycle(ring), ring.index(origin) + 1, None)
        for last in itertools.islice(filter(sown.__contains__, onwards), hand):
            holes[last] += 1
        return holes, last

    def threatened(self, state, holes, last):
        if self.knows("makes", "opposite") == "makes":
            pits, counts = [], self.read["makes"]
            while last in row(state.board, 1 - state.turn) and holes[last] in counts:
                pits.append(last)
                last, counts = last - 1, self.read.get("chain", ())
            return pits
        if last not in row(state.board, state.turn) or holes[last] > 1:
            return []
        opposite = 2 * self.pits - 1 - last
        if holes[opposite] or self.knows("needs_seeds", "needs_none") == "needs_none":
            return [last, opposite]
        return []

    def slam_rule(self, state, action):
        """What the text says of this move, if it is a grand slam."""
        holes, last = self.sow(state, action)
        taken = sum(holes[pit] for pit in self.threatened(state, holes, last))
        if "slam" in self.read and taken == seeds_of(holes[:-2], 1 - state.turn):
            return self.knows("slam_void", "slam_takes", "slam_last")
        return None

    def legal_moves(self, state):
        moves = [a for a, pit in enumerate(row(state.board, state.turn)) if state.board[pit]]
        if "feed" in self.read and not seeds_of(state.board, 1 - state.turn):
            moves = [a for a in moves if seeds_of(self.sow(state, a)[0][:-2], 1 - state.turn)]
        return tuple([a for a in moves if self.slam_rule(state, a) != "slam_last"] or moves)

    def play(self, states, action):
        state = states[-1]
        holes, last = self.sow(state, action)
        void = self.slam_rule(state, action) == "slam_void"
        taken = [] if void else self.threatened(state, holes, last)
        store = 2 * self.pits + state.turn
        for pit in taken:
            holes[store] += holes[pit]
            holes[pit] = 0
        turn = state.turn if "again" in self.read and last == store else 1 - state.turn
        quiet = 0 if taken else state.quiet + 1
        after = Plain(tuple(holes[:-2]), tuple(holes[-2:]), turn, quiet, False)
        ending = next((e for e in ENDINGS if e in self.read and self.ends(e, after, states)), None)
        if ending is None:
            return after
        return reference.swept(after) if self.sweeps[ending] else after._replace(over=True)

    def ends(self, ending, state, earlier):
        match ending:
            case "majority":
                enough, total = self.read[ending]
                assert total == sum(self.start.board) < 2 * enough
                return max(state.stores) >= enough
            case "empty_row":
                return not (seeds_of(state.board, 0) and seeds_of(state.board, 1))
            case "stuck":
                return not self.legal_moves(state)
            case "quiet":
                return (state.quiet,) == self.read[ending]
            case "any_quiet":
                return state.quiet > 0
        return any(other[:3] == state[:3] for other in earlier)


def text_of(game, end_on_repetition):
    return " ".join(rulebook.rules(game, end_on_repetition).values())


def repetition_is_usual(game):
    return getattr(game, "quiet_limit", 0) is None


def play_both_ways(text, game, end_on_repetition, games):
    """Fails at the first difference between the reader's game and the real one."""
    reader, rng = Reader(text), random.Random(0)
    reader.knows("fuller_wins")
    for _ in range(games):
        read, real, moves = [reader.start], reference.plain(game.initial_state()), []
        assert reader.start == real
        while not real.over and len(moves) < 300:  # Some games have no end.
            assert reader.legal_moves(read[-1]) == reference.legal_moves(game, real)
            moves.append(rng.choice(reference.legal_moves(game, real)))
            real = reference.play(game, real, moves[-1])
            if end_on_repetition and any(other[:3] == real[:3] for other in read):
                real = reference.swept(real)
            read.append(reader.play(read, moves[-1]))
            assert read[-1]._replace(quiet=real.quiet) == real
        final = Record(game, moves, end_on_repetition=end_on_repetition).final
        assert reference.plain(final) == real


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_the_text_alone_is_enough_to_play_the_game(game):
    rule = repetition_is_usual(game)
    play_both_ways(text_of(game, rule), game, rule, 40)


@pytest.mark.parametrize(("limit", "rule"), [(None, False), (None, True), (60, True)])
def test_the_text_follows_a_records_own_repetition_rule(limit, rule):
    game = Oware(limit, pits=3, seeds=2)
    play_both_ways(text_of(game, rule), game, rule, 100)


def misstatements(text):
    """The text with one sentence left out, or with one number changed."""
    sentences = text.split(". ")
    for n in range(len(sentences)):
        yield ". ".join(sentences[:n] + sentences[n + 1 :])
    for number in re.finditer(r"\d+", text):
        yield f"{text[: number.start()]}{int(number[0]) + 1}{text[number.end() :]}"


@pytest.mark.parametrize(
    "game",
    [
        Oware(9, pits=3, seeds=2),
        Oware(None, pits=3, seeds=2, grand_slam="forbidden"),
        Awari(pits=3),
        Kalah(pits=3),
    ],
    ids=str,
)
def test_any_sentence_left_out_or_number_changed_would_be_noticed(game):
    rule = repetition_is_usual(game)
    for text in misstatements(text_of(game, rule)):
        with pytest.raises((AssertionError, KeyError, ValueError)):
            play_both_ways(text, game, rule, 200)


def test_each_set_of_options_has_a_title_of_its_own_in_words():
    sizes = [{"pits": pits, "seeds": seeds} for pits in range(2, 7) for seeds in range(1, 7)]
    kinds = [Oware(n, grand_slam=rule) for n in (None, 1, 60) for rule in ("void", "forbidden")]
    kinds += [Oware(grand_slam="capture"), Awari(), Kalah(), Kalah(capture_empty=True)]
    titled = defaultdict(list)
    for kind, size in itertools.product(kinds, sizes):
        titled[rulebook.title(game := make_game(kind, **size))].append(game)
    assert len(titled) == len(kinds) * len(sizes)
    assert all(re.fullmatch(r"[A-Za-z\d ,]+", title) for title in titled)
    assert titled["MiniOware"] == [make_game("minioware")]
    assert titled["Awari with 2 pits a side and 1 seed a pit"] == [Awari(1, pits=2)]


@pytest.mark.parametrize("game", GAMES, ids=str)
def test_the_examples_are_real_moves_that_show_their_topics(game):
    examples = rulebook.examples(game)
    assert examples.keys() <= rulebook.rules(game, False).keys()
    assert not examples["Sowing"].captured
    # Nothing can be captured on a first move, and there that limit ends the game.
    assert game == Oware(1) or examples["Capturing"].captured
    for move in examples.values():
        after = reference.play(game, reference.plain(move.before), move.origin)
        assert (move.before.turn, after) == (0, reference.plain(move.after))
