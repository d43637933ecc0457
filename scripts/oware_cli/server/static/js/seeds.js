// What a seed looks like, and where it comes to rest. Lengths are in seeds.

import { element } from "./dom.js";

const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const HUES = [62, 78, 95, 48, 110, 70, 38];
let seedsMade = 0;

/** Evenly spread over [0, 1), and the same on every visit. */
const spread = (n, step) => (n * step) % 1;

export function newSeed() {
  const seed = element("span", "seed");
  const n = ++seedsMade;
  seed.style.setProperty("--hue", HUES[n % HUES.length]);
  seed.style.setProperty("--light", `${Math.round(56 + 16 * spread(n, 0.7549))}%`);
  seed.style.setProperty("--turn", `${Math.round(360 * spread(n, 0.618))}deg`);
  return seed;
}

/** Resting places on a sunflower spiral, from the middle outwards, then in layers on top. */
export function restingPlaces(bowl, halfLength = 0) {
  const places = [];
  const stretch = halfLength ? 1.25 : 1;
  for (let layer = 0; places.length < 72; layer++) {
    const radius = Math.max(1.84 - 0.2 * layer, 1);
    for (let n = 0; n < 90; n++) {
      const distance = 0.57 * Math.sqrt(n + 0.55);
      const angle = n * GOLDEN_ANGLE + 2.1 * bowl + 1.2 * layer;
      const [across, along] = [distance * Math.cos(angle), stretch * distance * Math.sin(angle)];
      const beyondTheMiddle = Math.max(Math.abs(along) - halfLength, 0);
      if (Math.hypot(across, beyondTheMiddle) < radius) places.push([across, along]);
    }
  }
  return places;
}

/** Put `seed` on top of the others in a pile: `{bowl, places}`. */
export function addSeed({ bowl, places }, seed) {
  const [across, along] = places[bowl.childElementCount];
  seed.style.setProperty("--across", across.toFixed(2));
  seed.style.setProperty("--along", along.toFixed(2));
  bowl.append(seed);
}
