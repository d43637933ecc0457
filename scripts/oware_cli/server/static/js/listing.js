// A game in a line or two, for lists in which it must be told from others.

import { counted, element, shortened } from "./dom.js";
import { namer, players, verdict } from "./players.js";

const LONGEST_TAG = 80;

/** Who played, and below that what else is known. `title` and `result` are the server's summary. */
export function listing(game, { title, result }, opponents, ...more) {
  const name = namer(game, opponents);
  const names = players(game).map(name);
  const tag = (key, prefix = "") => game.tags[key] && prefix + shortened(game.tags[key], LONGEST_TAG);
  const outcome = result && result !== "*" && `${verdict(result, names)} (${result})`;
  const moves = counted(game.moves.length, "move");
  const facts = [tag("Event"), tag("Round", "round "), tag("Date"), outcome, title, moves, ...more];
  const [south, north] = names.map((text) => element("bdi", "", text));
  const details = element("small", "", facts.filter(Boolean).join(" · "));
  return element("span", "listing", south, " against ", north, " ", details);
}
