"""The pruned model: against the whole lattice and plain arithmetic, and through all that a tagger does."""

import copy
import random
from itertools import product

import numpy as np
import pytest

from pipeline import StreamtagError, TrainingBatch, load, make_tagger
from pipeline.features import KeyIndex, Words
from pipeline.labelling.explanation import Choice, contributions
from pipeline.learners.linear.model import LinearModel
from pipeline.learners.linear.pruned.model import PrunedModel
from pipeline.learners.linear.pruned.parts import Parts
from pipeline.learners.linear.pruned.table import SparseTable
from pipeline.model.state import part_of
from pipeline.model.sums import Features
from pipeline.transaction import Write

CASES, GENDERS = "abcdefghijkl", "mnopqr"
TYPES = [f"T{i}" for i in range(60)]


def phrase(case, gender, rng):
    """A preposition gives the case and a noun's ending the gender. The adjective only agrees."""
    features = f"Case={case}|Gender={gender}"
    noun = "".join(rng.choices("stuvw", k=4)) + gender * 2
    return [f"at{case}", "big", noun], ["ADP", f"ADJ|{features}", f"NOUN|{features}"]


def phrases(times, seed=0):
    rng = random.Random(seed)
    return [*map(list, zip(*(phrase(*pair, rng) for pair in [*product(CASES, GENDERS)] * times), strict=True))]


def names(types=TYPES):
    """Only a name's first word tells its type."""
    tokens = [["see", f"{type}x", "of", "the", "old", "north", "now"] for type in types]
    return tokens * 3, [["O", f"B-{type}", *[f"I-{type}"] * 4, "O"] for type in types] * 3


def taught(batch, name="crf", **options):
    tagger = make_tagger(name, **options)
    tagger.learn_many(*batch)
    return tagger


def accuracy(tagger, batch):
    return np.mean(np.array(tagger.predict_many(batch[0])) == np.array(batch[1]))


@pytest.fixture(scope="module")
def morphology():
    return taught(phrases(4))


@pytest.fixture(scope="module")
def spans():
    return taught(names(), epochs=20)


@pytest.fixture(params=["morphology", "spans"])
def case(request):
    return request.getfixturevalue(request.param), phrases(1, seed=1) if request.param == "morphology" else names()


@pytest.fixture
def always_pruned(monkeypatch):
    monkeypatch.setattr("pipeline.learners.linear.learner.MAX_EXACT_LABELS", 0)


def test_a_large_set_is_learnt_pruned(case):
    tagger, batch = case
    assert isinstance(tagger.model, PrunedModel)
    assert accuracy(tagger, batch) > 0.98


@pytest.mark.parametrize("name", ["perceptron", "maxent"])
def test_the_other_linear_learners_prune_too(name):
    tagger = taught(phrases(4), name)
    assert isinstance(tagger.model, PrunedModel)
    assert accuracy(tagger, phrases(1, seed=1)) > 0.9


def test_a_tag_that_was_seen_once_with_other_words_is_found_by_its_parts():
    tokens, labels = phrases(4)
    rare = "NOUN|Case=a|Gender=m"
    common = [i for i, tags in enumerate(labels) if rare not in tags]
    batch = [*(tokens[i] for i in common), ["1", "2"]], [*(labels[i] for i in common), labels[0][1:]]
    assert taught(batch).predict_one(tokens[0])[2] == rare


def test_scores_are_the_sums_of_the_saved_weights(morphology):
    model, words = morphology.model, Words(phrases(1, seed=2)[0][:3])
    saved, parts = model.table.state(), model.parts
    weights = np.zeros((len(saved["keys"]) + 1, parts.width))
    weights[np.repeat(np.arange(len(saved["keys"])) + 1, saved["counts"]), saved["columns"]] = saved["weights"]
    has_column = np.zeros((len(parts.names), parts.width))
    has_column[np.repeat(np.arange(len(parts.names)), np.diff(parts.tags.starts)), parts.tags.columns] = 1
    index = KeyIndex()
    features = model.featuriser.features(words, index)
    rows = model.table.index.find(index.keys)[features.rows - 1]
    emissions = np.add.reduceat(weights[rows], features.starts[:-1]) @ has_column.T
    transitions = has_column[:, : parts.n_columns] @ weights[model.table.index.find(parts.chain_keys(model.chain))]
    transitions = transitions @ has_column.T

    lattice = model.lattice(words)
    best = -np.sort(-emissions)[:, :8]
    np.testing.assert_allclose(lattice.emissions, best, atol=1e-3)
    np.testing.assert_allclose(np.take_along_axis(emissions, lattice.candidates, 1), best, atol=1e-3)
    np.testing.assert_allclose(lattice.transitions[1, 0], transitions[np.ix_(*lattice.candidates[:2])], atol=1e-3)
    np.testing.assert_allclose(morphology.transition_weights(), transitions, atol=1e-3)


