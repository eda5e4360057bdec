"""An experiment's sentences: held out, cut into batches, and described for the record."""

import hashlib
import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any

import pooch

from pipeline.corpus import Corpus, Sentence
from pipeline.corpus.catalogue import CATALOGUE, fetch_corpus
from pipeline.corpus.reader import read_corpora
from pipeline.corpus.sentence import columns_of, identity
from pipeline.corpus.source import list_files
from pipeline.corpus.splits import Splits, distinct, split_corpus
from pipeline.errors import StreamtagError, error_at, require
from pipeline.experiment.config import Data, Experiment, Stream, read_experiment
from pipeline.experiment.document import Document
from pipeline.model import LabelSet
from pipeline.scoring import score

DEFAULT_STEPS = 4
PARTS = ("train", "dev", "test")


@dataclass(frozen=True)
class Dataset:
    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]
    # The sentences seen by the end of each step.
    sizes: list[int]
    # In file order, the test sentences (by index) that come from each batch's stretch of the corpus.
    held_out: list[list[int]]
    has_spans: bool
    about: dict[str, Any]


@dataclass(frozen=True)
class Sources:
    """What an experiment names, as read: a `pool` to split, parts already `given`, a stream's `files`."""

    pool: Corpus | None
    given: dict[str, Corpus]
    files: list[Corpus]

    @property
    def corpora(self) -> list[Corpus]:
        return list(filter(None, [self.pool, *self.given.values(), *self.files]))


def load_experiment(path: Path) -> tuple[Experiment, Dataset]:
    """Read and check an experiment file and all its data."""
    document = Document(path)
    experiment = read_experiment(document)
    sources = _read(experiment.data, experiment.stream)
    try:
        dataset = _prepare(sources, experiment.data, experiment.stream)
    except StreamtagError as error:
        raise document.error(["stream" if isinstance(error, _StreamError) else "data"], str(error)) from None
    for learner in experiment.learners:
        for sentence in chain(dataset.train, dataset.dev, dataset.test):
            if len(columns_of(sentence.tokens)) < learner.options.get("columns", 0):
                raise sentence.error(0, f"there are too few extra columns for {learner.name}")
    return experiment, dataset


class _StreamError(StreamtagError):
    """The data cannot be cut into batches as asked."""


def _read(data: Data, stream: Stream) -> Sources:
    named = {"pool": data.path or data.train, "dev": data.dev, "test": data.test}
    groups = {part: paths for part, paths in named.items() if paths}
    corpora = list(map(_labelled, read_corpora([*groups.values(), *(stream.files or [])], **data.reading)))
    given = dict(zip(groups, corpora, strict=False))
    pool = fetch_corpus(data.corpus, data.mirrors) if data.corpus else given.pop("pool", None)
    return Sources(pool, given, corpora[len(groups) :])


def _labelled(corpus: Corpus) -> Corpus:
    """Leave out sentences that nobody has labelled yet, which would count as data and teach nothing."""
    kept = [sentence for sentence in corpus if any(sentence.labels or ())]
    if not kept:
        raise error_at(corpus[0].source, None, "no sentence has a known label")
    left_out = Counter({"sentences with no known label, left out": len(corpus) - len(kept)})
    return Corpus(kept, corpus.scheme, corpus.repairs + left_out)


def _prepare(sources: Sources, data: Data, stream: Stream) -> Dataset:
    has_spans = _has_spans(sources.corpora)
    streamed = list(chain.from_iterable(sources.files))
    given: dict[str, list[Sentence]] = dict(sources.given)
    unused = 0
    if sources.pool and streamed:  # the files are the batches, so the pool gives only dev and test
        held, _ = _hold_out(sources.pool, given, data)
        given, unused = {"dev": held.dev, "test": held.test}, len(_without(held.train, streamed))
    pool = streamed or sources.pool or []
    splits, overlap = _hold_out(pool, given, data)
    sizes = _file_sizes(splits.train, sources.files) if streamed else _even_sizes(len(splits.train), stream)
    is_traceable = stream.fixed_order == "file" and "test" not in given
    held_out = _held_out(pool, splits, sizes, sources.files) if is_traceable else []
    gold = Corpus(splits.test).labels
    types = list(score(gold, gold, spans=has_spans).by_type)
    require(types, f"the {len(gold):,} test sentences have no entity or tag to score")
    about = {
        **_provenance(data, stream),
        "metric": "f1" if has_spans else "accuracy",
        "parts": {part: _describe(getattr(splits, part)) for part in PARTS},
        "types": types,
        "sizes": sizes,
        "repeats": splits.repeats,
        "overlap": overlap,
        "unused": unused,
        "repairs": sum((corpus.repairs for corpus in sources.corpora), Counter[str]()),
    }
    return Dataset(splits.train, splits.dev, splits.test, sizes, held_out, has_spans, about)


