import sys
import tomllib
from pathlib import Path

import pytest

from pipeline import StreamtagError, make_tagger

spacy = pytest.importorskip("spacy")
component = pytest.importorskip("pipeline.spacy")


def pipeline_with(model, **config):
    nlp = spacy.blank("xx")
    nlp.add_pipe("streamtag", config={"model": str(model), **config})
    return nlp


def entities(doc):
    return [(entity.text, entity.label_) for entity in doc.ents]


@pytest.fixture
def french(tmp_path):
    tagger = make_tagger("crf")
    tagger.learn_many([["maire", "d'", name] for name in ("Abidjan", "Oran", "Alger")] * 2, [["O", "O", "B-LOC"]] * 6)
    tagger.save(tmp_path / "french.model")
    return tmp_path / "french.model"


def test_it_sets_entities_and_their_confidences(ner_model):
    nlp = pipeline_with(ner_model)
    docs = list(nlp.pipe(["visit  Zorvia", "", "Quibco hired"]))
    assert list(map(entities, docs)) == [[("Zorvia", "LOC")], [], [("Quibco", "ORG")]]
    [span] = nlp.get_pipe("streamtag").tagger.tag_text("visit Zorvia").spans
    assert nlp("visit Zorvia").spans["streamtag"].attrs["scores"] == [span.confidence]


def test_a_token_is_split_at_an_entitys_edge_unless_that_is_turned_off(french):
    doc = pipeline_with(french)("maire d'Abidjan")
    assert (entities(doc), doc.text, doc.has_annotation("DEP")) == ([("Abidjan", "LOC")], "maire d'Abidjan", False)
    assert entities(pipeline_with(french, retokenize=False)("maire d'Abidjan")) == [("d'Abidjan", "LOC")]


def test_entities_of_an_earlier_component_stay(ner_model):
    nlp = pipeline_with(ner_model)
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "SHIP", "pattern": "Zorvia"}])
    assert entities(nlp("visit Zorvia\nQuibco hired")) == [("Zorvia", "SHIP"), ("Quibco", "ORG")]


def test_spans_of_an_earlier_component_keep_their_text_when_tokens_are_split(french):
    nlp = pipeline_with(french)
    patterns = [{"label": "SEEN", "pattern": word, "id": word} for word in ("d'Abidjan", "fin")]
    nlp.add_pipe("span_ruler", first=True).add_patterns(patterns)
    doc = nlp("maire d'Abidjan\nmaire d'Oran fin")
    assert "Abidjan" in [token.text for token in doc]
    found = [(span.text, span.label_, span.id_) for span in doc.spans["ruler"]]
    assert found == [("d'Abidjan", "SEEN", "d'Abidjan"), ("fin", "SEEN", "fin")]


def test_plain_tags_are_set_on_tokens(pos_model):
    doc = pipeline_with(pos_model)("dogs  bark")
    assert [(token.tag_, token.pos_) for token in doc] == [("NOUN", "NOUN"), ("", ""), ("VERB", "VERB")]


def test_a_saved_pipeline_needs_no_other_file_and_holds_no_training_text(french, tmp_path):
    nlp = pipeline_with(french)
    nlp.to_disk(tmp_path / "nlp")
    content = nlp.to_bytes()
    french.unlink()
    for loaded in spacy.load(tmp_path / "nlp"), pipeline_with(french).from_bytes(content):
        assert entities(loaded("maire d'Oran")) == [("Oran", "LOC")]
    assert b"Abidjan" not in content


def test_with_no_model_it_says_so():
    nlp = spacy.blank("xx")
    nlp.add_pipe("streamtag")
    with pytest.raises(StreamtagError, match="has no model"):
        nlp("visit Zorvia")


def test_the_entry_point_names_the_factory():
    project = tomllib.loads(Path(__file__).parents[1].joinpath("pyproject.toml").read_text("utf-8"))["project"]
    module, name = project["entry-points"]["spacy_factories"]["streamtag"].split(":")
    assert getattr(sys.modules[module], name) is spacy.registry.factories.get("streamtag")
