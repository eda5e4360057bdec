"""The labelling page, with scripted annotators: how quick it is, what it saves, and whether it can be trusted."""

import http.client
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.harness import CORPORA, Row, split
from benchmarks.labelling import NER, ROUNDS, SEEDS, curve
from benchmarks.support.annotator import Gold, open_project
from benchmarks.support.browser import chromium, open_page
from benchmarks.support.large_pool import SplicedPool
from benchmarks.support.serving import Server
from benchmarks.support.trials import fresh
from pipeline.corpus import Corpus, Span, read_corpus
from pipeline.corpus.catalogue import fetch_corpus
from pipeline.corpus.grouping import independent_groups
from pipeline.corpus.schemes import types_of
from pipeline.corpus.splits import distinct, shuffled
from pipeline.labelling.annotating import records
from pipeline.labelling.annotating.project import Project
from pipeline.labelling.annotating.reports import Reports
from pipeline.labelling.store import Store, store_beside
from pipeline.scoring import score

TYPES = ["PER", "LOC", "ORG", "MISC"]
N_ANNOTATORS, N_TIMED, SECONDS_APART = 5, 250, 0.2  # so each annotator answers about once a second
N_KILLS = 20
DRAWS, LOOKS = range(4), (100, 200, 400)  # the score is looked at after so many answers

# From the key to the end of the first frame that has the next sentence.
_CLOCK = """() => {
  window.waits = [];
  let pressed;
  addEventListener("keydown", (event) => event.key === "Enter" && (pressed = event.timeStamp), true);
  const stop = () => requestAnimationFrame(() => setTimeout(() => waits.push(performance.now() - pressed)));
  new MutationObserver(stop).observe(document.querySelector(".editor"), { attributeFilter: ["data-key"] });
}"""
_TYPE = """(keys) => keys.forEach((each) => {
  const about = { key: each.split("+").at(-1), shiftKey: each.includes("+"), bubbles: true };
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", about));
})"""


def _keys_for(spans: list[Span]) -> list[str]:
    keys = ["Home", "Shift+End", "0"]
    for start, end, type in spans:
        keys += ["Home", *["ArrowRight"] * start, *["Shift+ArrowRight"] * (end - start - 1), str(TYPES.index(type) + 1)]
    return keys