@pytest.mark.parametrize("labels", [["A-x", "A-y", "N-x", "N-y"], ["O", "B-X", "I-X"], ["O", "S-X", "B-X", "E-X"]])
def test_with_no_more_states_than_slots_it_is_the_whole_lattice(labels, always_pruned):
    rng = random.Random(0)
    sentences = [rng.choices("abcdef", k=rng.randint(1, 5)) for _ in range(30)]
    tagger = taught((sentences, [rng.choices(labels, k=len(tokens)) for tokens in sentences]), epochs=1)
    model, words = tagger.model, Words(sentences)
    pins = [[rng.choice([None, None, labels[0]]) for _ in tokens] for tokens in sentences]
    pruned, whole = model.lattice(words, pins), LinearModel.lattice(model, words, pins)
    np.testing.assert_allclose(pruned.best_paths()[1], whole.best_paths()[1], atol=1e-3)
    ours, theirs = pruned.posterior(per_token=True), whole.posterior(per_token=True)
    np.testing.assert_allclose(ours.marginals, theirs.marginals, atol=1e-4)
    paths = whole.best_paths()[0]
    segments = [(a, b, last) for a, b in zip(words.starts, words.starts[1:], strict=False) for last in range(3)]
    expected = whole.segment_probabilities(theirs, paths, segments)
    np.testing.assert_allclose(pruned.segment_probabilities(ours, paths, segments), expected, atol=1e-4)


def test_probabilities_agree_with_each_other(case):
    tagger, (sentences, _) = case
    tokens = ["never", *sentences[0][1:]]
    [prediction], [marginals] = tagger.predict_with_confidence([tokens]), tagger.iter_marginals([tokens])
    np.testing.assert_allclose(marginals.sum(axis=1), 1, atol=1e-4)
    assert np.count_nonzero(marginals[1]) > 8  # a pruned label is not ruled out
    ids = [tagger.labels.ids[label] for label in prediction.labels]
    np.testing.assert_allclose(prediction.confidences, marginals[np.arange(len(ids)), ids], atol=1e-5)
    paths, chances = zip(*tagger.predict_nbest(tokens, 5), strict=True)
    assert paths[0] == prediction.labels == tagger.predict_one(tokens)
    assert chances[0] == pytest.approx(prediction.probability, rel=1e-3)
    assert list(chances) == sorted(chances, reverse=True)
    assert len(set(map(tuple, paths))) == 5


def test_among_many_span_types_a_confidence_is_the_share_that_is_right():
    def noisy_names(n, rng):
        types = rng.choices(TYPES, k=n)
        cues = [type if rng.random() < 0.9 else rng.choice(TYPES) for type in types]
        tokens = [["see", f"{cue}x", f"{cue}y", "now"] for cue in cues]
        return tokens, [["O", f"B-{type}", f"I-{type}", "O"] for type in types]

    tagger, (tokens, labels) = taught(noisy_names(600, random.Random(0))), noisy_names(400, random.Random(1))
    predictions = tagger.predict_with_confidence(tokens)
    stated = np.mean([prediction.spans[0][1] for prediction in predictions])
    assert stated == pytest.approx(accuracy(tagger, (tokens, labels)) * 2 - 1, abs=0.1)  # the two Os are always right


def test_a_sentence_gets_the_same_among_many_as_alone(case):
    """Among many, a word's tokens share their sums and pairs are looked up in a table."""
    tagger, (sentences, _) = case
    sentences = [tokens[i % 3 :] for i, tokens in enumerate(sentences * 2)]
    some, together = slice(0, None, 7), tagger.marginals(sentences)
    for tokens, marginals in zip(sentences[some], together[some], strict=True):
        np.testing.assert_allclose(tagger.marginals([tokens])[0], marginals, atol=1e-3)
    assert tagger.predict_many(sentences) == [own.labels for own in tagger.predict_with_confidence(sentences)]


def test_a_sum_of_any_number_of_rows_is_right(morphology):
    model = morphology.model
    weights = model.weights(model.table.index.keys[:150])[:, : len(morphology.labels)]
    for n in (0, 1, 64, 65, 150):
        [summed] = model._sums(Features(np.array([0, n]), np.arange(1, n + 1, dtype=np.int32)))
        np.testing.assert_allclose(summed[: weights.shape[1]], weights[:n].sum(axis=0), atol=1e-3)


