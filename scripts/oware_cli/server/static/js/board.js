// The board's elements. The server numbers the pits and then the stores from South's side;
// here they are turned so that the person's row is always the near one.

import { counted, element, keepingFocus, setEnabled } from "./dom.js";
import { addSeed, newSeed, restingPlaces } from "./seeds.js";

const MOST_PITS = 6;
const MARKS = ["legal", "origin", "landing"];

function newHole(index, tag, className, halfLength) {
  const [bowl, letter, count, value] = ["bowl", "letter", "count", "value"].map((part) =>
    element("span", part),
  );
  const node = element(tag, className, bowl, element("span", "label", letter, count), value);
  if (tag !== "button") node.setAttribute("role", "img");
  return { node, bowl, letter, count, value, places: restingPlaces(index, halfLength) };
}

function newRow(side, holes, label) {
  const row = element("div", `row ${side}`, ...holes.map((hole) => hole.node));
  row.setAttribute("role", "group");
  row.setAttribute("aria-label", label);
  return row;
}

export class Board {
  #seat = 0;
  #legal = [];
  #rows;

  constructor(node, onChoose) {
    const row = (first, tag) =>
      Array.from({ length: MOST_PITS }, (_, n) => newHole(first + n, tag, "hole"));
    this.node = node;
    this.near = row(0, "button");
    this.far = row(MOST_PITS, "div");
    this.#rows = [this.near, this.far];
    this.stores = ["near", "far"].map((side, n) => newHole(n, "div", `hole store ${side}`, 3.4));
    this.hand = { bowl: element("span", "hand"), places: restingPlaces(0) };
    this.stores[0].letter.textContent = "Yours";
    this.stores[1].letter.textContent = "Theirs";
    const direction = element("div", "direction");
    direction.setAttribute("role", "img");
    direction.setAttribute("aria-label", "Seeds are sown anticlockwise");
    node.append(
      newRow("near", this.near, "Your row"),
      this.stores[0].node,
      direction,
      newRow("far", this.far, "Opponent's row"),
      this.stores[1].node,
      this.hand.bowl,
    );
    this.near.forEach(({ node: button }, action) => {
      button.addEventListener("click", () => onChoose(action));
      for (const type of ["pointerenter", "focus"]) {
        button.addEventListener(type, () => this.#preview(action));
      }
      for (const type of ["pointerleave", "blur"]) {
        button.addEventListener(type, () => this.#preview(null));
      }
    });
  }

  storeOf(player) {
    return 2 * this.near.length + player;
  }

  ownerOf(pit) {
    return Math.floor(pit / this.near.length);
  }

  hole(index) {
    if (index >= this.storeOf(0)) return this.stores[index === this.storeOf(this.#seat) ? 0 : 1];
    return (this.ownerOf(index) === this.#seat ? this.near : this.far)[index % this.near.length];
  }

  /** Show a position at once. Seeds that are already in the right hole stay where they lie. */
  show(view, seat) {
    this.#seat = seat;
    this.hand.bowl.replaceChildren();
    this.clearMarks();
    this.#narrow(view.board.length / 2);
    [...view.board, ...view.stores].forEach((seeds, index) => {
      const hole = this.hole(index);
      while (hole.bowl.childElementCount > seeds) hole.bowl.lastChild.remove();
      while (hole.bowl.childElementCount < seeds) addSeed(hole, newSeed());
      if (index in view.letters) hole.letter.textContent = view.letters[index];
      this.recount(hole);
    });
    if (view.last) this.hole(view.last.origin).node.classList.add("origin");
  }

  recount(hole) {
    const seeds = hole.bowl.childElementCount;
    const owner = this.near.includes(hole) || hole === this.stores[0] ? "Your" : "Opponent's";
    const name = this.stores.includes(hole) ? "store" : `pit ${hole.letter.textContent}`;
    hole.count.textContent = seeds;
    hole.node.setAttribute("aria-label", `${owner} ${name}, ${counted(seeds, "seed")}`);
  }

  /** Mark the moves that the person may make: `[{action, lands}]`. */
  offer(legal) {
    this.#legal = legal;
    for (const { action } of legal) {
      this.near[action].node.classList.add("legal");
      setEnabled(this.near[action].node, true);
    }
  }

  /** Mark the pits that these moves captured, and those that a grand slam spared, and no others. */
  markCaptures(moves) {
    for (const { node, bowl } of this.#rows.flat()) {
      node.classList.remove("taken", "spared");
      delete bowl.dataset.note;
    }
    const mark = (pit, className, note) => {
      this.hole(Number(pit)).node.classList.add(className);
      this.hole(Number(pit)).bowl.dataset.note = note;
    };
    for (const { captured, spared } of moves) {
      for (const [pit, seeds] of Object.entries(captured)) mark(pit, "taken", `took ${seeds}`);
      for (const pit of Object.keys(spared)) mark(pit, "spared", "spared");
    }
  }

  /** Put a hint's values, `[{action, text, best}]`, on the pits. */
  showValues(values) {
    for (const { action, text, best } of values) {
      const { node, value } = this.near[action];
      value.textContent = text;
      value.classList.toggle("best", best);
      node.setAttribute("aria-description", best ? `${text}, best` : text);
    }
  }

  clearMarks() {
    this.#legal = [];
    for (const { node, value } of this.#holes()) {
      node.classList.remove(...MARKS);
      node.removeAttribute("aria-description");
      value.textContent = "";
    }
    for (const { node } of this.near) setEnabled(node, false);
  }

  #narrow(pits) {
    if (pits === this.near.length) return;
    [this.near, this.far] = this.#rows.map((row) => row.slice(0, pits));
    keepingFocus(() => {
      [this.near, this.far].forEach((row, n) => {
        this.#rows[n][0].node.parentNode.replaceChildren(...row.map((hole) => hole.node));
      });
    });
    this.node.style.setProperty("--missing", MOST_PITS - pits);
  }

  #holes() {
    return [...this.near, ...this.far, ...this.stores];
  }

  #preview(action) {
    const move = this.#legal.find((legal) => legal.action === action);
    const target = move && this.hole(move.lands);
    for (const hole of this.#holes()) hole.node.classList.toggle("landing", hole === target);
  }
}
