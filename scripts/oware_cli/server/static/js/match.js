// The game in play. Each change is saved first, and the page then catches up with it, so a reload
// or a lost server at any moment loses nothing.

import * as api from "./api.js";
import { describe, notify, showStatus, tell } from "./commentary.js";
import { byId, pause, setEnabled } from "./dom.js";
import { STAND_IN } from "./setup.js";
import { actOut, motionWanted } from "./sowing.js";
import * as storage from "./storage.js";

const BREATH = 350; // Between two moves, so that they can be told apart.
const UNPLAYABLE = [413, 422];
const LONGEST_NAME = 40;

export class Match {
  game = null;
  view = null; // The server's latest description of the game.
  #opponents = []; // Those offered under its rules, which a record may have brought.
  #undone = [];
  #work = new AbortController();
  #awaitingPerson = false;
  #warnedOfStorage = false;

  constructor(board, setup, offered) {
    Object.assign(this, { board, setup, offered });
  }

  /** Take up the saved game. With `watching`, another tab is playing the computer's moves. */
  resume({ watching = false } = {}) {
    const { game, problem } = storage.load();
    if (problem === storage.DAMAGED) return this.start(this.#firstGame(), problem);
    notify(problem ?? "");
    this.#undone = [];
    this.view = null;
    this.game = game ?? storage.newGame(this.#firstGame());
    this.#catchUp({ watching, resumed: Boolean(game) });
  }

  start(choices, notice = "") {
    this.#undone = [];
    this.view = null;
    this.#change(storage.newGame(choices));
    if (notice) notify(notice);
  }

  choose(action) {
    if (!this.#awaitingPerson) return;
    const reason = this.view.illegal[action];
    if (reason) return tell(reason);
    this.#undone = [];
    showStatus(`Sowing ${this.board.near[action].letter.textContent}…`);
    this.#change(withMove(this.game, action), { animate: true });
  }

  /** Go back to before the person's latest move. */
  undo() {
    const length = this.#lastOwnMove();
    if (length < 0) return;
    this.#undone.push(this.game);
    this.#change(cutShort(this.game, length));
  }

  redo() {
    if (this.#undone.length) this.#change(this.#undone.pop());
  }

  async hint() {
    if (!this.#awaitingPerson || byId("hint").getAttribute("aria-disabled") === "true") return;
    const { signal } = this.#work;
    setEnabled(byId("hint"), false);
    tell("Working out a hint…");
    try {
      const { values, summary } = await api.hint(this.game, { signal, onWaiting: tell });
      this.board.showValues(values);
      tell(summary);
    } catch (error) {
      if (!signal.aborted) tell(error.message);
    }
    if (!signal.aborted) setEnabled(byId("hint"), true);
  }

  #firstGame() {
    const own = this.offered.find(({ opponents }) => opponents[0].name !== "easy");
    const { game, opponents } = own ?? this.offered[0];
    return { game, opponent: opponents[0].name };
  }

  #lastOwnMove() {
    if (!this.view) return -1;
    const { moves, seat } = this.game;
    // A move that the server has not yet described is the one that was due in the view.
    const movers = [...this.view.moves.map((move) => move.player), this.view.turn];
    return movers.slice(0, moves.length).lastIndexOf(seat);
  }

  #change(game, options) {
    notify("");
    this.#save(game);
    this.#catchUp(options);
  }

  #save(game) {
    this.game = game;
    if (storage.save(game) || this.#warnedOfStorage) return;
    this.#warnedOfStorage = true;
    notify("This browser will not store the game, so a reload would lose it. Download keeps a copy.");
  }

  async #catchUp({ animate = false, watching = false, resumed = false } = {}) {
    this.#work.abort();
    const { signal } = (this.#work = new AbortController());
    this.board.clearMarks();
    this.#awaitPerson(false);
    try {
      await this.#playOn(animate, watching, signal);
    } catch (error) {
      if (signal.aborted) return;
      const damaged = resumed && this.view === null && UNPLAYABLE.includes(error.status);
      if (damaged) return this.start(this.#firstGame(), storage.DAMAGED);
      showStatus("The game is paused.");
      notify(error.message, () => this.#change(this.game));
    }
  }

  async #playOn(animate, watching, signal) {
    for (; ; animate = true) {
      const view = await this.#fetchView(signal);
      const computerMoves = !view.over && view.turn !== this.game.seat && !watching;
      // The computer thinks while the seeds are still falling.
      const reply = computerMoves && api.reply(this.game, { signal, onWaiting: tell });
      if (reply) reply.catch(() => {});
      this.view = view;
      this.#awaitPerson(false);
      if (animate && motionWanted()) {
        showStatus(`Sowing ${view.moves.at(-1).letter}…`);
        await actOut(this.board, view.last, signal);
      }
      this.#show(view);
      if (!reply) return;
      const [{ action, comment }] = await Promise.all([reply, pause(motionWanted() ? BREATH : 0, signal)]);
      this.#save(withMove(this.game, action, comment));
    }
  }

  async #fetchView(signal) {
    const asked = this.#names();
    const view = await api.view(this.game, asked, { signal });
    this.#opponents = view.opponents;
    if (!view.opponents.some(({ name }) => name === this.game.opponent)) {
      const missing = this.game.opponent.slice(0, 200);
      notify(`This server does not offer ${missing} for this game, so Ruthless takes over.`);
      this.#save({ ...this.game, opponent: STAND_IN });
    }
    return String(asked) === String(this.#names()) ? view : this.#fetchView(signal);
  }

  /** South's and North's names: a record's own, until somebody plays on from it. */
  #names() {
    const { seat, opponent, tags } = this.game;
    const known = [...this.#opponents, ...this.offered.flatMap((game) => game.opponents)];
    const label = known.find(({ name }) => name === opponent)?.label ?? "Computer";
    return ["South", "North"].map((side, player) => {
      const recorded = tags[side] === "?" ? side : tags[side];
      const name = [...(recorded || (player === seat ? "You" : label))];
      return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME).join("")}…` : name.join("");
    });
  }

  #show(view) {
    const [{ seat }, names] = [this.game, this.#names()];
    const personMoves = !view.over && view.turn === seat;
    const playing = personMoves ? "Your move." : `${names[view.turn]} is thinking…`;
    this.board.show(view, seat);
    this.board.offer(personMoves ? view.legal : []);
    describe(view, this.game, names, view.over ? view.situation.at(-1) : playing);
    this.setup.follow(this.game, view);
    this.#awaitPerson(personMoves);
  }

  #awaitPerson(awaiting) {
    this.#awaitingPerson = awaiting;
    setEnabled(byId("hint"), awaiting);
    setEnabled(byId("undo"), this.#lastOwnMove() >= 0);
    setEnabled(byId("redo"), this.#undone.length > 0);
  }
}

function cutShort(game, length) {
  const comments = Object.entries(game.comments).filter(([index]) => index < length);
  const { Result: _, ...tags } = game.tags;
  return { ...game, moves: game.moves.slice(0, length), comments: Object.fromEntries(comments), tags };
}

/** The game one move on. It is no longer the one that a record's tags describe. */
function withMove(game, action, comment) {
  const comments = comment ? { ...game.comments, [game.moves.length]: comment } : game.comments;
  return { ...game, moves: [...game.moves, action], comments, tags: {} };
}
