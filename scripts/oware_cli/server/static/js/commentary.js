// Everything that the page says in words, to the eye and to a screen reader.

import { byId, counted, element } from "./dom.js";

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

export function notify(text, onRetry = null) {
  byId("notice-text").textContent = text;
  byId("retry").hidden = !onRetry;
  byId("retry").onclick = onRetry;
  byId("notice").hidden = !text;
  if (text) byId("notice").scrollIntoView({ block: "nearest" });
}

export function readBoard({ board, stores }, seat) {
  const rows = [board.slice(0, board.length / 2), board.slice(board.length / 2)];
  const side = (player) => `${rows[player].join(", ")}; store ${stores[player]}.`;
  speak(`Your row: ${side(seat)} Opponent's row, in sowing order: ${side(1 - seat)}`);
}

/** Bring the title, the scores, the story and the list of moves up to date with `view`. */
export function describe(view, game, names, status) {
  const moves = view.moves.map((move, index) => ({
    ...move,
    played: `${names[move.player]} played ${move.letter}.`,
    said: [...move.events, ...move.situation, game.comments[index] ?? []].flat(),
  }));
  document.title = byId("title").textContent = view.title;
  document.body.classList.toggle("over", view.over);
  [byId("hint").hidden, byId("again").hidden] = [view.over, !view.over];
  for (const rules of document.querySelectorAll("[data-rules]")) {
    rules.hidden = !rules.dataset.rules.split(" ").includes(view.family);
  }
  showPlayer(byId("player-near"), game.seat, view, names);
  showPlayer(byId("player-far"), 1 - game.seat, view, names);
  showMoves(moves, names);
  showStatus(status);
  byId("story").textContent = story(moves, view, game.seat).filter((s) => s !== status).join(" ");
  const last = moves.at(-1);
  const sown = last && `${last.played.slice(0, -1)}, sowing ${counted(view.last.path.length, "seed")}.`;
  speak(...new Set([...(last ? [sown, ...last.said] : view.situation), status]));
}

/** The latest move, and what was notable since the person's last one, which a quick reply hides. */
function story(moves, view, seat) {
  if (!moves.length) return view.situation.length ? view.situation : ["The near row is yours."];
  const last = moves.at(-1);
  const since = view.over ? -1 : moves.findLastIndex((move) => move.player === seat);
  const earlier = moves.slice(since, -1).flatMap((move) => move.events);
  return [...new Set(earlier), last.played, ...last.said];
}

function showPlayer(node, player, view, names) {
  node.querySelector("bdi").textContent = names[player];
  node.querySelector("b").textContent = view.stores[player];
  node.classList.toggle("active", (view.over ? view.winner : view.turn) === player);
}

function showMoves(moves, names) {
  const item = ({ player, letter, said }) =>
    element(
      "li",
      "",
      element("bdi", "", names[player]),
      " played ",
      element("b", "", letter),
      ". ",
      element("span", "", said.join(" ")),
    );
  byId("moves").replaceChildren(...moves.map(item));
  byId("moves-pane").scrollTop = byId("moves-pane").scrollHeight;
}
