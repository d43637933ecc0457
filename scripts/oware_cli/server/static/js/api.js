// Calls to the server. They change nothing there, so one that goes unanswered is just sent again.
// server/app.py lists the routes, and server/messages.py has their fields.

import { byId, pause } from "./dom.js";

const NOT_YET = 202;
const RETRY = 700;

/** The server understood, and said no. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function call(path, { body, type = "application/json", signal, onWaiting } = {}) {
  const request = body === undefined ? {} : { method: "POST", headers: { "Content-Type": type }, body };
  for (;;) {
    const answer = await send(`api/${path}`, { ...request, signal });
    signal?.throwIfAborted();
    byId("offline").hidden = answer !== null;
    if (answer?.status === NOT_YET) onWaiting?.(answer.content.waiting);
    else if (answer?.ok) return answer.content;
    else if (answer) throw new Refusal(answer.status, answer.content.error);
    await pause(RETRY, signal);
  }
}

/** The answer, or null if there was none from our server: a proxy's error page is not JSON. */
async function send(url, request) {
  try {
    const response = await fetch(url, request);
    return { ok: response.ok, status: response.status, content: await response.json() };
  } catch {
    return null;
  }
}

function about({ game, start, moves, end_on_repetition }, more) {
  return JSON.stringify({ game, start, moves, end_on_repetition, ...more });
}

export const games = () => call("games");

export const view = (game, { sides, movers }, options) =>
  call("view", { body: about(game, { names: sides, movers }), ...options });

export const summary = (game) => call("summary", { body: about(game) });

export const reply = (game, options) =>
  call("reply", { body: about(game, { opponent: game.opponent }), ...options });

export const hint = (game, options) => call("hint", { body: about(game), ...options });

export const writeRecord = (game, tags) =>
  call("write-record", { body: about(game, { tags, comments: game.comments }) });

export const readRecords = (bytes) =>
  call("read-records", { body: bytes, type: "application/octet-stream" });
