"""From running text to entities: what cutting it loses, how fast it goes, and one large request."""

import gzip
import json
import re
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.harness import CORPORA, SPLITS, Row, seconds, split
from benchmarks.support.serving import Client, Server
from pipeline import CRFTagger, Tagger, TrainingBatch, read_corpus
from pipeline.corpus import Corpus
from pipeline.labelling.evaluation import score_on
from pipeline.labelling.from_text import score_from_text
from pipeline.learners.breaks import LearntSplitter, Splitter
from pipeline.transaction import commit

NEWS_CHARACTERS = 6_000_000
REQUEST_BYTES = 15_000_000


def trained(corpus: Corpus, *, with_spacing: bool = True) -> Tagger:
    tagger = CRFTagger()
    spacings = [sentence.spacing() for sentence in corpus] if with_spacing else None
    tagger.update(TrainingBatch(corpus.tokens, corpus.labels, spacings=spacings))
    return tagger


def loss(name: str, tagger: Tagger, test: Corpus) -> Row:
    given, learnt = 100 * score_on(tagger, test).headline, score_from_text(tagger, test)
    tagger.splitter = Splitter()
    by_rules = 100 * score_from_text(tagger, test).labels.headline
    from_text = 100 * learnt.labels.headline
    detail = (
        f"{given:.2f} on given tokens, {from_text:.2f} from text, {by_rules:.2f} by the fixed rules; "
        f"token F1 {100 * learnt.tokens.f1:.1f}, sentence F1 {100 * learnt.sentences.f1:.1f}"
    )
    return Row(f"{name}: lost from text", given - from_text, "points", at_most=0.7, detail=detail)


def losses() -> Iterator[Row]:
    for name in SPLITS:
        yield loss(f"{name}, rejoined", trained(split(name).train), split(name).test)
    # The train split of english-pos is this very file, so only the first two models meet new sentences.
    ewt = read_corpus(CORPORA / "samples" / "en_ewt-ud-dev.conllu", label_column="xpos")
    first, second = Corpus(ewt[:1000], "plain"), Corpus(ewt[1000:], "plain")
    others = Corpus([*split("english-pos").dev, *split("english-pos").test], "plain")
    yield loss("EWT's own text, taught bare lists", trained(others), second)
    yield loss("EWT's own text, taught true spacing", trained(first), second)
    yield loss("EWT's own text, taught those same sentences as bare lists", trained(split("english-pos").train), ewt)


def chinese() -> Iterator[Row]:
    dev, test = (read_corpus(CORPORA / "segmented" / f"zh_gsdsimp-ud-{part}.conllu.gz") for part in ("dev", "test"))
    for how, with_spacing in ("true spacing", True), ("bare lists", False):
        found = score_from_text(trained(dev, with_spacing=with_spacing), test)
        detail = f"sentence F1 {100 * found.sentences.f1:.1f}"
        yield Row(f"Chinese words, taught {how}", 100 * found.tokens.f1, "F1", at_least=86, detail=detail)


def cost_of_learning() -> Iterator[Row]:
    train, dev, _ = split("sinhala-ner")
    whole = [TrainingBatch(train.tokens, train.labels)]
    singles = [TrainingBatch([sentence.tokens], [sentence.labels or []]) for sentence in dev]
    tagger, splitter = CRFTagger(), LearntSplitter()
    tagger.warm_up()
    for name, batches in ("learn_many", whole), ("learn_one", singles):
        of_all = seconds(partial(deque, map(tagger.update, batches), 0))
        of_breaks = seconds(partial(deque, (commit(splitter.stage(batch, has_spans=True)) for batch in batches), 0))
        yield Row(f"learning breaks, as a share of {name}", 100 * of_breaks / of_all, "%")


def speed(tagger: Tagger, news: str) -> Iterator[Row]:
    from benchmarks.support.spacy_ner import SpacyNER

    articles = news.split("\n\n")
    sentences = [sentence.tokens for sentence in tagger.split_text(news)]
    n_tokens = sum(map(len, sentences))
    on_tokens = n_tokens / seconds(partial(tagger.predict_many, sentences), 3)
    del sentences
    streamed = n_tokens / seconds(lambda: deque(tagger.tag_texts(articles), 0), 3)
    at_once = n_tokens / seconds(partial(tagger.tag_text, news), 3)
    one_by_one = n_tokens / seconds(lambda: deque(map(tagger.tag_text, articles), 0))
    target, detail = round(min(1e6, on_tokens / 3)), f"predict_many does {on_tokens:,.0f}"
    yield Row("tag_texts on the news's articles", streamed, "tokens/s", at_least=target, detail=detail)
    yield Row("tag_text on the news as one string", at_once, "tokens/s", at_least=target)
    yield Row("tag_text on one article at a time", one_by_one, "tokens/s")

    rival, train = SpacyNER(epochs=1, batch_size=32, dropout=0.1), split("sinhala-ner").train
    some = articles[:500]
    with threadpool_limits(1):
        rival.learn_many(train.tokens, train.labels)
        theirs = seconds(lambda: deque(rival.nlp.pipe(some), 0), 3)
    ours = seconds(lambda: deque(tagger.tag_texts(some), 0), 3)
    yield Row("tag_texts against spaCy's tokeniser and recogniser", theirs / ours, at_least=20)


def peak_megabytes(pid: int) -> float:
    """Linux alone says this of a running process."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def longest_wait(server: Server, stop: threading.Event) -> float:
    client, longest = Client(server.port), 0.0
    while not stop.is_set():
        longest = max(longest, seconds(partial(client.send, "/health")))
        time.sleep(0.01)
    return longest


def repeated(key: str, value: str | list) -> bytes:
    """Return a body of about REQUEST_BYTES."""
    size = len(json.dumps(value, ensure_ascii=False).encode())
    enough = (value * (REQUEST_BYTES // size + 1))[: len(value) * REQUEST_BYTES // size]
    return json.dumps({key: enough}, ensure_ascii=False).encode()


def large_requests(tagger: Tagger, news: str) -> Iterator[Row]:
    english = split("english-pos").train.tokens
    bodies = {
        "Sinhala text": repeated("text", news),
        "English text": repeated("text", "".join(" ".join(tokens) + " " for tokens in english)),
        "English tokens": repeated("sentences", english),
    }
    for name, body in bodies.items():
        with tempfile.TemporaryDirectory() as folder:
            tagger.save(Path(folder, "ner.model"))
            with Server(Path(folder, "ner.model")) as server, ThreadPoolExecutor(1) as pool:
                stop = threading.Event()
                waiting = pool.submit(longest_wait, server, stop)
                try:
                    taken = seconds(partial(Client(server.port).send, "/tag", body))
                finally:
                    stop.set()
                wait, peak = waiting.result(), peak_megabytes(server.process.pid)
        detail = f"{taken:.1f} s; the slowest /health meanwhile took {wait:.2f} s"
        yield Row(f"server's peak memory, /tag with 15 MB of {name}", peak, "MB", at_most=600, detail=detail)


def scores() -> Iterator[Row]:
    yield from losses()
    yield from chinese()


def measure() -> Iterator[Row]:
    yield from cost_of_learning()
    tagger = trained(split("sinhala-ner").train)
    with gzip.open(CORPORA / "raw" / "sinhala-news.txt.gz", "rt", encoding="utf-8") as file:
        news = file.read(NEWS_CHARACTERS)
    yield from speed(tagger, news)
    yield from large_requests(tagger, news)
