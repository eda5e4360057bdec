"""CoNLL-U, inline tags, tables and JSON lists."""

import json

import conllu
import pytest

from pipeline.corpus import read_corpus
from pipeline.corpus.sentence import columns_of

A, B = "visit/O Zorvia/B-LOC", "Quibco/B-ORG hired/O"


def row(id, form, upos="_", xpos="_", misc="_"):
    return f"{id}\t{form}\t_\t{upos}\t{xpos}\t_\t_\t_\t_\t{misc}\n"


TREEBANK = "".join(
    [
        "# text = del _\n",
        row("1-2", "del"),
        row(1, "de", "ADP", "p"),
        row(2, "el", "DET", "d", "NE=B-X"),
        row("2.1", "gone", "VERB"),
        row(3, "_", "PUNCT", "f", "SpaceAfter=No|NE=O"),
    ]
)


@pytest.mark.parametrize("name", ["a.conllu", "a.txt", "a.conll"])
def test_conllu_has_words_only(read, name):
    assert read(TREEBANK, name) == ["de/ADP el/DET _/PUNCT"]


def test_conllu_labels_can_be_chosen(read, refusal):
    assert read(TREEBANK, label_column="xpos") == ["de/p el/d _/f"]
    assert read(TREEBANK, label_column="NE") == ["de/None el/B-X _/O"]
    assert "no column 'tags'" in refusal(TREEBANK, label_column="tags")


@pytest.mark.parametrize("key", ["name", "NE", "NER"])
def test_a_key_on_entities_alone_leaves_the_rest_outside(read, key):
    content = row(1, "visit", "VERB") + row(2, "Zorvia", "PROPN", misc=f"{key}=B-LOC|SpaceAfter=No")
    assert read(content, label_column=key) == read(content, label_column="NER") == [A]
    assert read(content.replace("VERB", "_").replace("PROPN", "_")) == [A]
    assert read((row(1, "go", "VERB") + "\n") * 2000 + content, label_column=key) == ["go/O"] * 2000 + [A]


def test_a_key_that_the_file_never_has_is_not_all_outside(refusal):
    assert "no word has name= in MISC" in refusal(row(1, "go", "VERB"), label_column="name")


def test_conllu_plus_names_its_own_columns(read, refusal):
    content = "# global.columns = ID FORM X:NE XPOS\n1\tvisit\t*\tv\n2\tZorvia\tB-LOC\tn\n"
    assert read(content, label_column="X:NE") == [A]
    assert read(content) == ["visit/v Zorvia/n"]
    assert read("# global.columns = FORM NER\n#\tO\nZorvia\tB-LOC\n") == ["#/O Zorvia/B-LOC"]
    assert "which of 'FORM, A, B'" in refusal("# global.columns = FORM A B\ngo\tx\ty\n")


def test_conllu_faults_are_named(refusal):
    assert refusal(TREEBANK + row(1, "next", "X")).startswith("data.txt:7: expected word 4")
    assert refusal(TREEBANK + row(4, "", "X")).startswith("data.txt:7: CoNLL-U needs 10")
    assert refusal(TREEBANK.replace("\t", " "), "a.conllu").startswith("a.conllu:2: CoNLL-U needs 10")


def test_conllu_agrees_with_the_conllu_library(corpora):
    path = corpora / "samples" / "si_stb-ud-test.conllu"
    words = [s.filter(id=lambda id: isinstance(id, int)) for s in conllu.parse(path.read_text("utf-8"))]
    corpus = read_corpus(path)
    assert corpus.tokens == [[word["form"] for word in sentence] for sentence in words]
    assert corpus.labels == [[word["upos"] for word in sentence] for sentence in words]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("visit_O Zorvia_B-LOC\n\nQuibco_B-ORG  hired_O", [A, B]),
        ("visit/O Zorvia/B-LOC\nQuibco/B-ORG hired/O\n", [A, B]),
        ("1/2/CD my_file/NN //SYM\n", ["1/2/CD my_file/NN //SYM"]),
        ("my_file_NN and/or_CC so_? what__\n", ["my_file/NN and/or/CC so/? what/None"]),
        ("Rama_N_NNP went_V_VM home_N_NN ._PUNC\n", ["Rama/N_NNP went/V_VM home/N_NN ./PUNC"]),
    ],
)
def test_inline(read, content, expected):
    assert read(content) == expected


def test_inline_ends_and_faults(read, refusal):
    assert read("go_V ._. why_Q\n", end_tags=["."]) == ["go/V ./.", "why/Q"]
    assert refusal("a_X b_Y\nc_X d e_Y\n").startswith("data.txt:2: expected word_TAG but found 'd'")


