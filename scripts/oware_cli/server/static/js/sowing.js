// Acts out a move as the server traced it: a hand lifts the seeds and drops one in each hole.

import { pause } from "./dom.js";
import { addSeed } from "./seeds.js";

const LIFT = 200;
const DROP = 260;
const GATHER = 520;
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export const motionWanted = () => !reducedMotion.matches && !document.hidden;

export async function actOut(board, move, signal) {
  board.clearMarks();
  board.hole(move.origin).node.classList.add("origin");
  await sow(board, move, signal);
  await flash(board, move.spared, "spared", 900, signal);
  await flash(board, move.captured, "taken", 380, signal);
  await gather(board, move.captured, () => board.storeOf(board.ownerOf(move.origin)), signal);
  await gather(board, move.swept, (pit) => board.storeOf(board.ownerOf(pit)), signal);
}

async function sow(board, { origin, path }, signal) {
  const [hand, source] = [board.hand, board.hole(origin)];
  const step = Math.max(90, Math.min(210, 2000 / path.length));
  let at = above(board, source);
  hand.bowl.style.translate = at;
  for (const seed of [...source.bowl.children]) fly(seed, hand, LIFT, 1);
  board.recount(source);
  await pause(LIFT, signal);
  for (const hole of path.map((index) => board.hole(index))) {
    const from = at;
    hand.bowl.style.translate = at = above(board, hole);
    hand.bowl.animate({ translate: [from, at] }, { duration: step, easing: "ease-in-out" });
    await pause(step, signal);
    fly(hand.bowl.lastChild, hole, DROP, 1.18);
    board.recount(hole);
  }
  await pause(DROP, signal);
}

async function flash(board, pits, mark, milliseconds, signal) {
  for (const pit of pits) board.hole(pit).node.classList.add(mark);
  if (pits.length) await pause(milliseconds, signal);
}

async function gather(board, pits, storeFor, signal) {
  for (const pit of pits) {
    const [source, store] = [board.hole(pit), board.hole(storeFor(pit))];
    while (source.bowl.lastChild) {
      fly(source.bowl.lastChild, store, GATHER, 1.5);
      board.recount(source);
      board.recount(store);
      await pause(45, signal);
    }
  }
  if (pits.length) await pause(GATHER, signal);
}

/** Move `seed` to a pile, and let it glide there from where it was. */
function fly(seed, pile, duration, swell) {
  const from = centre(seed);
  for (const earlier of seed.getAnimations()) earlier.cancel();
  addSeed(pile, seed);
  const to = centre(seed);
  const translate = [`${from.x - to.x}px ${from.y - to.y}px`, "0 0"];
  seed.animate({ translate, scale: [1, swell, 1], zIndex: [4, 4] }, { duration, easing: "ease-out" });
}

function above(board, hole) {
  const [corner, { x, y }] = [board.node.getBoundingClientRect(), centre(hole.bowl)];
  return `${x - corner.left}px ${y - corner.top - 0.2 * board.near[0].bowl.offsetWidth}px`;
}

function centre(node) {
  const { left, top, width, height } = node.getBoundingClientRect();
  return { x: left + width / 2, y: top + height / 2 };
}
