// Downloading the game as a record, and opening one.

import * as api from "./api.js";
import { byId, counted, element, shortened } from "./dom.js";
import { newGame, statedResult } from "./game.js";
import { listing } from "./listing.js";
import { ownSide, playerTags, tagged } from "./players.js";

const MOST_WARNINGS = 5;
const LONGEST_COMMENT = 200; // In a notice. The list of moves has all of it.

export async function download(game, family) {
  const today = new Date().toLocaleDateString("sv").replaceAll("-", ".");
  const described = Object.keys(game.tags).length ? game.tags : { Date: today };
  const tags = { ...described, ...playerTags(game), Result: statedResult(game) };
  const { text } = await api.writeRecord(game, tags);
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(element("a"), { href, download: `${family}.ogn` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The game in `file` that the person picks, with the `news` to give about it, or undefined. */
export async function open(file, mostBytes, opponents) {
  // One byte too many is enough for the server to refuse it, with its reason.
  const { records, warnings } = await api.readRecords(await file.slice(0, mostBytes + 1).arrayBuffer());
  const listings = records.map((record) =>
    listing(newGame({ ...record, recorded: record.moves.length }), record.summary, opponents),
  );
  const index = records.length === 1 ? 0 : await pick(listings);
  if (index === undefined) return undefined;
  const { summary, ...record } = records[index];
  const comment = shortened(record.tags.Comment ?? "", LONGEST_COMMENT);
  const which = records.length === 1 ? "" : `game ${index + 1} of `;
  const news = [`Opened ${which}${file.name}.`, comment, ...worthSaying(warnings, index + 1)];
  return { record, news: news.filter(Boolean).join("\n") };
}

/** The first few warnings that are about the file, or about the game that has this number. */
function worthSaying(warnings, number) {
  const concerns = (warning) => Number(warning.match(/^game (\d+)/)?.[1] ?? number) === number;
  const said = warnings.filter(concerns).slice(0, MOST_WARNINGS);
  const more = warnings.length - said.length;
  return more ? [...said, `The file has ${counted(more, "other warning")}.`] : said;
}

/** A record as a game to play. One's own goes on as it was; in another, one takes the side to move. */
export function toPlay({ turn, ...record }, current, opponents) {
  const own = ownSide(record);
  const resigned = turn !== null && record.tags.Result;
  const seat = resigned ? turn : (own ?? turn ?? current.seat);
  const named = own !== undefined && opponents.find(({ name }) => name === tagged(record, 1 - own));
  return { ...record, recorded: record.moves.length, seat, opponent: named?.name ?? current.opponent };
}

/** The index of the one of `listings` that the person opens, if any. */
function pick(listings) {
  const choice = (text, value) => {
    const input = Object.assign(element("input"), { type: "radio", name: "picked", value, checked: value === 0 });
    return element("label", "", input, `${value + 1}.`, text);
  };
  const [dialog, list] = [byId("picker"), byId("picked")];
  list.replaceChildren(...listings.map(choice));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? Number(list.querySelector(":checked").value) : undefined);
  });
}
