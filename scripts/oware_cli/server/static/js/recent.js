// The list of recent games to go back to.

import * as api from "./api.js";
import { button, byId, counted, element, keepingFocus } from "./dom.js";
import { statedResult } from "./game.js";
import { listing } from "./listing.js";
import { notify } from "./notices.js";
import * as storage from "./storage.js";

let rows = new Map(); // Kept from one showing to the next, so that each is asked about only once.

export function showRecent(match) {
  const games = storage.recent(match.game).filter(storage.begun);
  const keys = games.map(({ id, saved }) => `${id} ${saved}`);
  if (keys.join() === [...rows.keys()].join()) return;
  rows = new Map(keys.map((key, n) => [key, rows.get(key) ?? row(games[n], match)]));
  keepingFocus(() => {
    byId("recent-card").hidden = !games.length;
    byId("recent").replaceChildren(...rows.values());
  });
}

function row(game, match) {
  const when = new Date(game.saved).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const undone = game.undone.length && `${game.undone.flat().length} undone`;
  const text = (summary) => listing(game, summary, match.opponents, undone, game.over && "finished", `saved ${when}`);
  const open = button(game.over ? "Open" : "Resume", () => match.goBackTo(game));
  const node = element("li", "", text({}), open, button("Remove", () => remove(game, match)));
  api.summary(game).then(
    ({ title, result }) => node.firstChild.replaceWith(text({ title, result: statedResult(game) ?? result })),
    () => {}, // Opening the game says what is wrong with it.
  );
  return node;
}

function remove(game, match) {
  storage.forget(game);
  showRecent(match);
  const restore = () => {
    storage.keep(game);
    showRecent(match);
  };
  const text = `Removed a game of ${counted(game.moves.length, "move")}.`;
  notify(text, { topic: game.id, actions: { "Put it back": restore } }).querySelector("button").focus();
}
