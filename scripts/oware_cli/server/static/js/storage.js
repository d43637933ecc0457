// Saved games. Each has a key of its own, so that no tab can write over another's game, and the one
// in play is also under KEY. Each is the fields of game.js and a `version`. Only their shape is
// checked here: the server judges the moves.

import { newGame, newId } from "./game.js";

export const KEY = "oware-env.game";
const RECENT = "oware-env.recent.";
const VISITED = "oware-env.visited";
const VERSION = 2;
const FINISHED_KEPT = 5;

export const DAMAGED = "The saved game was damaged, so this is a new one.";
const NEWER = "The saved game is from a newer version of oware-env. Upgrade to resume it.";

const unstored = new Map(); // What the browser refused to keep lasts as long as the page.

/** Whether a reload would lose something. */
export const failing = () => unstored.size > 0;

export const isFirstVisit = () => read(KEY) === null && read(VISITED) === null;

export const noteVisit = () => attempt(() => localStorage.setItem(VISITED, "true"));

/** The game in play: `{game}`, `{problem}`, or `{}` when nothing is saved. */
export function load() {
  const { game, problem, old } = parse(read(KEY));
  return { game: old ? save(game) : game, problem };
}

/** Make `game` the one in play, and give it back as it was saved. */
export function save(game) {
  const current = read(KEY);
  if (parse(current).problem === NEWER) write(RECENT + newId(), current);
  // A tab that slept through another's moves goes on with a copy.
  const behind = parse(read(RECENT + game.id)).game?.saved > game.saved;
  const saved = keep(behind ? { ...game, id: newId() } : game);
  write(KEY, read(RECENT + saved.id));
  return saved;
}

/** Put `game` among the recent ones. */
export function keep(game) {
  const saved = { ...game, saved: Math.max(Date.now(), game.saved + 1) };
  write(RECENT + game.id, JSON.stringify({ version: VERSION, ...saved }));
  return saved;
}

export function forget({ id }) {
  unstored.delete(RECENT + id);
  attempt(() => localStorage.removeItem(RECENT + id));
}

export const begun = (game) => game.moves.length + game.undone.length > 0 || game.recorded !== null;

/** The games other than `current`, latest first. */
export function recent(current) {
  const keys = new Set([...(attempt(() => Object.keys(localStorage)) ?? []), ...unstored.keys()]);
  return [...keys]
    .flatMap((key) => (key.startsWith(RECENT) && parse(read(key)).game) || [])
    .filter((game) => game.id !== current.id)
    .sort((a, b) => b.saved - a.saved);
}

/** Drop empty games, copies and the older finished games. An unfinished one is never dropped. */
export function tidy(current) {
  const seen = new Set();
  let finished = 0;
  for (const game of recent(current)) {
    const content = JSON.stringify({ ...game, id: null, saved: null });
    if (!begun(game) || seen.has(content) || (game.over && ++finished > FINISHED_KEPT)) forget(game);
    seen.add(content);
  }
}

function parse(text) {
  if (text === null) return {};
  const { version, ...fields } = attempt(() => JSON.parse(text)) ?? {};
  if (Number.isInteger(version) && version > VERSION) return { problem: NEWER };
  const game = version === 1 ? attempt(() => fromVersion1(fields)) : version === VERSION && fields;
  return game && attempt(() => wellFormed(game)) ? { game, old: version === 1 } : { problem: DAMAGED };
}

/** Version 1 had tags only until somebody played on. `played` is filled in once the sides are known. */
function fromVersion1({ game, start, moves, end_on_repetition, comments, tags, opponent, seat }) {
  const recorded = Object.keys(tags).length ? moves.length : null;
  return newGame({ game, start, moves, end_on_repetition, comments, tags, opponent, seat, recorded });
}

const isText = (value) => typeof value === "string";
const isTextMap = (value) => value.constructor === Object && Object.values(value).every(isText);
const isSide = (value) => value === 0 || value === 1;
const isCredit = ({ side, by }) => isSide(side) && isText(by);
const isUndoneMove = (move) => Number.isInteger(move.action) && isCredit(move) && isText(move.comment ?? "");

/** False, or throws, if it is not. */
function wellFormed(game) {
  return (
    [game.id, game.game, game.opponent].every(isText) &&
    Number.isInteger(game.saved) &&
    (game.start === null || isText(game.start)) &&
    game.moves.every(Number.isInteger) &&
    [game.end_on_repetition, game.over].every((flag) => typeof flag === "boolean") &&
    [0, game.moves.length].includes(game.played.length) &&
    game.played.every(isCredit) &&
    isTextMap(game.comments) &&
    Object.keys(game.comments).every((index) => index in game.moves) &&
    game.undone.every((step) => step.every(isUndoneMove)) &&
    isTextMap(game.tags) &&
    (game.recorded === null || Number.isInteger(game.recorded)) &&
    isSide(game.seat)
  );
}

const read = (key) => unstored.get(key) ?? attempt(() => localStorage.getItem(key)) ?? null;

function write(key, text) {
  try {
    localStorage.setItem(key, text);
    unstored.delete(key);
  } catch {
    unstored.set(key, text);
  }
}

function attempt(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}