def test_a_text_has_the_confidences_of_its_tokens(spans):
    tokens = names()[0][0]
    [prediction], [span] = spans.predict_with_confidence([tokens]), spans.tag_text(" ".join(tokens)).spans
    assert span.confidence == pytest.approx(prediction.spans[0][1], abs=1e-4)


def test_a_pin_deep_in_a_span_of_an_unlikely_type_holds(spans):
    tokens = names()[0][0]
    for type in TYPES[5::9]:
        labels = spans.predict_one(tokens, pinned=[None, None, None, None, f"I-{type}", None, None])
        assert labels[4] == f"I-{type}"
        assert labels[3] in (f"B-{type}", f"I-{type}")
    with pytest.raises(StreamtagError, match="no legal labelling"):
        spans.predict_one(tokens[:2], pinned=["O", "I-T3"])


def test_the_users_rules_hold_even_against_every_candidate(morphology):
    tokens, labels = phrase("a", "m", random.Random(5))
    last = "NOUN|Case=l|Gender=r"
    assert morphology.with_options(allowed_tags={"big": [last]}).predict_one(tokens)[1] == last
    ruled = morphology.with_options(forbidden_pairs=[("ADP", tag) for tag in morphology.labels if tag != last])
    assert ruled.predict_one(tokens, pinned=["ADP", None, None])[1] == last
    assert ruled.predict_nbest(tokens[:2], 2, pinned=["ADP", None]) == [(["ADP", last], pytest.approx(1))]
    assert morphology.with_options(forbidden_pairs=[labels[1:]]).predict_one(tokens)[1:] != labels[1:]


def test_an_explanation_adds_up_and_features_are_named(morphology):
    tokens, _ = phrase("c", "n", random.Random(3))
    (best, best_chance), (other, other_chance) = morphology.predict_nbest(tokens, 2)
    [terms] = contributions(morphology.model, [Choice(tokens, best, [other])], 1_000)
    lead = sum(term.weight for term in terms)
    assert lead == pytest.approx(morphology.model.temperature * np.log(best_chance / other_chance), abs=1e-2)
    assert any(name.endswith("mm") for name, _ in morphology.strongest_features(5)["NOUN|Case=a|Gender=m"])


def test_unknown_labels_are_not_learnt_as_anything():
    tokens, labels = phrases(6)
    rng = random.Random(0)
    holed = [[tag if rng.random() < 0.7 else None for tag in tags] for tags in labels]
    assert accuracy(taught((tokens, holed)), phrases(1, seed=1)) > 0.9


def test_a_batch_that_marks_one_type_leaves_the_others(spans):
    tagger, (tokens, _) = copy.deepcopy(spans), names(TYPES[:5])
    unmarked = [[*own, "today"] for own in tokens]
    tagger.update(TrainingBatch(unmarked, [["O"] * 7 + ["B-T59"]] * len(tokens), marks=["T59"]))
    assert tagger.predict_one(unmarked[0])[1:6] == ["B-T0", *["I-T0"] * 4]


def test_a_stream_that_grows_past_the_limit_keeps_what_it_learnt():
    tokens, labels = phrases(4)
    early = [i for i, own in enumerate(tokens) if own[0] < "atg"]
    late = sorted(set(range(len(tokens))) - set(early))
    tagger = taught(([tokens[i] for i in early], [labels[i] for i in early]))
    dense, words = tagger.model, Words(tokens[:4])
    assert type(dense) is LinearModel
    parts = Parts(dense.tagset.states)
    table = SparseTable.from_dense(dense.table, parts.own_columns, parts.width)
    converted = PrunedModel(dense.tagset, dense.temperature, dense.featuriser, dense.chain, table, parts)
    np.testing.assert_allclose(converted.scores(words).emissions, dense.scores(words).emissions, atol=1e-4)
    np.testing.assert_allclose(converted.transition_weights(), dense.transition_weights(), atol=1e-4)
    tagger.learn_many([tokens[i] for i in late], [labels[i] for i in late])
    assert isinstance(tagger.model, PrunedModel)
    assert accuracy(tagger, phrases(1, seed=1)) > 0.9


