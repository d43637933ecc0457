// A game as it is saved, and the ways in which it changes. Each gives a new object.
// `game`, `start`, `moves` and `end_on_repetition` are the GameRequest of server/messages.py.

export const HUMAN = "Human";

export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

export function newGame(choices) {
  return {
    id: newId(),
    game: "oware", // With its options.
    start: null, // Position text, or null for the usual start.
    moves: [], // Actions, from 0 to 5.
    end_on_repetition: false,
    played: [], // Each move's `side`, and who it was played `by`. Empty until the server has told the sides.
    comments: {}, // By the index of the move.
    undone: [], // For each Undo, latest last, the moves that it took back: `{action, side, by, comment}`.
    tags: {}, // Those of the uploaded record.
    recorded: null, // How many moves that record had, which is where its Result holds.
    over: false, // Whether the game has ended on the board.
    opponent: "easy", // An agent's name.
    seat: 0, // The person's side: 0 is South.
    saved: 0, // When, in milliseconds since 1970.
    ...choices,
  };
}

/** Who makes the next move for `side`. */
export const holder = (game, side) => (side === game.seat ? HUMAN : game.opponent);

/** The game with another move, which ends the line that Redo would have followed. */
export function withMove(game, side, action, comment) {
  const recorded = game.moves.length < game.recorded ? null : game.recorded;
  return { ...extended(game, [{ action, side, by: holder(game, side), comment }]), undone: [], recorded };
}

/** How many moves come before the latest one of the person's side, or -1. */
export const undoPoint = (game) => game.played.findLastIndex(({ side }) => side === game.seat);

export function undone(game) {
  const length = undoPoint(game);
  const step = game.played.map((who, n) => ({ action: game.moves[n], ...who, comment: game.comments[n] }));
  return {
    ...game,
    moves: game.moves.slice(0, length),
    played: game.played.slice(0, length),
    comments: Object.fromEntries(Object.entries(game.comments).filter(([n]) => n < length)),
    undone: [...game.undone, step.slice(length)],
    over: false,
  };
}

export const redone = (game) => ({ ...extended(game, game.undone.at(-1)), undone: game.undone.slice(0, -1) });

function extended(game, step) {
  const comments = step.map(({ comment }, n) => [game.moves.length + n, comment]);
  return {
    ...game,
    moves: [...game.moves, ...step.map(({ action }) => action)],
    played: [...game.played, ...step.map(({ side, by }) => ({ side, by }))],
    comments: { ...game.comments, ...Object.fromEntries(comments.filter(([, text]) => text)) },
  };
}

/** A record's result, such as a resignation's, while the moves are just those that it came with. */
export const statedResult = (game) => (game.moves.length === game.recorded ? game.tags.Result : undefined);
