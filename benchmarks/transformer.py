"""`transformer-crf` on Sinhala NER. The first run downloads XLM-R and takes minutes; later ones use the cache."""

import os
import tempfile
from collections.abc import Iterator
from unittest.mock import patch

from benchmarks.harness import Row, seconds, split
from benchmarks.support.trials import fresh, points, speed_up, stream

N_TIMED = 100


def measure() -> Iterator[Row]:
    tagger = fresh("transformer-crf", device="cpu")
    stream(tagger, "sinhala-ner", 1)
    yield Row("sinhala-ner: span F1 over frozen XLM-R", points(tagger, "sinhala-ner"), "points", at_least=76)

    sentences = split("sinhala-ner").test.tokens[:N_TIMED]
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, STREAMTAG_CACHE=folder):
        first, again = (seconds(lambda: tagger.predict_many(sentences)) for _ in range(2))
    yield speed_up(f"tagging {N_TIMED} sentences from the cache, over the first time", again, first)
