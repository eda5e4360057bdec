"""`transformer-crf` on Sinhala. The first run downloads XLM-R and encodes for minutes; later ones use the cache."""

import os
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.harness import Row, seconds, split
from benchmarks.support.trials import FROZEN_ENCODER, fresh, gain, points, speed_up, stream
from benchmarks.vectors import raw_text
from pipeline import embed

N_TIMED = 200


def trained(corpus: str, seed: int = 0, **options: Any) -> Any:
    tagger = fresh("transformer-crf", seed, **FROZEN_ENCODER, **options)
    stream(tagger, corpus, 1)
    return tagger


def in_float32(tagger: Any) -> Any:
    state = tagger.state(for_tagging=True)
    return tagger.from_state(state | {"options": state["options"] | {"bfloat16": False}})


def precisions() -> Iterator[Row]:
    """One model tags in both, since two trainings differ by more. Both have fused attention and the same batches."""
    rounded = trained("sinhala-ner")
    full = in_float32(rounded)
    yield gain("sinhala-ner: bfloat16 over float32", points(rounded, "sinhala-ner"), points(full, "sinhala-ner"), -0.2)


def measure() -> Iterator[Row]:
    """The encoder's pace does not depend on what the tagger has learnt, so that is little."""
    train, _, test = split("sinhala-ner")
    rounded, sentences = fresh("transformer-crf", **FROZEN_ENCODER), test.tokens[:N_TIMED]
    rounded.learn_many(train.tokens[:N_TIMED], train.labels[:N_TIMED])
    full = in_float32(rounded)
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, STREAMTAG_CACHE=folder):
        slow, fast, cached = (seconds(partial(tagger.predict_many, sentences)) for tagger in (full, rounded, rounded))
    yield speed_up(f"tagging {N_TIMED} sentences in bfloat16, over float32", fast, slow, 3)
    yield speed_up("from the cache, over the first time", cached, fast)


def with_vectors(vectors: Path, n_seeds: int = 3) -> Iterator[Row]:
    for corpus, target in ("sinhala-ner", 80.5), ("sinhala-pos", 88.5):
        by_seed = [points(trained(corpus, seed, vectors=vectors), corpus) for seed in range(n_seeds)]
        detail = ", ".join(f"{each:.1f}" for each in by_seed)
        yield Row(f"{corpus}: with vectors", statistics.mean(by_seed), "points", target, detail=detail)


def scores() -> Iterator[Row]:
    yield from precisions()
    with tempfile.TemporaryDirectory() as folder:
        embed(raw_text("sinhala"), Path(folder, "sinhala.vec"))
        yield from with_vectors(Path(folder, "sinhala.vec"))
