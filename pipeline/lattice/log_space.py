"""Forward-backward on float64 logarithms: slow, and so kept for scores too far apart for float32."""

import numpy as np

_log_sum = np.logaddexp.reduce


def sum_paths_exactly(
    emissions: np.ndarray, transitions: np.ndarray, marginals: np.ndarray, pairs: np.ndarray
) -> float:
    """Fill one sentence's marginals, add to its `pairs`, and return its log partition. Nothing is padded."""
    n_tokens, n_labels = emissions.shape
    n_contexts = transitions.shape[1]
    transitions = np.broadcast_to(transitions, (n_tokens, *transitions.shape[1:]))
    rows = slice(0, 1 if n_contexts == 1 else n_labels)  # the contexts that follow the first token
    alpha = np.full((n_tokens, n_contexts, n_labels), -np.inf)
    alpha[0, -1] = emissions[0]
    for t in range(1, n_tokens):
        arriving = alpha[t - 1, :, :, None] + transitions[t]
        alpha[t, rows] = _log_sum(arriving, axis=1 if n_contexts == 1 else 0) + emissions[t]
    log_partition = float(_log_sum(alpha[-1], axis=None))
    marginals[:] = 0
    if log_partition == -np.inf:
        return log_partition
    beta = np.full((n_contexts, n_labels), -log_partition)
    for t in reversed(range(n_tokens)):
        marginals[t] = np.exp(alpha[t] + beta).sum(axis=0)
        if t > 0:
            onward = transitions[t] + (beta[rows] + emissions[t])
            pairs[t if len(pairs) > 1 else 0] += np.exp(alpha[t - 1, :, :, None] + onward)
            beta = _log_sum(onward, axis=2)
    return log_partition
