// Who played: as a record's South and North tags say it, and as the page shows it.
// A side that changed hands reads "easy, then minimax:25 from move 14".

import { HUMAN, holder } from "./game.js";

const SIDES = ["South", "North"];
const HANDOVER = /, then (.+?) from move (\d+)(?=, then |$)/;
const LONGEST_NAME = 40;

// `oware play` writes it without a capital.
const isHuman = (name) => name?.toLowerCase() === HUMAN.toLowerCase();

/** Who the tags say held `side` at the move with this index, if the game has tags. */
export function tagged({ tags }, side, index = Infinity) {
  const [first, ...later] = tags[SIDES[side]]?.split(HANDOVER) ?? [];
  const handover = later.findLastIndex((text, n) => n % 2 && Number(text) <= index + 1);
  return handover < 0 ? first : later[handover - 1];
}

/** The game with `played` filled in for moves that came without: a record's, or an old save's. */
export function credited(game, view) {
  const credit = (side, n) => ({ side, by: tagged(game, side, n) ?? holder(game, side) });
  return { ...game, played: view.moves.map(({ player }, n) => game.played[n] ?? credit(player, n)) };
}

/** The South and North tags for the moves that were played. */
export function playerTags(game) {
  const tag = (side) => {
    const own = game.played.map((who, n) => ({ ...who, n })).filter((who) => who.side === side);
    const [first, ...later] = own.filter(({ by }, n) => by !== own[n - 1]?.by);
    const handovers = later.map(({ by, n }) => `, then ${by} from move ${n + 1}`);
    return (first?.by ?? tagged(game, side, 0) ?? holder(game, side)) + handovers.join("");
  };
  return { South: tag(0), North: tag(1) };
}

/** The side of a record that the person played, or undefined unless it names just one. */
export function ownSide(game) {
  const own = [0, 1].filter((side) => isHuman(tagged(game, side)));
  return own.length === 1 ? own[0] : undefined;
}

/** Whoever moved last for `side`. */
export const lastOn = (game, side) =>
  game.played.findLast((who) => who.side === side)?.by ?? tagged(game, side) ?? holder(game, side);

/** Names to show. `opponents` are entries of the menu, which give agents their labels. */
export function namer(game, opponents) {
  const labels = new Map(opponents.map(({ name, label }) => [name, label]));
  return (by, side) => {
    const nameless = by === "?" || (by === game.tags.South && by === game.tags.North);
    const name = [...(nameless ? SIDES[side] : isHuman(by) ? "You" : (labels.get(by) ?? by))];
    return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME).join("")}…` : name.join("");
  };
}

/** The names of the two `sides` and of each move's player. Once it has `ended`, nobody takes over. */
export function namesIn(game, opponents, ended) {
  const name = namer(game, opponents);
  const browsing = game.moves.length <= (game.recorded ?? -1) && ownSide(game) === undefined;
  return {
    sides: [0, 1].map((side) => name(ended || browsing ? lastOn(game, side) : holder(game, side), side)),
    movers: game.played.map(({ side, by }) => name(by, side)),
    opponent: name(game.opponent, 1 - game.seat),
  };
}
