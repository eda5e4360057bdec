// The editor for one sentence, which the label, history and review views share.

import { ask } from "./api.js";
import { announce, button, el, fill, showBanner } from "./dom.js";
import { Draft } from "./draft.js";
import { onKey } from "./keys.js";
import { Palette } from "./palette.js";
import { Selection } from "./selection.js";
import { session, showRefusal } from "./session.js";
import { splitToken } from "./splitting.js";

const CONFLICT =
  "You have answered this sentence differently, perhaps in another tab. Accept again to replace that answer.";
const SETTLED = "This is how it is settled now. Enter keeps it so; change it first to replace that review.";

export class Editor {
  selection = new Selection();
  palette = new Palette(
    (type) => this.setType(type),
    () => this.focus(),
  );
  #note = el("p", { class: "note" });
  #before = el("p", { class: "context", dir: "auto" });
  #after = el("p", { class: "context", dir: "auto" });
  #isBusy = false;
  #nEdits = 0;

  /**
   * `state` is what an accepted answer becomes, and `onStored` takes the server's reply to it.
   * `onConflict` takes an answer that was refused as stale. `onUndo` is for when there is no edit left to undo.
   * The other handlers are `onEdit`, `onSkip` and `onCancel`. `buttons` stand beside the one that accepts.
   */
  constructor({ state = "labelled", acceptName = "Accept", buttons = [], ...handlers }) {
    Object.assign(this, { state }, handlers);
    const tool = (name, action, key, shortcut) => button(name, () => this.run(action), { key, shortcut });
    this.element = el(
      "div",
      { class: "card editor" },
      this.palette.element,
      el("div", { class: "text" }, this.#note, this.#before, this.selection.element, this.#after),
      el(
        "div",
        { class: "tools" },
        el(
          "div",
          { class: "buttons" },
          tool("Clear", () => this.setType(null), "0"),
          tool("Not sure", () => this.toggleUnsure(), "?"),
          tool("Split", () => this.split(), "/"),
          tool("Undo", () => this.undo(), "Ctrl Z", "Control+Z"),
        ),
        el(
          "div",
          { class: "buttons" },
          buttons,
          button(acceptName, () => this.accept(), { key: "Enter", class: "primary" }),
        ),
      ),
    );
    document.addEventListener("keydown", (event) => onKey(this, event));
  }

  /** `sentence` is as the server sends it. */
  open(sentence, note = "") {
    this.sentence = sentence;
    this.draft = new Draft(sentence, session.status.has_spans);
    this.openedAt = performance.now();
    this.element.dataset.key = sentence.key;
    fill(this.#note, note);
    fill(this.#before, sentence.before);
    fill(this.#after, sentence.after);
    this.palette.clear();
    this.selection.select(null);
    this.draw();
    this.#before.dir = this.#after.dir = this.selection.element.dir;
    if (this.draft.isUntagged(0)) this.selection.select(0);
  }

  focus() {
    this.selection.element.focus({ preventScroll: true });
  }

  draw() {
    this.#nEdits++;
    const isAsCut = this.draft.tokens.length === this.sentence.tokens.length;
    this.selection.draw(this.draft, isAsCut ? this.sentence.differing : []);
  }

  /** Do something, unless an answer is on its way to the server, and come back to the sentence. */
  async run(action) {
    if (this.#isBusy) return;
    showBanner("problem", "");
    await action();
    if (!document.activeElement.matches("input")) this.focus();
  }

  setType(type) {
    this.#edit((start, end) => {
      this.draft.setType(start, end, type);
      announce(`${this.draft.words.slice(start, end).join(" ")}: ${type ?? "cleared"}`);
      if (type) this.selection.select(this.draft.hasSpans ? end - 1 : end);
    });
  }

  toggleUnsure() {
    this.#edit((start, end) => this.draft.toggleUnsure(start, end));
  }

  async split() {
    const i = this.selection.cursor;
    if (i === null) return askForSelection();
    if (await splitToken(this.draft, i)) this.#edit(() => this.selection.select(i));
  }

  undo() {
    if (!this.draft.isEdited) return this.onUndo?.();
    this.draft.undo();
    this.draw();
    this.onEdit?.();
  }

  accept() {
    const untagged = this.draft.tokens.findIndex((_, i) => this.draft.isUntagged(i));
    if (untagged < 0) return this.send({ state: this.state, tokens: this.draft.words, labels: this.draft.labels });
    showBanner("problem", "Give every token a tag, or mark it as not sure.");
    this.selection.select(untagged);
    this.focus();
  }

  /** Send an answer, which is for this sentence unless it says otherwise. Nothing can be edited until it is stored. */
  async send(answer) {
    if (this.#isBusy) return;
    const { key, revision } = this.sentence ?? {};
    const seconds = answer.key ? 0 : (performance.now() - this.openedAt) / 1000;
    this.#setBusy(true);
    showBanner("problem", "");
    try {
      this.onStored(await session.next({ key, revision, seconds, ...answer }));
    } catch (error) {
      showRefusal(error);
      if (error.status === 409) this.#conflicted(error.body, answer);
    } finally {
      this.#setBusy(false);
    }
  }

  /** `settled` is the review that stands, if that is what the answer met. */
  #conflicted({ detail, revision, settled }, answer) {
    this.onConflict?.(answer);
    if (answer.key) return;
    if (settled) {
      this.open(settled, SETTLED);
      showBanner("problem", `Not stored: ${detail}.`);
    } else {
      this.sentence.revision = revision;
      showBanner("problem", CONFLICT);
    }
  }

  #setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.element.ariaBusy = isBusy;
  }

  #edit(change) {
    if (this.#isBusy) return;
    if (!this.selection.range) return askForSelection();
    showBanner("problem", "");
    change(...this.selection.range);
    this.draw();
    this.onEdit?.();
    if (!this.draft.hasSpans && this.sentence.guess) this.#retag().catch(showRefusal);
  }

  /** Have the model tag the rest of the sentence around the tags that the annotator has fixed. */
  async #retag() {
    const nEdits = this.#nEdits;
    const { guess } = await ask("guess", { key: this.sentence.key, tokens: this.draft.words, pins: this.draft.pins });
    if (nEdits !== this.#nEdits || this.#isBusy) return;
    this.draft.takeGuess(guess);
    this.draw();
    this.onEdit?.();
  }

  selectNextDoubt() {
    const doubts = [...this.draft.tokens.keys()].filter(
      (i) => this.draft.tokens[i].isDoubtful || this.draft.isUntagged(i),
    );
    const next = doubts.find((i) => i >= (this.selection.range?.[1] ?? 0)) ?? doubts[0];
    if (next !== undefined) this.selection.selectSpanAt(next);
  }
}

function askForSelection() {
  showBanner("problem", "Select a word first: click it, or use the arrow keys.");
}
