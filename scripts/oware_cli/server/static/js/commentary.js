// Everything that the page says in words, to the eye and to a screen reader.

import { byId, counted, element } from "./dom.js";
import { statedResult } from "./game.js";

const REMEMBERED_ANNOUNCEMENTS = 12;

export function speak(...sentences) {
  const log = byId("spoken");
  log.append(element("p", "", sentences.join(" ")));
  while (log.childElementCount > REMEMBERED_ANNOUNCEMENTS) log.firstChild.remove();
}

export function showStatus(text) {
  byId("status").textContent = text;
}

/** Show something under the status line, and say it, unless it is there already. */
export function tell(text) {
  if (byId("story").textContent !== text) speak(text);
  byId("story").textContent = text;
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
  document.title = byId("title").textContent = view.title;
  document.body.classList.toggle("over", view.over);
  [byId("hint").hidden, byId("again").hidden] = [view.over, !view.over];
  for (const rules of document.querySelectorAll("[data-rules]")) {
    rules.hidden = !rules.dataset.rules.split(" ").some((rule) => view.rules.includes(rule));
  }
  const active = view.over ? view.winner : statedResult(game) ? null : view.turn;
  showPlayer(byId("player-near"), game.seat, view, names, active);
  showPlayer(byId("player-far"), 1 - game.seat, view, names, active);
  showMoves(moves);
  showStatus(status);
  byId("story").textContent = [...story(moves, view, game.seat), ...aside].filter((s) => s !== status).join(" ");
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
  const [south, north] = result.split("-").map((score) => parseInt(score));
  const verdict = south === north ? "A draw" : `${names.sides[south > north ? 0 : 1]} won`;
  return [`${verdict}: the record's result is ${result}.`, "It stops before the end, so you can play on."];
}

/** What was notable about the person's last move, which a quick reply hides, and each move since. */
function story(moves, view, seat) {
  if (!moves.length) return view.situation.length ? view.situation : ["The near row is yours."];
  const last = moves.at(-1);
  const own = moves.findLastIndex((move) => move.player === seat);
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
