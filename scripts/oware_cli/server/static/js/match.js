// The game in play. Each change is saved first, and the page then catches up with it, so a reload
// or a lost server at any moment loses nothing.

import * as api from "./api.js";
import { describe, showStatus, tell } from "./commentary.js";
import { byId, keepingFocus, pause, setEnabled } from "./dom.js";
import { newGame, newId, redone, undone, undoPoint, withMove } from "./game.js";
import { clearNotices, notify, withdraw } from "./notices.js";
import { credited, handedOver, namesIn } from "./players.js";
import { showRecent } from "./recent.js";
import { showRules } from "./rules.js";
import { STAND_IN } from "./setup.js";
import { actOut, motionWanted } from "./sowing.js";
import * as storage from "./storage.js";
import { deserted, leading } from "./tabs.js";

const BREATH = 350; // Between two moves, so that they can be told apart.
const UNPLAYABLE = [413, 422];
const AGENT_FAILED = 502;

/** Hint, Play again and Try again share one place, so that the other buttons never move. */
function offer(id) {
  const show = () => ["hint", "again", "retry"].forEach((other) => (byId(other).hidden = other !== id));
  keepingFocus(show, () => byId(id));
}

export class Match {
  game = null;
  view = null; // The server's latest description of the game.
  #work = new AbortController();
  #awaitingPerson = false;
  #warnedOfStorage = false;

  constructor(board, setup, offered) {
    Object.assign(this, { board, setup, offered });
    this.opponents = offered.flatMap((game) => [...game.opponents, ...game.absent]);
  }

  /** Take up the saved game. With `following`, another tab has just changed it. */
  resume({ following = false } = {}) {
    const { game, problem } = storage.load();
    if (problem) notify(problem);
    if (problem === storage.DAMAGED) return this.start(this.#firstGame());
    const left = this.game;
    [this.game, this.view] = [game ?? this.#newGame(this.#firstGame()), null];
    if (left?.id !== this.game.id) this.#leave(left, "Another tab opened a different game. ");
    this.#catchUp({ following, resumed: Boolean(game) });
  }

  start(choices) {
    this.#open(this.#newGame(choices));
  }

  /** A record says for itself whether a repetition ends it. Other games do as the server offers them. */
  #newGame(choices) {
    const offered = this.offered.find(({ game }) => game === choices.game);
    return newGame({ end_on_repetition: offered?.end_on_repetition ?? false, ...choices });
  }

  goBackTo(game) {
    // Another tab may have played on in it since.
    this.#open(storage.recent(this.game).find(({ id }) => id === game.id) ?? game, { resumed: true });
    scrollTo(0, 0);
  }

  /** Change the opponent or the seat, from the next move on. */
  apply({ opponent, seat = this.game.seat }) {
    if (this.view && !this.game.over) this.#change(handedOver(this.game, opponent, seat));
  }

  retry() {
    this.#change(this.game);
  }

  choose(action) {
    if (!this.#awaitingPerson) return;
    const reason = this.view.illegal[action];
    if (reason) return tell(reason);
    clearNotices();
    showStatus(`Sowing ${this.board.near[action].letter.textContent}…`);
    this.#play(action);
    this.#catchUp({ animate: true });
  }

  undo() {
    if (undoPoint(this.game) >= 0) this.#change(undone(this.game));
  }

  redo() {
    if (this.game.undone.length) this.#change(redone(this.game));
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

  #open(game, options) {
    const left = this.game;
    this.view = null;
    this.#change(game, options);
    this.#leave(left);
    storage.tidy(this.game);
    showRecent(this);
  }

  /** Put away what was said about a game that is no longer in play, and say where it went. */
  #leave(game, why = "") {
    for (const topic of ["left", "file", "stand-in"]) withdraw(topic);
    if (!game || game.over || !storage.begun(game)) return;
    const actions = { "Go back to it": () => this.goBackTo(game) };
    notify(`${why}Your unfinished game is kept under Recent games.`, { topic: "left", actions });
  }

  #play(action, comment) {
    // Taking back one move is a correction. A longer line is a game to go back to.
    if (this.game.undone.length > 1) {
      storage.keep({ ...this.game.undone.reduce(redone, this.game), id: newId() });
      notify("The game with the moves that you undid is kept under Recent games.");
    }
    this.#save(withMove(this.game, this.view.turn, action, comment));
  }

