import json

import numpy as np

from pipeline.scoring.drift import MAX_WINDOW, DriftDetector


def alarms(rates, tokens=2000):
    """Return the batches that raise an alarm, with the detector kept as JSON in between."""
    rng, window, found = np.random.default_rng(0), [], []
    for i, rate in enumerate(rates):
        detector = DriftDetector(window)
        if detector.update(int(rng.binomial(tokens, rate)), tokens):
            found.append(i)
        window = json.loads(json.dumps(detector.window))
        assert sum(size for _, size in window) <= MAX_WINDOW
    return found


def test_a_rise_is_reported_once():
    assert alarms([0.05] * 5 + [0.15] * 5) == [5]


def test_a_steady_or_falling_error_is_no_drift():
    assert alarms([0.08] * 40) == []
    assert alarms([0.5, 0.3, 0.2, 0.1, 0.05, 0.02]) == []


def test_a_rise_straight_after_a_fall_is_seen():
    assert alarms([0.4, 0.4, 0.05, 0.2]) == [3]


def test_a_few_tokens_prove_nothing():
    assert alarms([0.1, 0.1, 0.5], tokens=6) == []
    assert DriftDetector().update(0, 0) is None
