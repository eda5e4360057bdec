"""`bilstm-crf` beside `crf`, beside the textbook model and in a stream, and the CRF layer beside pytorch-crf."""

import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
import torchcrf

from benchmarks.harness import SPLITS, Row, seconds, split
from benchmarks.support.trials import fresh, gain, points, speed_up, stream, trial
from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.learners.neural.crf import crf_loss
from pipeline.learners.neural.devices import CPU, as_array
from pipeline.learners.neural.minibatch import Minibatch
from pipeline.model.labels import as_scores
from pipeline.scoring import score


class Textbook:
    """The textbook learner decoding with pytorch-crf, 64 sentences at a time: our lattice would flatter it."""

    def __init__(self, seed: int) -> None:
        self.tagger = fresh("textbook-bilstm-crf", seed, device="cpu")
        self.learn_many = self.tagger.learn_many

    @torch.no_grad()
    def predict_many(self, sentences: list[list[str]]) -> list[list[str]]:
        words, network, paths = Words(sentences), self.tagger.model.network, []
        prepared = [embedding.prepare(words) for embedding in network.embeddings]
        for group in np.split(np.arange(len(sentences)), range(64, len(sentences), 64)):
            batch = Minibatch(words.starts, group, CPU)
            emissions = network.decoder.output(network(prepared, batch))
            paths += network.decoder.crf.decode(batch.pad(emissions), batch.mask.T)
        return [[self.tagger.labels[i] for i in path] for path in paths]


def against_textbook(corpus: str, lead: float) -> Iterator[Row]:
    own, peer = trial(corpus, lambda _: fresh("bilstm-crf", device="cpu")), trial(corpus, Textbook)
    yield gain(f"{corpus}: score over the textbook model", own.points, peer.points, lead)
    yield speed_up(f"{corpus}: training", own.train_seconds, peer.train_seconds, 10)
    yield speed_up(f"{corpus}: tagging", own.tag_seconds, peer.tag_seconds, 3)


def continuing(corpus: str, other_corpus: str) -> Iterator[Row]:
    tagger, online = fresh("bilstm-crf", device="cpu"), fresh("bilstm-crf", device="cpu")
    stream(tagger, corpus, 1)
    stream(online, corpus, 4)
    before = points(tagger, corpus)
    yield gain(f"{corpus}: online over batch, 4 steps", points(online, corpus), before, -1)
    other = split(other_corpus).train[: len(split(corpus).train)]
    for start in range(0, len(other), 250):
        batch = other[start : start + 250]
        tagger.learn_many([each.tokens for each in batch], [each.labels for each in batch])
    yield gain(f"{corpus}: score kept after {other_corpus}", points(tagger, corpus), before, -2)


def points_by_part(corpus: str, seed: int) -> list[float]:
    """Return the scores of `crf`, of the network alone and of the blend, whose halves learn apart."""
    train, _, test = split(corpus)
    crf, blend = fresh("crf", seed), fresh("bilstm-crf", seed, device="cpu")
    for tagger in crf, blend:
        tagger.learn_many(train.tokens, train.labels)
    alone = score(test.labels, blend.model.network.best_labels(Words(test.tokens))).headline
    return [points(crf, corpus), 100 * alone, points(blend, corpus)]


def against_crf(n_seeds: int = 3) -> Iterator[Row]:
    means = []
    for corpus in SPLITS:
        crf, alone, blend = np.mean([points_by_part(corpus, seed) for seed in range(n_seeds)], axis=0)
        means.append([crf, alone, blend])
        yield gain(f"{corpus}: the network alone over crf", alone, crf, None)
        yield gain(f"{corpus}: the blend over crf", blend, crf, None)
    crf, alone, blend = np.mean(means, axis=0)
    yield gain("mean: the network alone over crf", alone, crf, 0)
    yield gain("mean: the blend over crf", blend, crf, 1)


def layer_seconds(peer: Any, batch: Minibatch, rng: np.random.Generator) -> list[float]:
    """Time our loss and gradient, theirs, our decoding and theirs, each on scores in its own layout."""
    flat = torch.tensor(rng.standard_normal((len(batch), peer.num_tags), np.float32), requires_grad=True)
    gold, mask = rng.integers(peer.num_tags, size=len(batch)), batch.mask.T
    padded, tags = batch.pad(flat).detach().requires_grad_(), batch.pad(torch.tensor(gold))
    agrees = as_scores(np.eye(peer.num_tags))
    jobs = (
        lambda: crf_loss(flat, peer.transitions, batch, gold, agrees).backward(),
        lambda: peer(padded, tags, mask).backward(),
        lambda: Lattice(as_array(flat), as_array(peer.transitions), batch.starts).best_paths(),
        torch.no_grad()(partial(peer.decode, padded, mask)),
    )
    return [seconds(job, 3) for job in jobs]


def crf_layer(corpus: str, n_labels: int) -> Iterator[Row]:
    """Random scores, for batches of 32 sentences of real lengths."""
    rng, starts, peer = (np.random.default_rng(0), Words(split(corpus).train.tokens).starts, torchcrf.CRF(n_labels))
    runs = [layer_seconds(peer, Minibatch(starts, np.arange(i, i + 32), CPU), rng) for i in range(0, 640, 32)]
    times = [statistics.median(column) for column in zip(*runs, strict=True)]
    yield speed_up(f"CRF layer, {n_labels} labels: loss and gradient, over pytorch-crf", *times[:2], 20)
    yield speed_up(f"CRF layer, {n_labels} labels: decoding, over pytorch-crf", *times[2:], 20)


def measure() -> Iterator[Row]:
    yield from crf_layer("sinhala-ner", 9)
    yield from crf_layer("sinhala-pos", 33)
    yield from against_textbook("sinhala-ner", 7)


def scores() -> Iterator[Row]:
    yield from against_crf()
    yield from continuing("sinhala-ner", "swahili-ner")
    yield from continuing("sinhala-pos", "english-pos")