  #change(game, options) {
    this.#save(game);
    this.#catchUp(options);
  }

  #save(game) {
    this.game = storage.save(game);
    if (!storage.failing() || this.#warnedOfStorage) return;
    this.#warnedOfStorage = true;
    const text = "This browser will not store the game, so a reload would lose it. Download keeps a copy.";
    notify(text, { lasting: true });
  }

  async #catchUp({ animate = false, following = false, resumed = false } = {}) {
    this.#work.abort();
    const { signal } = (this.#work = new AbortController());
    withdraw("failure");
    this.board.clearMarks();
    this.board.markCaptures([]);
    this.#awaitPerson(false);
    try {
      if (following) {
        // The other tab saves what the view teaches. Doing so here could undo its next move.
        await this.#fetchView(signal, (game) => (this.game = game));
        this.#show();
        if (!this.#computerMoves()) return;
        await deserted(signal);
      }
      await leading(() => this.#playOn(animate, signal));
    } catch (error) {
      if (!signal.aborted) this.#fail(error, resumed);
    }
  }

  #fail(error, resumed) {
    if (resumed && this.view === null && UNPLAYABLE.includes(error.status)) {
      this.start(this.#firstGame());
      withdraw("left");
      return notify(storage.DAMAGED);
    }
    const actions = {};
    if (error.status === AGENT_FAILED && this.game.opponent !== STAND_IN) {
      actions["Let Ruthless take over"] = () => this.apply({ opponent: STAND_IN });
    }
    showStatus("The game is paused.");
    offer("retry");
    notify(error.message, { topic: "failure", actions });
  }

  async #playOn(animate, signal) {
    for (; ; animate = true) {
      const view = await this.#fetchView(signal);
      // The computer thinks while the seeds are still falling.
      const reply = this.#computerMoves() && api.reply(this.game, { signal, onWaiting: tell });
      if (reply) reply.catch(() => {});
      this.#awaitPerson(false);
      if (animate && motionWanted()) {
        showStatus(`Sowing ${view.moves.at(-1).letter}…`);
        await actOut(this.board, view.last, signal);
      }
      this.#show();
      if (!reply) return;
      const [{ action, comment }] = await Promise.all([reply, pause(motionWanted() ? BREATH : 0, signal)]);
      this.#play(action, comment);
    }
  }

  #computerMoves() {
    return !this.view.over && this.view.turn !== this.game.seat;
  }

  /** Ask for the view, and again if what it taught us changes the names in its sentences. */
  async #fetchView(signal, learn = (game) => this.#save(game)) {
    const asked = this.#names();
    const view = (this.view = await api.view(this.game, asked, { signal }));
    const { played, moves, over, opponent } = this.game;
    if (played.length < moves.length || over !== view.over) {
      learn({ ...credited(this.game, view), over: view.over });
    }
    if (!view.over && !view.opponents.some(({ name }) => name === opponent)) {
      const { label = opponent.slice(0, 200), reason } = view.absent.find(({ name }) => name === opponent) ?? {};
      const missing = `This server does not offer ${label} for this game${reason ? `: ${reason}` : ""}.`;
      notify(`${missing} Ruthless takes over.`, { topic: "stand-in" });
      learn({ ...this.game, opponent: STAND_IN });
    }
    return JSON.stringify(asked) === JSON.stringify(this.#names()) ? view : this.#fetchView(signal, learn);
  }

  #names() {
    return namesIn(this.game, this.opponents);
  }

  #show() {
    const [{ game, view }, names] = [this, this.#names()];
    const personMoves = !view.over && view.turn === game.seat;
    this.board.show(view, game.seat);
    this.board.offer(personMoves ? view.legal : []);
    // The person's last move is among them, because a quick reply would hide its capture.
    this.board.markCaptures(view.moves.slice(Math.max(undoPoint(game), 0)));
    describe(view, game, names);
    showRules(view);
    this.setup.follow(game, view);
    showRecent(this);
    this.#awaitPerson(personMoves);
    if (view.over) offer("again");
  }

  #awaitPerson(awaiting) {
    this.#awaitingPerson = awaiting;
    offer("hint");
    setEnabled(byId("hint"), awaiting);
    setEnabled(byId("undo"), undoPoint(this.game) >= 0);
    setEnabled(byId("redo"), this.game.undone.length > 0);
  }
}
