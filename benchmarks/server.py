"""`streamtag serve` on loopback: tagging with and without learning, and annotations under kills."""

import http.client
import itertools
import json
import random
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, seconds, split
from benchmarks.support.serving import Client, Server
from pipeline.corpus import read_corpus
from pipeline.learners import Tagger, load, make_tagger

SECONDS, TURNS = 2, 3
ANNOTATIONS_A_SECOND = 20  # enough to keep the worker from ever being idle
KILLS, WRITERS = 5, 4


def encoded(**body: object) -> bytes:
    return json.dumps(body, ensure_ascii=False).encode()


def latencies(server: Server) -> list[float]:
    client, times = Client(server.port), []
    bodies = itertools.cycle([encoded(tokens=tokens) for tokens in split("sinhala-ner").test.tokens])
    end = time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        times.append(seconds(partial(client.send, "/tag", next(bodies))))
    return times


def teach(server: Server, stop: threading.Event) -> None:
    client = Client(server.port)
    for sentence in itertools.cycle(split("sinhala-ner").dev):
        client.send("/learn", encoded(tokens=sentence.tokens, tags=sentence.labels))
        if stop.wait(1 / ANNOTATIONS_A_SECOND):
            return


def while_learning(server: Server) -> Iterator[Row]:
    idle, busy = [], []
    for _ in range(TURNS):
        idle += latencies(server)
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            teaching = pool.submit(teach, server, stop)
            try:
                busy += latencies(server)
            finally:
                stop.set()
            teaching.result()
        server.caught_up()
    rates = [len(times) / sum(times) for times in (idle, busy)]
    detail = f"{rates[0]:,.0f} and {rates[1]:,.0f} requests a second from one client"
    yield Row("`/tag` throughput, idle over learning", rates[0] / rates[1], at_most=2, detail=detail)
    slow, slower = (1000 * np.percentile(times, 99) for times in (idle, busy))
    detail = f"{slower:.2f} ms and {slow:.2f} ms"
    yield Row("`/tag` 99th-percentile latency, learning over idle", slower / slow, at_most=2, detail=detail)

    def learn_and_wait() -> None:
        server.ask("/learn", {"tokens": ["take", "flurbex"], "tags": ["O", "B-MISC"]})
        server.caught_up()

    yield Row("From `/learn` to the version that has learnt it", seconds(learn_and_wait, 5), "s", at_most=2)


def beside_python(server: Server, tagger: Tagger) -> Iterator[Row]:
    corpus, client = split("sinhala-ner").train.tokens, Client(server.port)
    for name, sentences, repeats in [
        ("a sentence", corpus[:1], 200),
        ("a corpus", corpus, 5),
        ("ten times it", corpus * 10, 1),
    ]:
        direct = seconds(partial(tagger.predict_many, sentences), max(repeats, 3))
        brief, detailed = (
            seconds(partial(client.send, "/tag", encoded(sentences=sentences, details=details)), repeats)
            for details in (False, True)
        )
        detail = f"{1000 * brief:,.2f} ms and {1000 * direct:,.2f} ms; {1000 * detailed:,.2f} ms with details"
        yield Row(f"`/tag` over `predict_many`, {name}", brief / direct, detail=detail)


def under_kills(model: Path) -> Iterator[Row]:
    """Writers send until the server dies under them. Every sentence is different, so each can be traced."""
    rng, numbers, acknowledged = random.Random(0), itertools.count(), []
    make_tagger("crf").save(model)

    def write(server: Server) -> None:
        client = Client(server.port)
        with suppress(OSError, http.client.HTTPException):
            while word := f"flurbex{next(numbers)}":
                client.send("/learn", encoded(tokens=["take", word], tags=["O", "B-DRUG"]))
                acknowledged.append(word)

    for _ in range(KILLS):
        with ThreadPoolExecutor(WRITERS) as pool, Server(model) as server:
            writers = [pool.submit(write, server) for _ in range(WRITERS)]
            time.sleep(rng.uniform(0.3, 1.5))
        for writer in writers:
            writer.result()
    with Server(model) as server:
        server.caught_up()
    tagger, stored = load(model), {tokens[1] for tokens in read_corpus(f"{model}.annotations").tokens}
    learnt = tagger.has_learnt([["take", word] for word in acknowledged])
    lost = sum(not (is_learnt and word in stored) for word, is_learnt in zip(acknowledged, learnt, strict=True))
    detail = f"of {len(acknowledged):,}, from {WRITERS} writers"
    yield Row(f"Acknowledged annotations lost in {KILLS} kills", lost, "annotations", at_most=0, detail=detail)
    yield Row("Annotations learnt twice", tagger.sentences_seen - len(stored), "annotations", 0, 0)


def measure() -> Iterator[Row]:
    train, tagger = split("sinhala-ner").train, make_tagger("crf")
    tagger.learn_many(train.tokens, train.labels)
    with tempfile.TemporaryDirectory() as folder:
        tagger.save(model := Path(folder, "ner.model"))
        with Server(model) as server:
            yield from beside_python(server, tagger)
            yield from while_learning(server)
        yield from under_kills(Path(folder, "killed.model"))
