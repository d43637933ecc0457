// Downloading the game as a record, and opening one.

import * as api from "./api.js";
import { byId, counted, element } from "./dom.js";

export async function download(game, family) {
  const players = game.seat === 0 ? ["Human", game.opponent] : [game.opponent, "Human"];
  const today = new Date().toLocaleDateString("sv").replaceAll("-", ".");
  const own = { Date: today, South: players[0], North: players[1] };
  const { text } = await api.writeRecord(game, Object.keys(game.tags).length ? game.tags : own);
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(element("a"), { href, download: `${family}.ogn` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The game in `file` that the person picks, if any, with the reader's warnings. */
export async function open(file, mostBytes) {
  // One byte too many is enough for the server to refuse it, with its reason.
  const { records, warnings } = await api.readRecords(await file.slice(0, mostBytes + 1).arrayBuffer());
  return { record: records.length === 1 ? records[0] : await pick(records), warnings };
}

export function summary({ tags, moves }) {
  const known = (tag) => (tags[tag] === "?" ? "" : tags[tag]?.slice(0, 60));
  const players = `${known("South") || "South"} against ${known("North") || "North"}`;
  return [players, known("Event"), counted(moves.length, "move")].filter(Boolean).join(", ");
}

function pick(records) {
  const [dialog, list] = [byId("picker"), byId("picked")];
  list.replaceChildren(...records.map((record, n) => new Option(`${n + 1}. ${summary(record)}`)));
  list.selectedIndex = 0;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? records[list.selectedIndex] : undefined);
  });
}