def _answer_in_turn(pages: list[Any], gold: SplicedPool) -> list[float]:
    """Return the milliseconds that each Enter took. One annotator does not wait for another's answer."""
    rng, due = random.Random(0), time.monotonic()
    for i in range(N_TIMED):
        page = pages[i % len(pages)]
        page.wait_for_function("n => waits.length === n", arg=i // len(pages))
        spans = gold.spans_of(page.evaluate("[...document.querySelectorAll('.word')].map((word) => word.textContent)"))
        page.evaluate(_TYPE, _keys_for(spans or []))
        due += rng.expovariate(1 / SECONDS_APART)
        time.sleep(max(due - time.monotonic(), 0))
        page.keyboard.press("Shift+Enter" if spans is None else "Enter")
    for page in pages:
        page.wait_for_function("n => waits.length === n", arg=N_TIMED // len(pages))
    return [wait for page in pages for wait in page.evaluate("waits")]


def speed(folder: Path) -> Iterator[Row]:
    gold = SplicedPool(split("sinhala-ner").train)
    pool = gold.save(folder / "million.txt", 1_000_000)
    with chromium() as browser:
        start = time.perf_counter()
        with Server(folder / "speed.model", label=[pool, "--types", ",".join(TYPES)]) as server:
            pages = [open_page(browser, server.port, "0")]
            first = time.perf_counter() - start
            pages += [open_page(browser, server.port, str(i)) for i in range(1, N_ANNOTATORS)]
            for page in pages:
                page.evaluate(_CLOCK)
            waits = _answer_in_turn(pages, gold)
            is_read = server.ask("/page/status", {"annotator": "0"})["pool"]["sentences"]
    size = f"{pool.stat().st_size / 1e6:.0f} MB of raw text, no model yet"
    yield Row("command to the first sentence on screen, a million sentences", first, "s", at_most=5, detail=size)
    yield Row(
        f"Enter to the next sentence on screen, {N_ANNOTATORS} annotators, 95th percentile",
        float(np.percentile(waits, 95)),
        "ms",
        at_most=100,
        detail=f"median {np.median(waits):.0f} ms, longest {max(waits):.0f} ms, of {len(waits)}; "
        f"the pool was being read {'for part of that time' if is_read else 'throughout'}",
    )


def _open(gold: Gold, folder: Path, **shares: float) -> Project:
    own, labels = Path(tempfile.mkdtemp(dir=folder)), Corpus(gold.sentences).labels
    tags = sorted({label for each in labels for label in each})
    are_tags = "O" not in tags
    names = tags if are_tags else types_of(tags)
    return open_project(own / "model", gold.save_as_pool(own / "pool.conll"), names, are_tags=are_tags, **shares)


def _scores_through_page(train: Corpus, test: Corpus, folder: Path) -> Iterator[float]:
    """Yield F1 at each of `curve`'s budgets. The sentence that crosses a budget is charged to the next."""
    gold = Gold(train)
    project = _open(gold, folder, test_share=0)
    allowance, spent, n_rounds = sum(map(len, train.tokens)) / 4 / ROUNDS, 0, 0
    project.upkeep()
    for answered in gold.label_in(project):
        spent += len(answered["tokens"])
        project.upkeep()
        coming = len(project.next("Ama")["sentence"]["tokens"])
        while spent + coming > allowance * (n_rounds + 1):
            n_rounds += 1
            yield 100 * score(test.labels, project.tagger.predict_many(test.tokens)).f1


def _share_to_reach(goal: float, f1s: Iterator[float]) -> float:
    """A single run is noisy, so each score is averaged with the two beside it."""
    seen: list[float] = []
    for latest in islice(f1s, ROUNDS + 1):
        seen.append(latest)
        if len(seen) >= 3 and fmean(seen[-3:]) >= goal:
            return 100 * (len(seen) - 1) / ROUNDS
    return np.inf


def thrift(folder: Path) -> Iterator[Row]:
    """The page's order depends on no seed, so there is one run for each split."""
    shares = {}
    for name in NER:
        train, _, test = split(name)
        goal = fmean(curve(train, test, seed, active=False)[-1] for seed in SEEDS)
        shares[name] = _share_to_reach(goal, _scores_through_page(train, test, folder))
    yield Row(
        "training tokens that the page needs for the F1 of a random quarter",
        fmean(shares.values()),
        "%",
        at_most=45,
        detail=", ".join(f"{name} {share:.0f}%" for name, share in shares.items()),
    )


def _halves(corpus: Corpus, seed: int) -> tuple[Gold, Corpus]:
    """Deal a corpus's documents, or stretches, into a pool and as many others."""
    sentences = distinct(corpus)
    documents = independent_groups(sentences)
    dealt = [documents[i] for i in shuffled(len(documents), seed)]
    return Gold(sentences[i] for own in dealt[::2] for i in own), Corpus(
        sentences[i] for own in dealt[1::2] for i in own
    )


def coverage(folder: Path) -> Iterator[Row]:
    corpora = {name: fetch_corpus(name, mirrors=[CORPORA]) for name in ("multiner-si", "multiner-ta")}
    corpora |= {name: read_corpus(CORPORA / "samples" / name) for name in ("en_ewt-ud-dev.conllu", "wnut17train.conll")}
    held: dict[str, list[bool]] = {name: [] for name in corpora}
    widths = []
    for name, corpus in corpora.items():
        for seed in DRAWS:
            gold, others = _halves(corpus, seed)
            project = _open(gold, folder)
            for n, _ in zip(range(1, LOOKS[-1] + 1), gold.label_in(project), strict=False):
                if n % 50 == 0:
                    project.upkeep()
                if n in LOOKS and (shown := Reports(project).progress()["score"]):
                    true = score(others.labels, project.tagger.predict_many(others.tokens)).headline
                    held[name].append(shown["low"] <= true <= shown["high"])
                    widths.append(100 * (shown["high"] - shown["low"]))
    yield Row(
        "the score on other documents lies within the interval shown",
        100 * sum(map(sum, held.values())) / len(widths),
        "%",
        at_least=80,
        detail=", ".join(f"{name} {sum(own)} of {len(own)}" for name, own in held.items())
        + f"; median width {np.median(widths):.0f} points",
    )


class _Annotator:
    """Sends an answer again until it is acknowledged, as the page does."""

    def __init__(self, name: str, gold: Gold) -> None:
        self.name, self.gold = name, gold
        self.answer: dict[str, Any] | None = None
        self.acknowledged: list[dict[str, Any]] = []

    def send(self, server: Server) -> None:
        shown = server.ask("/page/next", {"annotator": self.name, "answer": self.answer})["sentence"]
        self.acknowledged += [self.answer] if self.answer else []
        self.answer = self.gold.answer_to(shown)

    def work_until_killed(self, server: Server) -> None:
        with suppress(OSError, http.client.HTTPException):
            while True:
                self.send(server)


def kills(folder: Path) -> Iterator[Row]:
    gold, rng, model = Gold(split("sinhala-ner").train), random.Random(0), folder / "killed.model"
    arguments = [gold.save_as_pool(folder / "pool.conll"), "--types", ",".join(TYPES)]
    annotators = [_Annotator(str(i), gold) for i in range(N_ANNOTATORS)]
    for _ in range(N_KILLS):
        with ThreadPoolExecutor(N_ANNOTATORS) as threads, Server(model, label=arguments) as server:
            server.ask("/health")
            working = [threads.submit(annotator.work_until_killed, server) for annotator in annotators]
            time.sleep(rng.uniform(0.1, 0.6))
        for each in working:
            each.result()
    with Server(model, label=arguments) as server:
        for annotator in annotators:
            annotator.send(server)
        n_learnt = server.caught_up()["sentences_learnt"]
    store = Store(store_beside(model))
    with store.transaction() as db:
        answers, test_keys = records.answers(db, "state = 'labelled'"), records.items(db, "is_test")
    given = [answer for annotator in annotators for answer in annotator.acknowledged]
    for_training = [answer for answer in given if int(answer["key"]) not in test_keys]
    n_wrong = _mismatches(given, answers) + _mismatches(for_training, store.rows("1"))
    yield Row(
        f"answers lost or doubled across {N_KILLS} kills",
        n_wrong + abs(n_learnt - len(for_training)),
        "answers",
        at_most=0,
        detail=f"{len(given):,} acknowledged; the model learnt {n_learnt:,} of the {len(for_training):,} for training",
    )


def _mismatches(given: list[dict[str, Any]], stored: list[Any]) -> int:
    wanted = Counter({(*answer["tokens"], *answer["labels"]) for answer in given})
    found = Counter((*each.tokens, *each.labels) for each in stored)
    return (wanted - found).total() + (found - wanted).total() + len(given) - len(wanted)


def measure() -> Iterator[Row]:
    _, dev, test = split("sinhala-ner")
    fresh("crf")
    with tempfile.TemporaryDirectory() as folder:
        list(islice(_scores_through_page(dev, test, Path(folder)), ROUNDS))  # these leave the kernels compiled
        yield from speed(Path(folder))


def scores() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for part in kills, coverage, thrift:
            yield from part(Path(folder))
