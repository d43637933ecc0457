// The saved game. Only its shape is checked here: the server judges the moves.

export const KEY = "oware-env.game";
const VERSION = 1;

export const DAMAGED = "The saved game was damaged, so this is a new one.";
const NEWER =
  "The saved game is from a newer version of oware-env. Upgrade to resume it: playing here replaces it.";

export function newGame(choices) {
  const blank = { game: "oware", start: null, moves: [], end_on_repetition: false };
  return { ...blank, comments: {}, tags: {}, opponent: "easy", seat: 0, ...choices };
}

const isText = (value) => typeof value === "string";
const isTextMap = (value) => value?.constructor === Object && Object.values(value).every(isText);

function wellFormed({ game, start, moves, end_on_repetition, comments, tags, opponent, seat }) {
  return (
    isText(game) &&
    (start === null || isText(start)) &&
    Array.isArray(moves) &&
    moves.every(Number.isInteger) &&
    typeof end_on_repetition === "boolean" &&
    isTextMap(comments) &&
    Object.keys(comments).every((index) => index in moves) &&
    isTextMap(tags) &&
    isText(opponent) &&
    (seat === 0 || seat === 1)
  );
}

/** `{game}`, `{problem}`, or `{}` when nothing is saved. */
export function load() {
  try {
    const text = localStorage.getItem(KEY);
    if (text === null) return {};
    const { version, ...game } = JSON.parse(text);
    if (Number.isInteger(version) && version > VERSION) return { problem: NEWER };
    return version === VERSION && wellFormed(game) ? { game } : { problem: DAMAGED };
  } catch (error) {
    return error.name === "SecurityError" ? {} : { problem: DAMAGED };
  }
}

/** False if the browser would not keep it. */
export function save(game) {
  try {
    localStorage.setItem(KEY, JSON.stringify({ version: VERSION, ...game }));
    return true;
  } catch {
    return false;
  }
}
