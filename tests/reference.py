"""The rules again, slowly and a seed at a time, for the kernels to be compared with."""

import random
from typing import NamedTuple

from oware_env import Awari, Kalah, Oware

VARIANTS = [
    Oware(),
    Oware(quiet_limit=5),
    Oware(quiet_limit=None),
    Awari(),
    Awari(seeds=1),
    Awari(seeds=6),
    Kalah(),
    Kalah(seeds=2, capture_empty=True),
    Kalah(seeds=6),
    Oware(pits=4, seeds=3),
    Oware(7, pits=2, seeds=6, grand_slam="capture"),
    Oware(pits=3, seeds=2, grand_slam="forbidden"),
    Oware(None, seeds=6, grand_slam="forbidden"),
    Awari(pits=3),
    Kalah(pits=5, capture_empty=True),
]


class Plain(NamedTuple):
    board: tuple
    stores: tuple
    turn: int
    quiet: int
    over: bool


def plain(state):
    return Plain(state.board, state.stores, state.turn, state.quiet, state.over)


def row(board, player):
    pits = len(board) // 2
    return range(pits * player, pits * player + pits)


def seeds_of(board, player):
    return sum(board[pit] for pit in row(board, player))


def legal_moves(game, state):
    if state.over:
        return ()
    own = [state.board[pit] for pit in row(state.board, state.turn)]
    must_feed = game.name == "oware" and seeds_of(state.board, 1 - state.turn) == 0
    moves = [a for a, n in enumerate(own) if n > 0 and (not must_feed or a + n >= game.pits)]
    if game.name == "oware" and game.grand_slam == "forbidden":
        return tuple([a for a in moves if not sow_oware(state, a)[2]] or moves)
    return tuple(moves)


def play(game, state, action):
    return (play_oware if game.name == "oware" else play_kalah)(game, state, action)


def swept(state):
    stores = tuple(state.stores[p] + seeds_of(state.board, p) for p in (0, 1))
    return state._replace(board=(0,) * len(state.board), stores=stores, over=True)


def sow_oware(state, action):
    """The board, the pits that the last seed would capture, and whether that is a grand slam."""
    board, me = list(state.board), state.turn
    origin = pit = row(board, me)[action]
    hand, board[origin] = board[origin], 0
    while hand:
        pit = (pit + 1) % len(board)
        if pit != origin:
            board[pit] += 1
            hand -= 1
    chain = []
    while pit in row(board, 1 - me) and board[pit] in (2, 3):
        chain.append(pit)
        pit -= 1
    return board, chain, sum(board[pit] for pit in chain) == seeds_of(board, 1 - me)


def play_oware(game, state, action):
    (board, chain, slam), stores, me = sow_oware(state, action), list(state.stores), state.turn
    if slam and game.grand_slam == "void":
        chain = []
    for pit in chain:
        stores[me] += board[pit]
        board[pit] = 0
    after = Plain(tuple(board), tuple(stores), 1 - me, 0 if chain else state.quiet + 1, False)
    if max(stores) > game.pits * game.seeds:
        return after._replace(over=True)
    if after.quiet == game.quiet_limit or not legal_moves(game, after):
        return swept(after)
    return after


def play_kalah(game, state, action):
    me, n = state.turn, game.pits
    ring = [*state.board[:n], state.stores[0], *state.board[n:], state.stores[1]]
    my_store, their_store = (n, 2 * n + 1) if me == 0 else (2 * n + 1, n)
    place = (n + 1) * me + action
    hand, ring[place] = ring[place], 0
    while hand:
        place = (place + 1) % len(ring)
        if game.name == "awari" or place != their_store:
            ring[place] += 1
            hand -= 1
    landed_alone = (n + 1) * me <= place < my_store and ring[place] == 1
    if landed_alone and (ring[2 * n - place] or getattr(game, "capture_empty", False)):
        ring[my_store] += 1 + ring[2 * n - place]
        ring[place] = ring[2 * n - place] = 0
    board, stores = (*ring[:n], *ring[n + 1 : -1]), (ring[n], ring[-1])
    after = Plain(board, stores, me if place == my_store else 1 - me, 0, False)
    empty_row = 0 in (seeds_of(board, 0), seeds_of(board, 1))
    if game.name == "awari":
        return after._replace(over=empty_row or max(stores) > n * game.seeds)
    return swept(after) if empty_row else after


def result(state, player=0):
    lead = state.stores[player] - state.stores[1 - player]
    return (lead > 0) - (lead < 0) if state.over else 0


def observation(game, state, encoding, player):
    pits = [state.board[pit] for side in (player, 1 - player) for pit in row(state.board, side)]
    seeds = [*pits, state.stores[player], state.stores[1 - player]]
    limit = getattr(game, "quiet_limit", None)
    counts = [count / sum(seeds) for count in seeds]
    counts += [state.quiet / limit if limit else 0, float(state.turn == player and not state.over)]
    slots = [float(slot == min(count, 15)) for count in pits for slot in range(16)]
    cells = [
        [*slots[16 * pit :][:16], counts[pit], counts[-4 + pit // game.pits], *counts[-2:]]
        for pit in range(len(pits))
    ]
    planes = [number for cell in cells for number in cell]
    return {"counts": counts, "onehot": slots + counts, "planes": planes}[encoding]


def store_lead(state, player):
    return state.stores[player] - state.stores[1 - player]


def positional(state, player):
    if state.over:
        return 10 * store_lead(state, player) + 1000 * result(state, player)
    own, other = ([state.board[pit] for pit in row(state.board, p)] for p in (player, 1 - player))
    return (
        10 * store_lead(state, player) + sum(own) - sum(other) + 2 * (other.count(0) - own.count(0))
    )


def move_values(game, state, depth, score=store_lead):
    """Unpruned minimax: each move's score for the mover, `depth` moves ahead."""
    values = {}
    for action in legal_moves(game, state):
        after = play(game, state, action)
        if depth == 1 or after.over:
            values[action] = score(after, state.turn)
        else:
            best = max(move_values(game, after, depth - 1, score).values())
            values[action] = best if after.turn == state.turn else -best
    return values


def random_states(game, count, seed=0):
    """Live states: from random games, and from scattering seeds, which reaches odd corners."""
    rng, states, state = random.Random(seed), [], game.initial_state()
    while len(states) < count:
        if state.over:
            state = game.initial_state() if rng.random() < 0.2 else scattered(game, rng)
            continue
        states.append(state)
        for _ in range(rng.randint(1, 12)):
            if not state.over:
                state = game.play(state, rng.choice(game.legal_moves(state)))
    return states


def mixed_states(game, count, seed=0):
    """As many live states, and among them the ends of random games from a quarter of those."""
    rng, states = random.Random(seed), random_states(game, count, seed)
    for state in states[::4]:
        while not state.over:
            state = game.play(state, rng.choice(game.legal_moves(state)))
        states.append(state)
    rng.shuffle(states)
    return states


def scattered(game, rng):
    stores = [rng.randint(0, game.total_seeds // 2) for _ in range(2)]
    board, weights = [0] * 2 * game.pits, [rng.random() ** 3 for _ in range(2 * game.pits)]
    for pit in rng.choices(range(len(board)), weights, k=game.total_seeds - sum(stores)):
        board[pit] += 1
    quiet = rng.randrange(game.quiet_limit or 300) if game.name == "oware" else 0
    return game.position(board, stores, rng.randrange(2), quiet)
