import math

import pytest

from pipeline import make_tagger
from pipeline.corpus import Tokens
from pipeline.labelling import explanation
from pipeline.labelling.explanation import NETWORK, TRANSITIONS, Choice, can_explain

SENTENCES = [Tokens(text.split(), [list("abc")]) for text in ("visit Port Zorvia", "Quibco hired them", "we saw Tarn")]
LABELS = [["O", "B-LOC", "I-LOC"], ["B-ORG", "O", "O"], ["O", "O", "B-LOC"]]
NEW = Tokens(["Quibco", "saw", "Zorvia"], [list("abc")])


def contributions(model, tokens, chosen, other):
    [terms] = explanation.contributions(model, [Choice(tokens, chosen, [other])], 1_000)
    return terms


def trained(learner="crf", **options):
    tagger = make_tagger(learner, **options)
    tagger.learn_many(SENTENCES, LABELS)
    return tagger


@pytest.mark.parametrize(
    ("learner", "options"),
    [
        ("crf", {"columns": 1, "gazetteers": {"places": ["Zorvia"]}}),
        ("crf", {"order": 2, "word_transitions": True}),
        ("maxent", {}),
        ("bilstm-crf", {"dimensions": 4, "hidden": 2}),
    ],
)
def test_the_terms_sum_to_the_log_odds_of_the_two_labellings(learner, options):
    tagger = trained(learner, **options)
    (best, best_chance), *_, (other, other_chance) = tagger.predict_nbest(NEW, 4)
    terms = contributions(tagger.model, NEW, best, other)
    lead = tagger.model.temperature * math.log(best_chance / other_chance)
    assert sum(term.weight for term in terms) == pytest.approx(lead, abs=1e-3)
    rest = {term.feature: term.weight for term in terms if term.position is None}
    assert rest.keys() == ({TRANSITIONS, NETWORK} if learner == "bilstm-crf" else {TRANSITIONS})
    if learner == "maxent":  # it has no transitions, so its features alone must make up the lead
        assert rest[TRANSITIONS] == pytest.approx(0, abs=1e-3)


def test_the_one_thing_that_tells_two_tags_apart_is_named():
    tagger = make_tagger("crf", columns=1)
    tagger.learn_many([Tokens(["x"], [["hot"]]), Tokens(["x"], [["cold"]])] * 5, [["A"], ["B"]] * 5)
    first = contributions(tagger.model, Tokens(["x"], [["hot"]]), ["A"], ["B"])[0]
    assert "column1=hot" in first.feature
    assert (first.position, first.weight > 0) == (0, True)


def test_labels_that_the_model_cannot_give_have_no_terms():
    tagger = trained(allowed_tags={"saw": ["O"]})
    assert contributions(tagger.model, NEW, ["O"] * 3, ["B-NEW", "O", "O"]) == []
    assert contributions(tagger.model, NEW, ["O"] * 3, ["O", "B-LOC", "O"]) == []
    assert not can_explain(trained("hmm").model)


@pytest.mark.parametrize("block_tokens", [1, 1_000])
def test_many_choices_are_explained_as_each_is_alone_and_only_the_largest_terms_are_named(monkeypatch, block_tokens):
    tagger = trained(allowed_tags={"saw": ["O"]})
    others = [["B-LOC", "O", "O"], ["B-NEW", "O", "O"], ["O", "B-LOC", "O"], ["O", "O", "B-ORG"]]
    choices = [Choice(tokens, tagger.predict_one(tokens), others) for tokens in (*SENTENCES, NEW)]
    alone = [
        contributions(tagger.model, tokens, chosen, other)[:2] for tokens, chosen, _ in choices for other in others
    ]
    featuriser, named = tagger.model.featuriser, []
    names = featuriser.names
    monkeypatch.setattr(featuriser, "names", lambda sentences, keys: named.extend(keys) or names(sentences, keys))
    monkeypatch.setattr(explanation, "BLOCK_TOKENS", block_tokens)
    assert list(explanation.contributions(tagger.model, choices, 2)) == alone
    assert 0 < sum(map(bool, alone)) < len(alone)
    assert len(named) <= 2 * len(alone)
