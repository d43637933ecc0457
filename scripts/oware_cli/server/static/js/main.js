// Connects the page's controls to the game.

import * as api from "./api.js";
import { Board } from "./board.js";
import { readBoard } from "./commentary.js";
import { byId } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { Match } from "./match.js";
import { notify, withdraw } from "./notices.js";
import { showRecent } from "./recent.js";
import * as records from "./records.js";
import { offerRules } from "./rules.js";
import { Setup } from "./setup.js";
import { KEY } from "./storage.js";

const { games, most_bytes: mostBytes } = await api.games();
const board = new Board(byId("board"), (action) => match.choose(action));
const setup = new Setup(games, play, (choices) => match.apply(choices));
const match = new Match(board, setup, games);

function play(game) {
  match.start(game);
  scrollTo(0, 0);
  board.near[0].node.focus({ preventScroll: true });
}

async function upload() {
  const [file] = byId("file").files;
  if (!file) return;
  try {
    const opened = await records.open(file, mostBytes, match.opponents);
    if (!opened) return;
    play(records.toPlay(opened.record, match.game, match.opponents));
    notify(opened.news, { topic: "file" });
  } catch (error) {
    notify(`Could not open ${file.name}: ${error.message}`, { topic: "file" });
  } finally {
    byId("file").value = "";
  }
}

async function download() {
  if (!match.view) return;
  try {
    await records.download(match.game, match.view.family);
    withdraw("download");
  } catch (error) {
    notify(`Could not download the game: ${error.message}`, { topic: "download" });
  }
}

const [undo, redo, hint] = [() => match.undo(), () => match.redo(), () => match.hint()];
const clicks = {
  undo,
  redo,
  hint,
  download,
  again: () => setup.start(),
  retry: () => match.retry(),
  upload: () => byId("file").click(),
};
for (const [id, handler] of Object.entries(clicks)) byId(id).addEventListener("click", handler);
byId("file").addEventListener("change", upload);
listenForKeys(board, {
  u: undo,
  r: redo,
  h: hint,
  b: () => match.view && readBoard(match.view, match.game.seat),
});

// Tabs share the game in play. One that is not being used follows.
addEventListener("storage", ({ key, newValue }) => {
  if (key === KEY && newValue !== null) match.resume({ following: true });
  else showRecent(match);
});
addEventListener("pageshow", ({ persisted }) => persisted && match.resume({ following: true }));

offerRules();
match.resume();
