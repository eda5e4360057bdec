"""Fine-tuning XLM-R online and in one batch, on few enough sentences that a CPU takes minutes."""

from collections.abc import Iterator
from typing import Any

from benchmarks.harness import Row, split
from benchmarks.support.trials import FROZEN_ENCODER, gain, points
from pipeline import make_tagger

CORPUS, N_SENTENCES, EPOCHS = "sinhala-ner", 300, 4


def points_after(n_steps: int, **options: Any) -> float:
    """The network has the encoder alone to go by."""
    train, size = split(CORPUS).train, N_SENTENCES // n_steps
    tagger = make_tagger("transformer-crf", embeddings=[], linear=0, epochs=EPOCHS, **options)
    for start in range(0, N_SENTENCES, size):
        tagger.learn_many(train.tokens[start : start + size], train.labels[start : start + size])
    return points(tagger, CORPUS)


def scores() -> Iterator[Row]:
    batch = points_after(1, fine_tune=True)
    yield gain(f"{N_SENTENCES} sentences: fine-tuned over frozen", batch, points_after(1, **FROZEN_ENCODER), None)
    yield gain("fine-tuned online over batch, 3 steps", points_after(3, fine_tune=True), batch, -1)
