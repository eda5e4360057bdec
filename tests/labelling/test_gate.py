import json
from pathlib import Path

import pytest

from pipeline import WorkingModel


@pytest.fixture
def learn(streamtag, invent, write):
    WorkingModel("m").learn(write("first.conll", invent(300, 0)))
    write("dev.conll", invent(100, 1))
    return lambda *arguments: streamtag("learn", "m", *arguments)


@pytest.mark.parametrize("dev", [[], ["--dev", "dev.conll"]])
@pytest.mark.parametrize(
    ("renames", "words"),
    [
        ({"LOC": "ORG", "ORG": "LOC"}, "contradicts"),
        ({"ORG": "O"}, "--marks"),
        ({"PER": "O", "LOC": "O", "ORG": "O"}, "write _"),
    ],
)
def test_a_harmful_batch_is_stopped_with_examples_until_it_is_forced(learn, invent, write, dev, renames, words):
    before = Path("m").read_bytes(), Path("m.annotations").read_bytes()
    files = write("good.conll", invent(10, 3)), write("bad.conll", invent(60, 2), **renames)
    outcome = learn(*files, *dev)
    assert (outcome.code, outcome.err.count("  bad.conll:")) == (1, 3)
    assert words in outcome.err
    assert "--force" in outcome.err
    assert (Path("m").read_bytes(), Path("m.annotations").read_bytes()) == before
    assert learn(*files, *dev, "--force").code == 0


def test_a_fall_on_dev_is_enough(learn, invent, write):
    dev = write("others.conll", invent(100, 4, stems="pqrst"))
    outcome = learn(write("bad.conll", invent(200, 2, stems="pqrst"), LOC="ORG", ORG="LOC"), "--dev", dev)
    assert (outcome.code, "lowers the dev score" in outcome.err) == (1, True)


def test_new_names_a_new_type_and_marked_types_are_no_harm(learn, invent, write):
    dev = "--dev", "dev.conll"
    assert learn(write("names.conll", invent(60, 2, stems="pqrst")), *dev).code == 0
    assert learn(write("type.conll", invent(60, 3, types=("DRUG", "PER"))), *dev).code == 0
    outcome = learn(write("some.conll", invent(60, 4), ORG="O"), *dev, "--marks", "PER,LOC", "--json")
    assert json.loads(outcome.out)["dev"]["after"] == json.loads(outcome.out)["updates"][0]["score"] == 1


def test_new_guidelines_pass_if_dev_follows_them_too(learn, invent, write):
    dev = write("new-dev.conll", invent(100, 1), ORG="LOC")
    assert learn(write("new.conll", invent(200, 2), ORG="LOC"), "--dev", dev).code == 0


def test_the_correction_of_a_forced_batch_is_not_stopped(learn, invent, write):
    learn(write("week.conll", invent(100, 2), LOC="ORG", ORG="LOC"), "--force")
    assert learn(write("week.conll", invent(100, 2))).code == 0


def test_an_uncorrected_suggestion_is_stopped_even_after_the_model_has_changed(learn, streamtag, invent, write):
    streamtag("suggest", "m", write("pool.conll", invent(30, 5, types=("DRUG", "PER"))), "-n", 3, "-o", "next.conll")
    running = json.loads(learn(write("drugs.conll", invent(50, 6, types=("DRUG", "PER"))), "--json").out)[
        "running_score"
    ]
    outcome = learn("next.conll")
    assert (outcome.code, "uncorrected" in outcome.err) == (1, True)
    assert json.loads(learn("next.conll", "--force", "--json").out)["running_score"] == running


def test_a_models_own_doubtful_guesses_are_known_without_a_store(streamtag, write):
    WorkingModel("bare", store=False).learn(
        write("tiny.conll", [[("in", "O"), ("Dinton", "B-LOC")], [("Al", "B-PER")]])
    )
    Path("pool.txt").write_text("".join(f"Word{i} other{i} Third{i} more{i}\n" for i in range(40)))
    streamtag("tag", "bare", "pool.txt", "-o", "next.conll")
    assert "uncorrected" in streamtag("learn", "bare", "next.conll").err
