"""Every writer round-trips, and no damage gives a traceback."""

import io
import json
import random

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.corpus import Sentence, read_corpus
from pipeline.corpus.schemes import labels_of, spans_of
from pipeline.corpus.writers import WRITERS
from pipeline.errors import StreamtagError

AWKWARD = ["#", "# id = 7", "_", '"', "=1+1", "<script>", "NA", "007", "1-2", "a b", "{", "a_B", "ශ්‍රී", "\xa0"]
ANY = st.text(st.characters(codec="utf-8", exclude_characters="\t\n\r\0\ufeff "), min_size=1, max_size=4)
TOKENS = st.lists(st.sampled_from(AWKWARD) | ANY, min_size=1, max_size=5)


@st.composite
def corpora_of(draw, scheme):
    sentences = [Sentence(["The", "start"], ["DET", "NOUN"] if scheme == "plain" else ["O", "B-X"])]
    choices = ["NOUN", "?", "I-ADJ", "$x_1$", None] if scheme == "plain" else ["O", "B-X", "I-X", "I-a-b c"]
    for tokens in draw(st.lists(TOKENS, max_size=4)):
        labels = [draw(st.sampled_from(choices)) for _ in tokens]
        sentences.append(Sentence(tokens, labels if scheme == "plain" else labels_of(spans_of(labels), len(labels))))
    return sentences


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize("scheme", ["plain", "IOB1", "IOB2", "BIOES", "BILOU"])
@given(data=st.data())
def test_writers_round_trip(tmp_path_factory, format, scheme, data):
    sentences = data.draw(corpora_of(scheme))
    path = tmp_path_factory.getbasetemp() / "round-trip"
    with path.open("w", encoding="utf-8", newline="") as out:
        WRITERS[format](sentences, out, scheme)
    corpus = read_corpus(path)
    assert [Sentence(s.tokens, s.labels) for s in corpus] == sentences
    assert (corpus.scheme, corpus.repairs) == (scheme, {})


def test_the_conllu_library_reads_what_we_write(save):
    out = io.StringIO()
    WRITERS["conllu"](read_corpus(save([{"text": "See Zorvia.", "label": [[4, 10, "LOC"]]}])), out, "BIOES")
    [sentence] = conllu.parse(out.getvalue())
    assert sentence.metadata["text"] == "See Zorvia."
    assert (sentence[1]["form"], sentence[1]["misc"]) == ("Zorvia", {"NE": "S-LOC", "SpaceAfter": "No"})


VALUE = {"start": 2, "end": 3, "text": "b", "labels": ["X"]}
SOUND = {
    "a.conll": "-DOCSTART- O\n\n# id = 1\nvisit\tV\tO\nZorvia\tN\tB-LOC\n\nQuibco\tN\tS-ORG\n",
    "a.conllu": "# text = a\n1-2\tab\t_\t_\t_\t_\t_\t_\t_\t_\n1\ta\t_\tX\t_\t_\t_\t_\t_\tNER=O\n\n",
    "a.txt": "visit_V Zorvia_N ._.\nwhy_? so_Q\n",
    "a.csv": 'doc,id,word,pos,tag\n1,1,visit,V,O\n1,1,",",P,O\n,2,Zorvia,N,B-LOC\n',
    "b.csv": "id,tokens,tags\n1,\"['a', 'b']\",['O' 'B-X']\n2,['c'],['O']\n",
    "c.csv": 'id,text,label\n1,a b c,"[[0, 1, ""X""]]"\n2,"d e\nf",[]\n',
    "a.conllup": "# global.columns = FORM MISC A:NE\n# newdoc\na\tname=B-X\t*\nb\t_\tB-X\n",
    "a.tsv": "sent\tword\ttag\n1\tvisit\t0\n2\tZorvia\t1\n",
    "a.jsonl": '{"tokens": ["a", "b"], "tags": ["O", "B-X"], "columns": [["N", "V"]]}\n'
    '{"text": "a", "spans": [{"start": 0, "end": 1, "label": "X"}], "answer": "accept", "_view_id": "ner"}\n'
    '{"id": 1, "text": "a", "ner": [{"start": 0, "end": 1, "labels": ["X"]}], "annotation_id": 1}\n'
    '{"text": "😀 b", "label": [[2, 3, "X"]]}\n["a b", {"entities": [[0, 1, "X"]]}]\n',
    "a.json": json.dumps([{"data": {"text": "a b"}, "annotations": [{"result": [{"value": VALUE}]}]}]),
}
SPLINTERS = [*'\t\n\r ,;"[]{}_/#-:0\0é😀', "null", "[]", "{}", '""', "true", "-1", "9" * 5000, "\\ud800", "B-", "\n\n"]


def damaged(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 3, 8, 400])
        content = content[:start] + rng.choice([b"", b"\xff", *map(str.encode, SPLINTERS)]) + content[end:]
    return content


def with_a_value_replaced(value, rng):
    if not isinstance(value, list | dict) or not value or rng.random() < 0.15:
        return rng.choice([None, True, -1, 1.5, "", " ", "x", [], {}, [[]], [{}], [None], {"text": 1}, "\ud800"])
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = with_a_value_replaced(value[key], rng)
    return value


def read_or_refuse(path, **options):
    try:
        corpus = read_corpus(path, **options)
    except StreamtagError as error:
        message = str(error)
    else:
        for write in WRITERS.values():
            write(corpus, io.TextIOWrapper(io.BytesIO(), "utf-8"))
        return all(s.tokens and all(s.tokens) and len(s.labels or s.tokens) == len(s.tokens) for s in corpus)
    return message.startswith(str(path)) and "\n" not in message and len(message) < 500


@pytest.mark.parametrize("name", SOUND)
def test_damage_is_read_or_refused_in_one_line(save, name):
    rng = random.Random(name)
    for _ in range(300):
        content = damaged(SOUND[name].encode(), rng)
        options = rng.choice(
            [{}, {}, {"labelled": False}, {"end_tags": ["O"]}, {"skip_bad": True}, {"label_names": ["O", "B-X"]}]
        )
        assert read_or_refuse(save(content, rng.choice([name, "unnamed"])), **options), content


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_any_json_value_in_any_place_is_read_or_refused(save, name):
    rng = random.Random(name)
    for _ in range(400):
        records = [with_a_value_replaced(json.loads(rng.choice(SOUND[name].splitlines())), rng)]
        assert read_or_refuse(save(records, name), labelled=rng.random() < 0.8), records