def test_a_dense_file_of_many_tags_tags_as_it_did_and_goes_on(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.learners.linear.learner.MAX_EXACT_LABELS", 1000)
        dense = taught(phrases(3))
    dense.save(tmp_path / "model")
    opened, batch = load(tmp_path / "model"), phrases(1, seed=1)
    np.testing.assert_array_equal(opened.marginals(batch[0]), dense.marginals(batch[0]))
    opened.learn_many(*phrases(1, seed=2))
    assert isinstance(opened.model, PrunedModel)
    assert accuracy(opened, batch) >= accuracy(dense, batch) - 0.02


def test_a_file_tags_the_same_and_goes_on_the_same(case, tmp_path):
    tagger, (tokens, labels) = copy.deepcopy(case[0]), case[1]
    tagger.save(tmp_path / "model")
    tagger.export(tmp_path / "export")
    np.testing.assert_allclose(load(tmp_path / "export").marginals(tokens[:3]), tagger.marginals(tokens[:3]), atol=1e-6)
    resumed = load(tmp_path / "model")
    for each in (tagger, resumed, tagger, resumed):
        each.learn_one(["new", *tokens[0][1:]], labels[1])
    np.testing.assert_allclose(resumed.marginals(tokens[:3]), tagger.marginals(tokens[:3]), atol=1e-4)


def test_a_pruned_file_goes_on_if_a_later_release_prunes_only_larger_sets(morphology, tmp_path, monkeypatch):
    morphology.save(tmp_path / "model")
    monkeypatch.setattr("pipeline.learners.linear.learner.MAX_EXACT_LABELS", 1000)
    opened = load(tmp_path / "model")
    opened.learn_one(["a"], ["ADP"])
    assert accuracy(opened, phrases(1, seed=1)) > 0.98


@pytest.mark.parametrize("name", ["columns", "counts", "parts"])
def test_a_damaged_file_is_refused(morphology, name):
    state = part_of(morphology.state(for_tagging=False), "model.")
    state[name] = state[name][1:] if name == "parts" else state[name] + 999
    with pytest.raises(ValueError, match="does not fit"):
        morphology.trainer.learner.restore(morphology.tagset, state)


@pytest.mark.parametrize("times", [0, 3], ids=["in place", "packed"])
def test_an_update_is_undone_after_any_of_its_writes(morphology, times, monkeypatch):
    tagger, probes = copy.deepcopy(morphology), phrases(1)[0][:3]
    tagger.learn_one(["a"], ["ADP"])
    before, stage = (copy.deepcopy(tagger.state(for_tagging=False)), tagger.marginals(probes)), SparseTable.stage
    batch = phrases(times, seed=7) if times else ([["ata", "new"]], [["ADP", "ADP"]])

    def interrupt():
        raise KeyboardInterrupt

    for place in range(6):

        def interrupted(*given, place=place):
            writes = stage(*given)
            return [*writes[:place], Write(interrupt, lambda: None), *writes[place:]]

        monkeypatch.setattr(SparseTable, "stage", interrupted)
        with pytest.raises(KeyboardInterrupt):
            tagger.learn_many(*batch)
        np.testing.assert_equal((tagger.state(for_tagging=False), tagger.marginals(probes)), before)


def test_a_stream_of_ever_new_words_stays_under_the_cap_and_keeps_learning():
    tagger = make_tagger("crf", max_megabytes=0.6)
    for seed in range(12):
        tagger.learn_many(*phrases(2, seed))
        table = tagger.model.table
        assert sum(array.nbytes for array in (*table.cells, table.usage, table.index.keys)) <= 0.6 * 2**20
    assert accuracy(tagger, phrases(1, seed=99)) > 0.9


def test_five_thousand_labels_are_learnt_and_other_learners_refuse_them():
    tags = [f"{a}|x={b}" for a in range(50) for b in range(100)]
    sentences = [[tag.replace("|", "") for tag in tags[i : i + 20]] for i in range(0, len(tags), 20)]
    batch = sentences, [tags[i : i + 20] for i in range(0, len(tags), 20)]
    assert len(taught(batch, epochs=1).labels) == 5000
    for name, options in [("hmm", {}), ("crf", {"solver": "lbfgs"}), ("crf", {"word_transitions": True})]:
        with pytest.raises(StreamtagError, match="at most 1,000 labels"):
            taught(batch, name, **options)


def test_the_limit_counts_a_spans_labels_and_not_its_states():
    def one_of_each(n_types):
        return [[f"w{i}"] for i in range(n_types)], [[f"B-T{i}"] for i in range(n_types)]

    tagger = taught(one_of_each(2499), epochs=1)
    assert len(tagger.labels) == 4999
    assert tagger.predict_one(["w7"], pinned=["B-T2498"]) == ["B-T2498"]
    with pytest.raises(StreamtagError, match="5,001 labels are more than the 5,000"):
        taught(one_of_each(2500))
