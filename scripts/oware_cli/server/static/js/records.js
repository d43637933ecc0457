// Downloading the game as a record, and opening one.

import * as api from "./api.js";
import { byId, counted, element } from "./dom.js";
import { statedResult } from "./game.js";
import { ownSide, playerTags, tagged } from "./players.js";

export async function download(game, family) {
  const today = new Date().toLocaleDateString("sv").replaceAll("-", ".");
  const described = Object.keys(game.tags).length ? game.tags : { Date: today };
  const tags = { ...described, ...playerTags(game), Result: statedResult(game) };
  const { text } = await api.writeRecord(game, tags);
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

/** A record as a game to play. One's own goes on as it was; in another, one takes the side to move. */
export function toPlay({ turn, ...record }, current, opponents) {
  const own = turn !== null && record.tags.Result ? undefined : ownSide(record);
  const seat = own ?? turn ?? current.seat;
  const named = own !== undefined && opponents.find(({ name }) => name === tagged(record, 1 - own));
  return { ...record, recorded: record.moves.length, seat, opponent: named?.name ?? current.opponent };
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
