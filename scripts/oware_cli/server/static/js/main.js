// Connects the page's controls to the game.

import * as api from "./api.js";
import { Board } from "./board.js";
import { notify, readBoard } from "./commentary.js";
import { byId } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { Match } from "./match.js";
import * as records from "./records.js";
import { Setup } from "./setup.js";
import { KEY } from "./storage.js";

const { games, most_bytes: mostBytes } = await api.games();
const board = new Board(byId("board"), (action) => match.choose(action));
const setup = new Setup(games, play, (choices) => play({ ...match.game, ...choices, tags: {} }));
const match = new Match(board, setup, games);

function play(game, notice) {
  match.start(game, notice);
  scrollTo(0, 0);
  board.near[0].node.focus({ preventScroll: true });
}

async function upload() {
  const [file] = byId("file").files;
  if (!file) return;
  try {
    const { record, warnings } = await records.open(file, mostBytes);
    if (!record) return;
    // The person takes the side to move, so that the computer does not play on unasked.
    const { turn, ...game } = record;
    const notice = [`Opened ${records.summary(record)}.`, ...warnings].join("\n");
    play({ ...game, seat: turn ?? match.game.seat, opponent: match.game.opponent }, notice);
  } catch (error) {
    notify(`Could not open ${file.name}: ${error.message}`);
  } finally {
    byId("file").value = "";
  }
}

function download() {
  if (match.view) records.download(match.game, match.view.family).catch((error) => notify(error.message));
}

const [undo, redo, hint] = [() => match.undo(), () => match.redo(), () => match.hint()];
const clicks = {
  undo,
  redo,
  hint,
  download,
  again: () => play({ game: match.game.game, opponent: match.game.opponent, seat: match.game.seat }),
  upload: () => byId("file").click(),
  dismiss: () => notify(""),
};
for (const [id, handler] of Object.entries(clicks)) byId(id).addEventListener("click", handler);
byId("file").addEventListener("change", upload);
listenForKeys(board, {
  u: undo,
  r: redo,
  h: hint,
  b: () => match.view && readBoard(match.view, match.game.seat),
});

// Two tabs share one saved game. The one that was not used follows, until it is used again.
let watching = false;
addEventListener("storage", ({ key, newValue }) => {
  if (key === KEY && newValue !== null) match.resume({ watching: (watching = true) });
});
addEventListener("focus", () => watching && match.resume({ watching: (watching = false) }));

match.resume();
