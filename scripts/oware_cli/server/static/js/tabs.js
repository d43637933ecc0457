// Tabs share the game in play, and one of them at a time asks for the computer's move.

import { pause } from "./dom.js";

const PATIENCE = 1000;
const channel = new BroadcastChannel("oware-env");
let asking = 0;
let answered = false;

channel.onmessage = ({ data }) => {
  if (data === "here") answered = true;
  else if (asking) channel.postMessage("here");
};

/** Run `work`, and meanwhile let other tabs know that this one sees to the game. */
export async function leading(work) {
  asking += 1;
  try {
    await work();
  } finally {
    asking -= 1;
  }
}

/** Resolves once no other tab sees to the game: it has failed, been closed or been put to sleep. */
export async function deserted(signal) {
  do {
    answered = false;
    channel.postMessage("anyone?");
    await pause(PATIENCE, signal);
  } while (answered);
}
