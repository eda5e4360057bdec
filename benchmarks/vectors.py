"""What `embed` costs beside gensim's fastText, and what each one's vectors add to `crf`. It needs the `bench` extra."""

import statistics
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.harness import CORPORA, Row, process_cost, seconds, split
from benchmarks.support.trials import fresh, gain, points, speed_up
from pipeline import Tagger, embed
from pipeline.vectors.text import read_blocks

TARGETS = {"sinhala": {"sinhala-ner": 4, "sinhala-pos": 3}, "tamil": {"tamil-ner": 2.5}}
FASTTEXT_LANGUAGE = "tamil"  # where its subwords count for most, and its text is the shorter
FEW = 200  # sentences
SAMPLES = range(3)


def raw_text(language: str) -> Path:
    return CORPORA / "raw" / f"{language}-news.txt.gz"


def fasttext(language: str, out: Path) -> float:
    """Return the seconds that training takes, with gensim's defaults on one thread. It is handed our tokens."""
    from gensim.models import FastText

    passages = [passage for block in read_blocks(raw_text(language), None, {}) for passage in block]
    model = FastText(workers=1)
    elapsed = seconds(lambda: model.build_vocab(passages))
    elapsed += seconds(lambda: model.train(passages, total_examples=len(passages), epochs=model.epochs))
    model.wv.save_word2vec_format(str(out))
    return elapsed


def taught(corpus: str, vectors: Path | None, size: int | None, seed: int) -> Tagger:
    train = split(corpus).train
    sample = [train[i] for i in np.random.default_rng(seed).permutation(len(train))[:size]]
    tagger = fresh("crf", seed, vectors=vectors)
    tagger.learn_many([sentence.tokens for sentence in sample], [sentence.labels for sentence in sample])
    return tagger


@cache
def mean_points(corpus: str, vectors: Path | None, size: int | None) -> float:
    return statistics.mean(points(taught(corpus, vectors, size, seed), corpus) for seed in SAMPLES)


def gains(language: str, own: Path) -> Iterator[Row]:
    for corpus, target in TARGETS[language].items():
        for size, name, at_least in (FEW, f"{FEW} sentences", target), (None, "all labels", 0):
            with_vectors, plain = (mean_points(corpus, vectors, size) for vectors in (own, None))
            yield gain(f"{corpus}, {name}: crf with embed's vectors less crf", with_vectors, plain, at_least)


def against_fasttext(language: str, own: Path, own_seconds: float) -> Iterator[Row]:
    theirs = own.with_name("fasttext.vec")
    yield speed_up(f"{language}: embed against fastText", own_seconds, fasttext(language, theirs), 4)
    for corpus in TARGETS[language]:
        ours, fasttexts = (mean_points(corpus, vectors, FEW) for vectors in (own, theirs))
        yield gain(f"{corpus}, {FEW} sentences: embed's vectors less fastText's", ours, fasttexts)


def speeds(corpus: str, vectors: Path) -> Iterator[Row]:
    train, _, test = split(corpus)
    taggers = [taught(corpus, each, None, 0) for each in (vectors, None)]
    unseen, tokens, labels = test.tokens, train.tokens, train.labels
    ways = {
        "tagging": (lambda tagger: tagger.predict_many(unseen), 25, 0.7),
        "tagging a sentence at a time": (lambda tagger: list(map(tagger.predict_one, unseen)), 5, 0.7),
        "training": (lambda tagger: tagger.clone().learn_many(tokens, labels), 3, None),
    }
    for name, (work, repeats, at_least) in ways.items():
        times = [seconds(lambda work=work, tagger=tagger: work(tagger), repeats) for tagger in taggers]
        yield speed_up(f"{corpus}: {name} with vectors against without", *times, at_least)


def measure() -> Iterator[Row]:
    """Our cost is the whole command: starting, reading and cutting the text, and writing the file."""
    with tempfile.TemporaryDirectory() as folder:
        embed(CORPORA / "samples" / "FIN5.txt", Path(folder, "warm-up.vec"))
        for language, corpora in TARGETS.items():
            own = Path(folder, f"{language}.vec")
            cost = process_cost(["-m", "pipeline", "embed", raw_text(language), "-o", own])
            yield Row(f"{language}: embed's peak memory", cost.peak_megabytes, "MB", detail=f"in {cost.seconds:.1f} s")
            yield Row(f"{language}: making word classes", seconds(lambda own=own: fresh("crf", vectors=own)), "s")
            yield from gains(language, own)
            if language == FASTTEXT_LANGUAGE:
                yield from against_fasttext(language, own, cost.seconds)
            for corpus in corpora:
                yield from speeds(corpus, own)
