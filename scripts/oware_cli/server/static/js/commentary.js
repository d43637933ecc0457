// Everything that the page says in words, to the eye and to a screen reader.

import { byId, counted, element } from "./dom.js";
import { statedResult, undoPoint } from "./game.js";
import { verdict } from "./players.js";

const REMEMBERED_ANNOUNCEMENTS = 12;

export function speak(...sentences) {
  const log = byId("spoken");
  log.append(element("p", "", sentences.join(" ")));
  while (log.childElementCount > REMEMBERED_ANNOUNCEMENTS) log.firstChild.remove();
}

export function showStatus(text) {
  byId("status").textContent = text;
}

/** Show something below what is told of the last moves, and say it, unless it is there already. */
export function tell(text) {
  if (byId("aside").textContent !== text) speak(text);
  byId("aside").textContent = text;
  byId("story").scrollTop = byId("story").scrollHeight;
}

export function readBoard({ board, stores }, seat) {
  const rows = [board.slice(0, board.length / 2), board.slice(board.length / 2)];
  const side = (player) => `${rows[player].join(", ")}; store ${stores[player]}.`;
  speak(`Your row: ${side(seat)} Opponent's row, in sowing order: ${side(1 - seat)}`);
}

/** Bring the title, the scores, the story and the list of moves up to date with `view`. */
export function describe(view, game, names) {
  const [status, ...aside] = standing(view, game, names);
  const moves = view.moves.map((move, index) => ({
    ...move,
    name: names.movers[index],
    played: `${names.movers[index]} played ${move.letter}.`,
    said: [...move.events, ...move.situation, game.comments[index] ?? []].flat(),
  }));
  document.title = view.title;
  byId("title").textContent = view.name;
  byId("variation").textContent = view.variation;
  byId("preface").textContent = game.tags.Comment ?? "";
  document.body.classList.toggle("over", view.over);
  const active = view.over ? view.winner : statedResult(game) ? null : view.turn;
  showPlayer(byId("player-near"), game.seat, view, names, active);
  showPlayer(byId("player-far"), 1 - game.seat, view, names, active);
  showMoves(moves);
  showStatus(status);
  byId("told").textContent = story(moves, view, game).filter((sentence) => sentence !== status).join(" ");
  byId("aside").textContent = aside.join(" ");
  byId("story").scrollTop = 0;
  const last = moves.at(-1);
  const sown = last && `${last.played.slice(0, -1)}, sowing ${counted(view.last.path.length, "seed")}.`;
  speak(...new Set([...(last ? [sown, ...last.said] : view.situation), status, ...aside]));
}

/** The status line, and anything to add to it. */
function standing(view, game, names) {
  if (view.over) return [view.situation.at(-1)];
  if (view.turn !== game.seat) return [`${names.opponent} is thinking…`];
  const result = statedResult(game);
  if (!result) return ["Your move."];
  const stated = `${verdict(result, names.sides)}: the record's result is ${result}.`;
  return [stated, "It stops before the end, so you can play on."];
}

/** What was notable about the person's last move, which a quick reply hides, and each move since. */
function story(moves, view, game) {
  if (!moves.length) {
    const opening = view.situation.length ? view.situation : ["The near row is yours: choose a pit to sow."];
    return game.tags.Comment ? [game.tags.Comment, ...opening] : opening;
  }
  const last = moves.at(-1);
  const own = undoPoint(game);
  const replies = moves.slice(own + 1, -1).flatMap((move) => [move.played, ...move.said]);
  const before = own < 0 || moves[own] === last ? [] : moves[own].events;
  return [...before, ...replies, last.played, ...last.said];
}

function showPlayer(node, player, view, names, active) {
  node.querySelector("bdi").textContent = names.sides[player];
  node.querySelector("b").textContent = view.stores[player];
  node.classList.toggle("active", active === player);
}

function showMoves(moves) {
  const item = ({ name, letter, said }) =>
    element(
      "li",
      "",
      element("bdi", "", name),
      " played ",
      element("b", "", letter),
      ". ",
      element("span", "", said.join(" ")),
    );
  byId("moves").replaceChildren(...moves.map(item));
  byId("moves-pane").scrollTop = byId("moves-pane").scrollHeight;
}