@pytest.mark.parametrize(
    "content",
    [
        "sentence_id,word,tag\n1,visit,O\n1,Zorvia,B-LOC\n2,Quibco,B-ORG\n2,hired,O\n",
        "Sentence #,Word,POS,Tag\nSentence: 1,visit,VB,O\n,Zorvia,N,B-LOC\nSentence: 2,Quibco,N,B-ORG\n,hired,V,O",
        "Label;Token;Sent ID;;\nO;visit;1;;\nB-LOC;Zorvia;1;;\n;;;;\nB-ORG;Quibco;2;;\nO;hired;2;;\n",
        'Batch\n\n"id","token","ner"\n"1","visit","O"\n"1","Zorvia","B-LOC"\n2, Quibco , B-ORG\n2,hired,O\n',
        "sep=;\nword;tag\nvisit;O\nZorvia;B-LOC\n;\nQuibco;B-ORG\nhired;O\n",
        "id\tword\ttag\tnotes\n1\tvisit\tO\n2\tZorvia\tB-LOC\tsure\n\n1\tQuibco\tB-ORG\n2\thired\tO\n",
        "doc,sent,word,tag\na,1,visit,O\na,1,Zorvia,B-LOC\nb,1,Quibco,B-ORG\nb,1,hired,O\n",
        "sent,word,tag\n1,visit,O\n1,Zorvia,B-LOC\nsent,word,tag\n1,Quibco,B-ORG\n1,hired,O\n",
        'sent,word,tag,note\n1,visit,O,"two\nlines"\n1,Zorvia,B-LOC,\n2,Quibco,B-ORG,\n2,hired,O,\n',
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
def test_tables_read_alike(read, content, name):
    assert read(content, name) == [A, B]


def test_cells_are_words(read):
    content = 'sent,word,tag\n1,NA,X\n1,null,X\n1,007,X\n1,1.50,X\n1,",",P\n1,"""",P\n1,word,X\n'
    assert read(content) == ['NA/X null/X 007/X 1.50/X ,/P "/P word/X']
    assert read('sent\tword\ttag\n1\t"\tP\n1\t"a"\tX\n1\t""""\tP\n1\t","\tP\n') == ['"/P "a"/X "/P ,/P']


def test_table_columns(save, read):
    content = "no,වචනය,pos,වර්ගය\n1,visit,VB,O\n1,Zorvia,NNP,B-LOC\n"
    assert read(content, token_column="වචනය", label_column="වර්ගය", sentence_column="no") == [A]
    corpus = read_corpus(save(content, "a.csv"), token_column=2, label_column=4, sentence_column=1)
    assert columns_of(corpus[0].tokens) == (["VB", "NNP"],)
    assert read("word,pos\ngo,V\n.,FS\nwhy,Q\n", end_tags=["FS"]) == ["go/V ./FS", "why/Q"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sent,word,tag\n1,a,O\n1,,O\n", "a.csv:3: the token is empty"),
        ("sent,word,tag\n1,a,O\n1,b\n", "a.csv:3: 'b' has no label"),
        ("sent,word,tag\n1,3,5,O\n", "a.csv:2: the row has 4 cells"),
        ('sent,word,tag\n1,",O\n1,a,O\n1,",O\n', "a.csv:2: the token"),
        ('sent,word,tag\n1,a,O\n1,",O\n', "a.csv:3: the row is not valid CSV"),
        ("sent,word,tag\n1,a,O\n2,b,O\n1,c,O\n", "a.csv:4: sentence '1' already ended"),
        ("sent,word,tag,label\n1,a,O,O\n", "a.csv:1: both 'tag' and 'label'"),
        ("word,tag\na,O\nb,O\n", "a.csv:1: nothing marks where sentences end"),
        ("id,text,label\n1,good film,yes\n2,bad film,no\n", "a.csv:1: each row has several words but one label"),
        ("sent,word,tag\n,a,O\n,b,O\n", "a.csv:2: the first row of a sentence needs"),
        ("sent\tpos\ttag\n1\tN\tO\n", "a.csv:1: no column is named as the tokens"),
        ("", "no labelled sentences"),
        ("1,visit,O\n1,Zorvia,B-LOC\n", "no header row"),
    ],
)
def test_table_faults_are_named(refusal, content, message):
    assert message in refusal(content, "a.csv")


RECORDS = [
    {"id": 1, "tokens": ["visit", "Zorvia"], "tags": ["O", "B-LOC"]},
    {"words": ["Quibco", "hired"], "pos_tags": ["N", "V"], "ner_tags": ["B-ORG", "O"]},
]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.txt"])
def test_json_layouts_read_alike(read, name):
    for content in RECORDS, json.dumps(RECORDS), json.dumps(RECORDS, indent=2), json.dumps({"data": RECORDS}):
        assert read(content, name) == [A, B]


def test_a_long_json_list_streams(read):
    assert read(json.dumps(RECORDS * 2000)) == [A, B] * 2000


def test_integer_tags_need_their_names(read, refusal):
    records = [{"tokens": ["visit", "Zorvia"], "ner_tags": [0, 1]}]
    assert read(records, label_names=["O", "B-LOC"]) == [A]
    assert "--label-names" in refusal(records)
    assert "tag 1 has no name" in refusal(records, label_names=["O"])


def test_json_numbers_and_nulls(read):
    assert read('{"tokens": [1.50, "b", "c"], "labels": ["X", null, "_"]}') == ["1.50/X b/None c/None"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"tokens": ["a", "b"], "tags": ["O"]}', "2 tokens but 1 labels"),
        ('{"tokens": ["a", ""], "tags": ["O", "O"]}', "token 2 is ''"),
        ('{"tokens": ["a\\tb"], "tags": ["O"]}', "holds a tab"),
        ('{"tokens": ["\\ud83d"], "tags": ["O"]}', "broken character"),
        ('{"tokens": ["a"], "tags": ["O"], "labels": ["B-X"]}', "both tags and labels"),
        ('{"tokens": ["a"], "tags": ["O"], "tags": ["B-X"]}', "two values"),
        ('{"tokens": ["a"], "classes": ["O"]}', "found the keys 'tokens, classes'"),
        ('{"tokens": ["a"], "tags": ["O"]', "not valid JSON"),
        ('{"a":' * 100_000, "nested too deeply"),
        ("7", "expected a JSON object"),
    ],
    ids=lambda value: value[:40],
)
def test_json_faults_are_named(refusal, line, message):
    refused = refusal(f"{json.dumps(RECORDS[0])}\n\n{line}\n")
    assert refused.startswith("data.txt:3: ")
    assert message in refused
