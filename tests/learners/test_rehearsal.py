import numpy as np

from pipeline.learners.lesson import Examples
from pipeline.learners.rehearsal import Rehearsal


def remembered(memory):
    return dict(zip(*memory.draw(len(memory), np.random.default_rng(0)), strict=True))


def test_it_stays_under_its_cap_and_keeps_rare_labels_and_old_sentences():
    memory, rng = Rehearsal(1000), np.random.default_rng(0)
    memory.add(Examples([["rare", "one"]], [["B-RARE", "O"]]), 0, rng)
    for start in range(0, 20_000, 50):
        memory.add(Examples([[str(i), "."] for i in range(start, start + 50)], [["B-X", "O"]] * 50), 0, rng)
        assert memory.n_tokens == 2 * len(memory) <= 1000
    kept = remembered(memory)
    assert kept.pop(("rare", "one")) == ("B-RARE", "O")
    assert 0.3 < np.mean([int(tokens[0]) < 10_000 for tokens in kept]) < 0.6


def test_a_sentence_labelled_again_replaces_itself_and_can_be_discarded():
    memory, rng, tokens = Rehearsal(100), np.random.default_rng(0), ["a"]
    memory.add(Examples([tokens, ["b"], ["c"], ["a"]], [["X"], ["Y"], ["Y"], ["Z"]]), 0, rng)
    tokens[0] = "changed by the caller"
    memory.discard([["b"], ["never seen"]])
    assert remembered(memory) == {("a",): ("Z",), ("c",): ("Y",)}
    memory.discard([["c"], ["a"]])
    assert (len(memory), memory.n_tokens) == (0, 0)
