// The review view: how far annotators agree, and the sentences that need a second look.

import { ask } from "./api.js";
import { announce, button, el, emptyCard, fill, table } from "./dom.js";
import { Draft } from "./draft.js";
import { Editor } from "./editor.js";
import { session, showRefusal } from "./session.js";
import { drawSentence } from "./tokens.js";
import { counted, number, points } from "./wording.js";

const AROUND = 2;

export class ReviewView {
  title = "Review";
  #current = el("div", { class: "case" });
  #team = el("div", { class: "columns" });
  element = el("section", { class: "stack" }, this.#current, this.#team);
  #cases = [];
  #settledCases = []; // which undo brings back
  #nBeyond = 0; // the cases that the server has not sent yet
  #editor = new Editor({
    state: "reviewed",
    acceptName: "Settle",
    buttons: [button("Later", () => this.#putOff(), { key: "Shift Enter", shortcut: "Shift+Enter" })],
    onStored: ({ stored }) => (stored.state === "reviewed" ? this.#settled() : this.#unsettled()),
    onConflict: ({ state }) => state === "unreviewed" && this.#settledCases.pop(),
    onUndo: () => this.#undo(),
    onSkip: () => this.#putOff(),
  });

  async show() {
    fill(this.#current, emptyCard("Checking the labels…", "Each is set against a model that has not seen it."));
    const review = await ask("review", null, { isSlow: true });
    this.#cases = review.cases;
    this.#nBeyond = review.disagreements + review.disputes - review.cases.length;
    fill(this.#team, drawAgreement(review), drawAnnotators(review));
    this.#openFirst();
  }

  #settled() {
    this.#settledCases.push(this.#cases.shift());
    announce("Settled");
    if (this.#cases.length || !this.#nBeyond) this.#openFirst();
    else this.show().catch(showRefusal);
  }

  #undo() {
    const last = this.#settledCases.at(-1);
    return last && this.#editor.send({ key: last.key, state: "unreviewed" });
  }

  #unsettled() {
    const sentence = this.#settledCases.pop();
    this.#cases = [sentence, ...this.#cases.filter(({ key }) => key !== sentence.key)];
    announce("Undone");
    this.#openFirst();
  }

  #putOff() {
    this.#cases.push(this.#cases.shift());
    this.#openFirst();
  }

  #openFirst() {
    const [sentence] = this.#cases;
    if (!sentence) {
      const text =
        "Sentences come here when two annotators differ, or when the audit disputes a label. It starts at 50 sentences.";
      const card = emptyCard("Nothing to review", text);
      if (this.#settledCases.length) card.append(button("Undo the last review", () => this.#undo()));
      return fill(this.#current, card);
    }
    const heading = sentence.versions[1].name === null ? "The audit disputes a label" : "Two annotators differ";
    const left = el("span", { class: "quiet" }, `${counted(this.#cases.length + this.#nBeyond, "sentence")} to review`);
    const versions = sentence.versions.map((version) => this.#drawVersion(sentence, version));
    this.#editor.open(sentence, "Take either version, or label it yourself. The words in question are underlined.");
    const top = el("div", { class: "heading" }, el("h2", {}, heading), left);
    fill(this.#current, top, el("div", { class: "columns" }, versions), this.#editor.element);
    this.#editor.focus();
  }

  #drawVersion(sentence, { name, labels }) {
    const draft = new Draft({ ...sentence, labels }, session.status.has_spans);
    const take = () => {
      this.#editor.draft.restore(structuredClone(draft.tokens));
      this.#editor.draw();
    };
    const who = el("span", { class: "about" }, el("bdi", {}, name ?? "The audit"), el("strong", {}, "take this"));
    return button([drawExcerpt(draft, sentence.differing), who], () => this.#editor.run(take), { class: "answer" });
  }
}

/** Show the tokens that differ, with a few on either side. */
function drawExcerpt(whole, differing) {
  const start = whole.spanAt(Math.max(differing[0] - AROUND, 0))[0];
  const end = whole.spanAt(Math.min(differing.at(-1) + AROUND, whole.tokens.length - 1))[1];
  return drawSentence(
    whole.part(start, end),
    differing.map((i) => i - start),
  );
}

function drawAgreement({ agreements, overlap }) {
  if (!agreements.length) {
    const text = overlap
      ? "It is shown once two annotators have labelled the same sentence."
      : "No sentence goes to two annotators. To measure agreement, start the server with --overlap 0.1.";
    return el("div", { class: "card" }, el("h2", {}, "Agreement"), el("p", { class: "quiet" }, text));
  }
  const rows = agreements.map(({ annotators: [first, second], sentences, f1, kappa }) => [
    [el("bdi", {}, first), " and ", el("bdi", {}, second)],
    number(sentences),
    points(f1),
    kappa?.toFixed(2) ?? "–",
  ]);
  const headings = ["Annotators", "Shared", session.status.has_spans ? "F1" : "Same tag", "Kappa"];
  return el("div", { class: "card" }, table("Agreement", headings, rows));
}

function drawAnnotators({ annotators }) {
  const rows = annotators.map(({ name, sentences }) => [el("bdi", {}, name), number(sentences)]);
  return el("div", { class: "card" }, table("Annotators", ["Name", "Sentences"], rows));
}
