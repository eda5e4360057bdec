"""Hiding some of a token's features in training.

A word in new text is often unknown, but in the training text none is. So the rarest features are hidden most.
"""

import hashlib

import numpy as np

from pipeline.compiled import inline, kernel
from pipeline.features.hashing import extend
from pipeline.learners.linear.gradient import Buffers
from pipeline.model.sums import Features

RARE_DROPOUT = 0.6  # the further chance of hiding a feature that occurs once. If it occurs n times, 1/n of this
# In a smaller batch than this, most features occur once, rare or not, so that chance is less. A model that goes on
# has met more than its usage shows, so its batch must be larger still.
TELLING_TOKENS, TELLING_TOKENS_LATER = 2_000, 20_000
NO_DROPOUT = np.zeros(0, np.uint8)

_CERTAIN = 255  # chances are in bytes, so that those of all the rows stay in the cache
_N_DRAWS = 2**12  # each token reads these from a random place, which is far quicker than drawing afresh
_DRAWS = np.frombuffer(hashlib.shake_128(b"dropout").digest(_N_DRAWS), np.uint8) % _CERTAIN


def chances_to_keep(features: Features, usage: np.ndarray, dropout: float) -> np.ndarray:
    """Return each row's chance of being kept. Its `usage` stands for its occurrences in earlier batches."""
    if not dropout:
        return NO_DROPOUT
    telling_tokens = TELLING_TOKENS_LATER if np.count_nonzero(usage) else TELLING_TOKENS
    rare_dropout = RARE_DROPOUT * min((len(features.starts) - 1) / telling_tokens, 1)
    chances = np.zeros(len(usage), np.uint8)
    _fill_chances(features.rows, usage, dropout, rare_dropout, chances)
    return chances


@kernel
def _fill_chances(
    rows: np.ndarray, usage: np.ndarray, dropout: float, rare_dropout: float, chances: np.ndarray
) -> None:
    counts = chances  # which stop at 255
    for row in rows:
        counts[np.uint32(row)] += counts[np.uint32(row)] < _CERTAIN
    if_common, if_rare = np.float32(_CERTAIN * (1 - dropout)), np.float32(rare_dropout)
    for row in range(len(chances)):
        n_occurrences = max(np.float32(counts[row]) + usage[row], np.float32(1))
        chances[row] = if_common - if_common * if_rare / n_occurrences


@inline
def kept_features(
    features: Features,
    start: int,
    stop: int,
    is_skipped: np.ndarray,
    chances: np.ndarray,
    seed: np.uint64,
    buffers: Buffers,
) -> Features:
    """Return the features of tokens `start` to `stop` that are not hidden. With dropout they must have no values.

    A skipped token's are not to be read.
    """
    starts, rows, values = features
    if not len(chances):
        return Features(starts[start : stop + 1], rows, values)
    kept_starts, kept_rows, n_kept = buffers.kept_starts, buffers.kept_rows, np.uint64(0)
    for t in range(start, stop):
        offset = extend(seed, t)
        for j in range(np.uint64(starts[t]), np.uint64(starts[t] if is_skipped[t] else starts[t + 1])):
            kept_rows[n_kept] = row = rows[j]
            n_kept += np.uint64(_DRAWS[(offset + j) & np.uint64(_N_DRAWS - 1)] < chances[np.uint32(row)])
        kept_starts[t - start + 1] = n_kept
    return Features(kept_starts, kept_rows[:n_kept], values)
