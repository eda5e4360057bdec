import random

import pytest

NAMES = {"PER": "ama", "LOC": "ton", "ORG": "corp", "DRUG": "ex"}  # each type's ending
CUES = {"PER": "met", "LOC": "in", "ORG": "joined", "DRUG": "took"}


@pytest.fixture
def invent():
    """Return a maker of sentences, as lists of (token, label), in a language whose names recur."""

    def make(n, seed, types=("PER", "LOC", "ORG"), stems="bcdfg"):
        rng, sentences = random.Random(seed), []
        for i in range(n):
            sentence = [(f"on{seed}x{i}", "O")]
            for type in rng.choices(types, k=2):
                name = rng.choice(stems).upper() + rng.choice("aeiou") + rng.choice("lmn") + NAMES[type]
                sentence += [(CUES[type], "O"), (name, f"B-{type}"), (rng.choice(["and", "then"]), "O")]
            sentences.append(sentence)
        return sentences

    return make


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write sentences as a CoNLL file in a fresh working folder, giving some labels other names."""
    monkeypatch.chdir(tmp_path)

    def write(name, sentences, **renames):
        labels = {f"B-{old}": "O" if new == "O" else f"B-{new}" for old, new in renames.items()}
        rows = ["".join(f"{token}\t{labels.get(label, label)}\n" for token, label in each) for each in sentences]
        (tmp_path / name).write_text("\n".join(rows), "utf-8")
        return name

    return write
