// Who played: as a record's South and North tags say it, and as the page shows it.
// A side that changed hands reads "easy, then minimax:25 from move 14". The last name is whoever
// holds the side now, so its move may be the one that is still to be played.

import { shortened } from "./dom.js";
import { HUMAN, holder, statedResult } from "./game.js";

const SIDES = ["South", "North"];
const HANDOVER = /, then (.+?) from move (\d+)(?=, then |$)/g;
const LONGEST_NAME = 40;

// `oware play` writes it without a capital.
const isHuman = (name) => name?.toLowerCase() === HUMAN.toLowerCase();
const isSame = (one, other) => one === other || (isHuman(one) && isHuman(other));
const bothSides = (find) => [find(0), find(1)];

/** Whether every move is one that the game was uploaded with. */
const withinRecord = (game) => game.moves.length <= (game.recorded ?? -1);

/** Who the tags say held `side` at the move with this index, if the game has tags. */
export function tagged({ tags }, side, index = Infinity) {
  const tag = tags[SIDES[side]];
  if (tag === undefined) return undefined;
  const handover = [...tag.matchAll(HANDOVER)].findLast(([, , move]) => Number(move) <= index + 1);
  return handover ? handover[1] : tag.split(HANDOVER)[0];
}

/** The game with `played` filled in for moves that came without: a record's, or an old save's. */
export function credited(game, view) {
  const credit = (side, n) => ({ side, by: tagged(game, side, n) ?? holder(game, side) });
  return { ...game, played: view.moves.map(({ player }, n) => game.played[n] ?? credit(player, n)) };
}

/** Whoever moved last for `side`. */
const lastOn = (game, side) =>
  game.played.findLast((who) => who.side === side)?.by ?? tagged(game, side) ?? holder(game, side);

/** Who holds each side now. A record stays its players' own until somebody plays on or takes over. */
function holders(game) {
  const [south, north] = bothSides((side) => lastOn(game, side));
  // A result belongs to those who played for it, unless a late change of seat has muddled the sides.
  const distinct = withinRecord(game) ? !isSame(south, north) : isHuman(south) !== isHuman(north);
  if (game.over && distinct) return [south, north];
  if (withinRecord(game)) return bothSides((side) => tagged(game, side) ?? lastOn(game, side));
  return bothSides((side) => holder(game, side));
}

/** Whose game it is. A record's result, such as a resignation's, is not about those who take over. */
export const players = (game) => (statedResult(game) ? bothSides((side) => lastOn(game, side)) : holders(game));

/** The South and North tags: who played each move, and who holds each side `now`. */
export function playerTags(game, now = holders(game)) {
  const tag = (side) => {
    const own = game.played.map((who, n) => ({ ...who, n })).filter((who) => who.side === side);
    const spells = [...own, { by: now[side], n: game.moves.length }];
    const original = tagged(game, side, -1);
    if (original && !own.length) spells.unshift({ by: original });
    const [first, ...later] = spells.filter(({ by }, n) => !isSame(by, spells[n - 1]?.by));
    return first.by + later.map(({ by, n }) => `, then ${by} from move ${n + 1}`).join("");
  };
  return { South: tag(0), North: tag(1) };
}

/** The game with another opponent or seat, from the next move on. An upload's tags say so too. */
export function handedOver(game, opponent, seat) {
  const changed = { ...game, opponent, seat };
  if (game.recorded === null) return changed;
  const now = bothSides((side) => holder(changed, side));
  return { ...changed, tags: { ...game.tags, ...playerTags(changed, now) } };
}

/** The side of a record that the person holds, or undefined unless it names just one. */
export function ownSide(game) {
  const own = [0, 1].filter((side) => isHuman(tagged(game, side)));
  return own.length === 1 ? own[0] : undefined;
}

/** Names to show. `opponents` are entries of the menu, which give agents their labels. */
export function namer(game, opponents) {
  const labels = new Map(opponents.map(({ name, label }) => [name, label]));
  return (by, side) => {
    const nameless = by === "?" || (by === game.tags.South && by === game.tags.North);
    if (nameless) return SIDES[side];
    return isHuman(by) ? "You" : shortened(labels.get(by) ?? by, LONGEST_NAME);
  };
}

/** The names of the two `sides`, of each move's player, and of the computer. */
export function namesIn(game, opponents) {
  const name = namer(game, opponents);
  const browsing = withinRecord(game) && ownSide(game) === undefined;
  const standing = game.over || statedResult(game) || browsing;
  return {
    sides: (standing ? players(game) : bothSides((side) => holder(game, side))).map(name),
    movers: game.played.map(({ side, by }) => name(by, side)),
    opponent: name(game.opponent, 1 - game.seat),
  };
}

/** Who won, by a result such as "25-23", "0-1" or "1/2-1/2". */
export function verdict(result, names) {
  const [south, north] = result.split("-").map((score) => parseInt(score));
  return south === north ? "A draw" : `${names[south > north ? 0 : 1]} won`;
}