def _has_spans(corpora: list[Corpus]) -> bool:
    """Whether the labels mark spans. A file with no entity in it suits either task."""
    labels = LabelSet()
    for corpus in corpora:
        try:
            labels = labels.extended(corpus.labels)
        except StreamtagError as error:
            raise error_at(corpus[0].source, None, str(error)) from None
    require(labels.scheme, "there is nothing to learn: no token has a label other than O")
    return labels.has_spans


def _without(sentences: Sequence[Sentence], others: Iterable[Sentence]) -> list[Sentence]:
    taken = {identity(sentence.tokens) for sentence in others}
    return [sentence for sentence in sentences if identity(sentence.tokens) not in taken]


def _hold_out(pool: Sequence[Sentence], given: dict[str, list[Sentence]], data: Data) -> tuple[Splits, int]:
    """Split off the parts that are not given, and count the sentences dropped for being in a given part.

    A given test set stays whole, so that scores compare with others on it: train and dev give way.
    """
    given_dev, test = given.get("dev", []), given.get("test", [])
    dev, rest = _without(given_dev, test), _without(pool, [*given_dev, *test])
    require(rest, "every training sentence is also in dev or test")
    require(dev or not given_dev, "every dev sentence is also in test; leave dev out to draw it from train")
    shares = {"dev": 0 if dev else data.dev_share, "test": 0 if test else data.test_share}
    drawn = split_corpus(rest, data.seed, **shares)
    kept_dev = distinct(dev)
    repeats = drawn.repeats + len(dev) - len(kept_dev)
    overlap = len(pool) - len(rest) + len(given_dev) - len(dev)
    return Splits(drawn.train, kept_dev or drawn.dev, test or drawn.test, repeats), overlap


def _even_sizes(total: int, stream: Stream) -> list[int]:
    steps = stream.steps or DEFAULT_STEPS
    if stream.batch_size:
        sizes = [*range(stream.batch_size, total, stream.batch_size), total]
    else:
        sizes = [total * step // steps for step in range(1, steps + 1)] if steps <= total else []
    if len(sizes) < (stream.steps or 1):
        raise _StreamError(f"{total:,} training sentences are too few for {steps} steps")
    return sizes[: stream.steps]


def _file_sizes(train: list[Sentence], files: list[Corpus]) -> list[int]:
    kept = set(map(id, train))
    counts = [sum(id(sentence) in kept for sentence in file) for file in files]
    if 0 in counts:
        source = files[counts.index(0)][0].source
        raise _StreamError(f"{source} has nothing to train on: each sentence is a repeat or is held out")
    return list(accumulate(counts))


def _held_out(pool: Sequence[Sentence], splits: Splits, sizes: list[int], files: list[Corpus]) -> list[list[int]]:
    place = {id(sentence): i for i, sentence in enumerate(pool)}
    openers = [file[0] for file in files[1:]] or [splits.train[n] for n in sizes if n < len(splits.train)]
    edges = [0, *(place[id(sentence)] for sentence in openers), len(pool)]
    test_places = [place[id(sentence)] for sentence in splits.test]
    cuts = [bisect_left(test_places, edge) for edge in edges]
    return [list(range(start, end)) for start, end in pairwise(cuts)][: len(sizes)]


def _describe(sentences: list[Sentence]) -> dict[str, Any]:
    digest = hashlib.sha256()
    for sentence in sentences:
        digest.update(json.dumps([sentence.tokens, sentence.labels, columns_of(sentence.tokens)]).encode())
    tokens = sum(len(sentence.tokens) for sentence in sentences)
    return {"sentences": len(sentences), "tokens": tokens, "sha256": digest.hexdigest()}


def _provenance(data: Data, stream: Stream) -> dict[str, Any]:
    groups = filter(None, [data.path, data.train, data.dev, data.test, stream.files])
    checksums = file_checksums(path for paths in groups for path in paths)
    if not data.corpus:
        title = ", ".join(Path(path).name for path in list(checksums)[:4]) + "…" * (len(checksums) > 4)
        return {"title": title, "credit": data.credit, "files": checksums}
    entry = CATALOGUE[data.corpus]
    credit = ". ".join(filter(None, [entry.credit, data.credit]))
    described = {"title": entry.title, "source": entry.source, "licence": entry.licence, "credit": credit}
    return described | {"files": entry.files | checksums}


def file_checksums(paths: Iterable[Path]) -> dict[str, str]:
    """Return the SHA-256 of each file, and of the files in each folder."""
    files = map(Path, list_files(list(paths)))
    return {str(path): pooch.file_hash(str(path)) for path in files if path.is_file()}
