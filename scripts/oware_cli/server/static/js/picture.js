// A move of South's as two small boards: before it, and once its seeds have fallen.

import { element } from "./dom.js";
import { restingPlaces } from "./seeds.js";

const CELL = 20; // The width of a pit with its margin.
const HEIGHT = 58;
const SEED = 4.2;
const MOST_IN_A_RING = 7;

/** `holes` are the seeds in each pit and store. The rest is a move as the server traces it. */
export function picture({ holes, origin, path, captured, told }) {
  const sown = holes.map((seeds, hole) => (hole === origin ? 0 : seeds));
  for (const hole of path) sown[hole] += 1;
  const before = board(holes, (hole) => (hole === origin ? holes[hole] : 0), [origin], "chosen");
  before.append(route([origin, ...path], holes.length));
  const after = board(sown, (hole) => path.filter((step) => step === hole).length, captured, "captured");
  const frame = (drawing, caption) => element("span", "frame", drawing, caption);
  const result = captured.length ? "You take the ringed seeds" : "One falls at each step";
  const node = element("div", "picture", frame(before, "You sow the gold seeds"), frame(after, result));
  node.setAttribute("role", "img");
  node.setAttribute("aria-label", told);
  return node;
}

/** `moved(hole)` is how many of a hole's seeds belong to the move. The `marked` holes get `mark`. */
function board(holes, moved, marked, mark) {
  const width = (CELL * (holes.length + 2)) / 2 + 4;
  const node = shape("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, "aria-hidden": true });
  node.append(shape("rect", { class: "wood", width, height: HEIGHT, rx: 12 }));
  holes.forEach((seeds, hole) => {
    const [x, y] = centre(hole, holes.length);
    const isStore = hole >= holes.length - 2;
    const height = isStore ? 48 : 18;
    const className = marked.includes(hole) ? `cup ${mark}` : "cup";
    node.append(shape("rect", { class: className, x: x - 9, y: y - height / 2, width: 18, height, rx: 9 }));
    const places = isStore || seeds > MOST_IN_A_RING ? restingPlaces(hole, isStore ? 3.4 : 0) : ring(seeds);
    places.slice(0, seeds).forEach(([across, along], n) => {
      const still = isStore ? "dot stored" : "dot";
      const className = n < seeds - moved(hole) ? still : "dot moved";
      node.append(shape("circle", { class: className, cx: x + SEED * across, cy: y + SEED * along, r: SEED / 2 }));
    });
  });
  return node;
}

/** Places for a few seeds that can be counted at a glance. Lengths are in seeds. */
function ring(seeds) {
  const radius = seeds === 1 ? 0 : 0.4 + 0.14 * seeds;
  const angles = Array.from({ length: seeds }, (_, n) => (2 * Math.PI * (n + 0.5)) / seeds);
  return angles.map((angle) => [radius * Math.sin(angle), radius * Math.cos(angle)]);
}

/** An arrow that passes each of the `steps`, on the side nearer the middle of the board. */
function route(steps, holes) {
  const points = steps.map((hole) => {
    const [x, y] = centre(hole, holes);
    return [x, HEIGHT / 2 + Math.sign(y - HEIGHT / 2) * 3.2];
  });
  const [[fromX, fromY], [x, y]] = points.slice(-2);
  const degrees = (Math.atan2(y - fromY, x - fromX) * 180) / Math.PI;
  const rim = [points[0][0], HEIGHT - 23];
  const arrow = shape("g", { class: "route" });
  arrow.append(
    shape("polyline", { points: [rim, ...points].join(" ") }),
    shape("path", { d: "M-3 -2.8 3 0 -3 2.8z", transform: `translate(${x} ${y}) rotate(${degrees})` }),
  );
  return arrow;
}

function centre(hole, holes) {
  const pits = holes / 2 - 1;
  const column = (n) => 2 + CELL * (n + 0.5);
  if (hole < pits) return [column(1 + hole), HEIGHT - 14];
  if (hole < 2 * pits) return [column(2 * pits - hole), 14];
  return [column(hole === 2 * pits ? pits + 1 : 0), HEIGHT / 2];
}

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}
