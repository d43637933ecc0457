// "How to play": the server's text of the rules in force, with its example moves as pictures.

import { byId, element, keepingFocus } from "./dom.js";
import { picture } from "./picture.js";
import * as storage from "./storage.js";

const BASICS = 3;
let described = "";

export function showRules({ name, rules }) {
  if (described === JSON.stringify(rules)) return;
  described = JSON.stringify(rules);
  byId("rules-title").textContent = `How to play ${name}`;
  byId("basics").replaceChildren(...rules.slice(0, BASICS).map(section));
  byId("further").replaceChildren(...rules.slice(BASICS).map(section));
}

function section({ topic, text, example }) {
  const words = element("p", "", element("b", "", `${topic}. `), text);
  return example ? element("div", "illustrated", words, picture(example)) : words;
}

/** A first visit opens with the basics. Whoever asks for the rules gets them all. */
export function offerRules() {
  byId("help").addEventListener("click", () => {
    byId("all-rules").open = true;
    setOpen(byId("rules").hidden);
  });
  byId("close-rules").addEventListener("click", () => {
    keepingFocus(() => setOpen(false));
    scrollTo(0, 0);
  });
  if (storage.isFirstVisit()) setOpen(true);
}

function setOpen(open) {
  byId("rules").hidden = !open;
  byId("help").setAttribute("aria-expanded", open);
  if (!open) storage.noteVisit();
}
