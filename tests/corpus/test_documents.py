import io
from itertools import groupby

import pytest

from pipeline.corpus import read_corpus, stream_corpus
from pipeline.corpus.catalogue import fetch_corpus
from pipeline.corpus.writers import WRITERS

WORD = "1\tgo\t_\tVERB\t_\t_\t_\t_\t_\t_\n\n"
TOKENS = {"tokens": ["go"], "tags": ["O"]}
TEXT = {"text": "See Zorvia. Go now.", "label": [[4, 10, "LOC"]]}


def sizes(corpus):
    return [len(list(run)) for _, run in groupby(corpus, lambda sentence: (sentence.source, sentence.document))]


@pytest.mark.parametrize(
    ("content", "documents"),
    [
        ("a O\n\nb O\n", [None, None]),
        ("-DOCSTART- O\n\na O\n\nb O\n\n-DOCSTART- O\n\nc O\n", ["#1", "#1", "#2"]),
        ("a O\n-DOCSTART- O\nb O\n-DOCSTART- O\nc O\n", [None, "#1", "#2"]),
        ("# newdoc id = x 1\na\tO\n\n# id = 2\nb\tO\n\n# newdoc\n\nc\tO\n", ["x 1", "x 1", "#2"]),
        ("# doc_id = x\na O\n\n# doc_id = x\nb O\n\n# doc_id = y\nc O\n", ["x", "x", "y"]),
        (f"# newdoc id = x\n{WORD}# newpar\n{WORD}# newdoc\n{WORD}", ["x", "x", "#2"]),
        (WORD * 2, [None, None]),
        ("doc,sent,word,tag\nx,1,a,O\n,2,b,O\ny,1,c,O\n", ["x", "x", "y"]),
        ("doc,word,tag\nx,a,O\n,,\nx,b,O\ny,c,O\n", ["x", "x", "y"]),
        ("sent,word,tag\n1,a,O\n2,b,O\n", [None, None]),
        ([{"id": 1, **TOKENS}, {"doc_id": 7, **TOKENS}], [None, "7"]),
        ([TEXT, {"id": 1, **TEXT}], ["#1", "#1", "1", "1"]),
    ],
)
def test_documents_are_kept(save, content, documents):
    path = save(content)
    for sentences in read_corpus(path), stream_corpus(path), stream_corpus(path, labelled=False):
        assert [sentence.document for sentence in sentences] == documents


def test_a_blank_line_ends_an_article(save):
    corpus = read_corpus(save("We went to see it. It fell.\nSo we left.\r\n \r\nThey stayed on.\n"), labelled=False)
    assert [sentence.document for sentence in corpus] == ["#1", "#1", "#1", "#2"]
    corpus = read_corpus(save("We went to see it.\nSo we left.\n\n"), labelled=False)
    assert [sentence.document for sentence in corpus] == [None, None]


def test_documents_hold_in_a_long_file_with_no_blank_lines(save):
    corpus = read_corpus(save("-DOCSTART- O\na O\n. O\nb O\n" * 9000), end_tokens=["."])
    assert [sentence.document for sentence in corpus] == [f"#{1 + i // 2}" for i in range(18_000)]


@pytest.mark.parametrize("format", WRITERS)
def test_writers_keep_the_documents_of_several_files_apart(save, format):
    files = [save([TEXT], "a"), save([TEXT, {"id": "x", **TEXT}], "b"), save([TOKENS] * 3, "c")]
    WRITERS[format](read_corpus(files), out := io.StringIO(), "IOB2")
    assert sizes(read_corpus(save(out.getvalue()))) == [2, 2, 2, 3]


def test_published_documents(corpora):
    for name, mark in ("FIN5.txt", "-DOCSTART-"), ("en_ewt-ud-dev.conllu", "# newdoc"):
        path = corpora / "samples" / name
        assert len(sizes(read_corpus(path))) == path.read_text("utf-8").count(mark)
    assert 300 < len(sizes(fetch_corpus("ucsc-pos", mirrors=[corpora]))) <= 313 + 57


def test_brat_texts_keep_their_own_names_unless_two_share_one(streamtag, save, tmp_path):
    for name, spans in ("x/a", "T1\tLOC 6 12\tZorvia\n"), ("x/b", ""), ("y/b", ""):
        save("visit Zorvia", f"brat/{name}.txt")
        save(spans, f"brat/{name}.ann")
    streamtag("convert", tmp_path / "brat", tmp_path / "out.jsonl")
    documents = [sentence.document for sentence in read_corpus(tmp_path / "out.jsonl")]
    assert documents == ["a", "b", f"{tmp_path}/brat/y/b.txt:b"]
