// The list of recent games to go back to.

import { button, byId, counted, element } from "./dom.js";
import { notify } from "./notices.js";
import { lastOn, namer } from "./players.js";
import * as storage from "./storage.js";

export function showRecent(match) {
  const games = storage.recent(match.game).filter(storage.begun);
  byId("recent-card").hidden = !games.length;
  byId("recent").replaceChildren(...games.map((game) => item(game, match)));
}

function item(game, match) {
  const name = namer(game, match.opponents);
  const title = match.offered.find((offer) => offer.game === game.game)?.title ?? game.game;
  const players = [0, 1].map((side) => element("bdi", "", name(lastOn(game, side), side)));
  const when = new Date(game.saved).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const undone = game.undone.length && `${game.undone.flat().length} undone`;
  const facts = [title, counted(game.moves.length, "move"), undone, game.over && "finished", when];
  const text = element("span", "", players[0], " against ", players[1]);
  text.append(element("small", "", facts.filter(Boolean).join(" · ")));
  const open = button(game.over ? "Open" : "Resume", () => match.goBackTo(game));
  return element("li", "", text, open, button("Remove", () => remove(game, match)));
}

function remove(game, match) {
  storage.forget(game);
  showRecent(match);
  const restore = () => {
    storage.keep(game);
    showRecent(match);
  };
  const text = `Removed a game of ${counted(game.moves.length, "move")}.`;
  notify(text, { topic: game.id, actions: { "Put it back": restore } });
}
