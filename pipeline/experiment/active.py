"""Which sentences to label next."""

from collections.abc import Sequence

import numpy as np

from pipeline.learners import Tagger


def choose(tagger: Tagger, pool: Sequence[Sequence[str]], n: int) -> list[int]:
    """Return the places in `pool` of the n sentences that are most worth labelling, best first."""
    doubts = [1 - marginals.max(axis=1).mean() for marginals in tagger.marginals(pool)]
    return np.argsort(np.negative(doubts), kind="stable")[:n].tolist()
