// The form that chooses a game, an opponent and a seat.

import { byId, element, keepingFocus, setEnabled } from "./dom.js";

export const STAND_IN = "ruthless";

export class Setup {
  #form = byId("setup");
  #others = byId("others");
  #offered;
  #games = [];
  #current = null;
  #onStart;

  /** `offered` is `[{game, title, opponents, absent}]`. */
  constructor(offered, onStart, onApply) {
    this.#offered = offered;
    this.#onStart = onStart;
    // Enter on a choice submits a form, and must not end the game in play.
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    byId("start").addEventListener("click", () => this.start());
    byId("apply").addEventListener("click", () => this.#applicable() && onApply(this.#choices()));
    this.#form.addEventListener("change", ({ target }) => {
      const chosen = target.name === "level" || target === this.#others;
      this.#showOpponent(chosen ? target.value : this.#choices().opponent);
    });
  }

  /** Start the game that the form shows. */
  start() {
    if (this.#current) this.#onStart(this.#choices());
  }

  /** Set the form to the game in play, unless it is the same one and the person may be choosing. */
  follow({ opponent, seat }, view) {
    keepingFocus(() => (byId("apply").hidden = view.over), () => byId("start"));
    // A record's rule options are for that record, and not for the games after it.
    const current = { game: view.next_game, opponent, seat, playable: view.opponents.map(({ name }) => name) };
    if (JSON.stringify(current) === JSON.stringify(this.#current)) return;
    this.#current = current;
    const known = this.#offered.some(({ game }) => game === current.game);
    this.#games = known ? this.#offered : [...this.#offered, view];
    const radios = this.#games.map((game) => radio(game, current.game));
    keepingFocus(() => byId("games").replaceChildren(...radios), () => byId("games").querySelector(":checked"));
    this.#form.elements.seat.value = seat;
    this.#showOpponent(opponent);
  }

  #choices() {
    const fields = new FormData(this.#form);
    const opponent = fields.get("level") ?? this.#others.value;
    return { game: fields.get("game"), opponent, seat: Number(fields.get("seat")) };
  }

  #showOpponent(wanted) {
    const { opponents, absent } = this.#games.find(({ game }) => game === this.#choices().game);
    const name = opponents.some((opponent) => opponent.name === wanted) ? wanted : STAND_IN;
    const listed = [...opponents, ...absent].filter((opponent) => opponent.group);
    const missing = absent.find((opponent) => opponent.name === wanted);
    byId("absent").textContent = missing ? `${missing.label} cannot play: ${missing.reason}.` : "";
    const prompt = Object.assign(new Option("More…", ""), { disabled: true });
    const groups = [...new Set(listed.map((opponent) => opponent.group))];
    this.#others.replaceChildren(prompt, ...groups.map((group) => optionGroup(group, listed)));
    this.#others.value = listed.some((opponent) => opponent.name === name) ? name : "";
    this.#others.classList.toggle("chosen", this.#others.value !== "");
    for (const level of this.#form.elements.level) level.checked = level.value === name;
    setEnabled(byId("apply"), this.#applicable());
  }

  /** Whether the form shows the game in play with another seat, or another opponent who can play it. */
  #applicable() {
    if (!this.#current) return false;
    const [{ game, opponent, seat }, current] = [this.#choices(), this.#current];
    const changed = opponent !== current.opponent || seat !== current.seat;
    return changed && game === current.game && current.playable.includes(opponent);
  }
}

function radio({ game, title }, current) {
  const input = element("input");
  Object.assign(input, { type: "radio", name: "game", value: game, checked: game === current });
  return element("label", "", input, element("span", "", title));
}

function optionGroup(label, opponents) {
  const members = opponents.filter((opponent) => opponent.group === label);
  const options = members.map(({ name, label, reason }) =>
    Object.assign(new Option(reason ? `${label} (${reason})` : label, name), { disabled: Boolean(reason) }),
  );
  return Object.assign(element("optgroup", "", ...options), { label });
}
