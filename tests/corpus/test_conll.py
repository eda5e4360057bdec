import pytest

from pipeline.corpus import read_corpus, stream_batches
from pipeline.corpus.sentence import columns_of

A, B = "visit/O Zorvia/B-LOC", "Quibco/B-ORG hired/O"


@pytest.mark.parametrize(
    "content",
    [
        "visit\tO\nZorvia\tB-LOC\n\nQuibco\tB-ORG\nhired\tO\n\n",
        "visit O\nZorvia B-LOC\n\nQuibco B-ORG\nhired O",
        "visit\tO\nZorvia\tB-LOC\n\t\nQuibco\tB-ORG\nhired\tO",
        "\n\n\nvisit   O \n Zorvia\tB-LOC\n \n\n\n\nQuibco  B-ORG\nhired O\n \n ",
        "visit \t O\t\nZorvia\t\tB-LOC \n\nQuibco\tB-ORG\nhired\tO\n",
        "visit VB B-VP O\nZorvia NNP B-NP B-LOC\n\nQuibco NNP B-NP B-ORG\nhired VBD B-VP O\n",
        "visit VB\tO\nZorvia NNP\tB-LOC\n\nQuibco NNP\tB-ORG\nhired VBD\tO\n",
        "1\tvisit\tO\n2\tZorvia\tB-LOC\n\n1\tQuibco\tB-ORG\n2\thired\tO\n",
        "word tag\nvisit O\nZorvia B-LOC\n\nQuibco B-ORG\nhired O\n",
        "# id = 7\nvisit O\nZorvia B-LOC\n\n# from the second batch\n#\nQuibco B-ORG\nhired O\n",
        "# id = 7\nvisit _ _ O\nZorvia _ _ B-LOC\n\n# id 8\tdomain=en\nQuibco _ _ B-ORG\nhired _ _ O\n",
        "-DOCSTART- -X- O O\nvisit O\nZorvia B-LOC\n-DOCSTART- O\nQuibco B-ORG\nhired O\n-DOCSTART-\n",
        "-DOCSTART- O\n\nvisit\tVB\tO\nZorvia\tNNP\tB-LOC\n-DOCSTART-\nQuibco\tNNP\tB-ORG\nhired\tVBD\tO\n",
    ],
)
@pytest.mark.parametrize("name", ["data.txt", "data.conll", "data"])
def test_layouts_read_alike(read, content, name):
    assert read(content, name) == [A, B]


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_hashes_are_tokens_when_they_have_a_label(read, separator):
    content = "# id = 7\n#|O\n#zorvia|B-LOC\n\n#zorvia|B-LOC\n#|O\n".replace("|", separator)
    assert read(content) == ["#/O #zorvia/B-LOC", "#zorvia/B-LOC #/O"]


@pytest.mark.parametrize("inner", ["\xa0", "\u2028", "\x85", "\x0c", "\x1c", "\u200d", "\u200b", "\xad", "e\u0301"])
@pytest.mark.parametrize("separator", [" ", "\t"])
def test_tokens_come_back_exactly(save, inner, separator):
    tokens = [f"Port{inner}Zorvia", f"{inner}a{inner}", inner]
    assert read_corpus(save("".join(f"{token}{separator}O\n" for token in tokens))).tokens == [tokens]


def test_a_token_may_hold_a_space_between_tabs(read):
    assert read("Port Zorvia\tB-LOC\n") == ["Port Zorvia/B-LOC"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tO\n\tO\nb\tO\n", "data.txt:2: the first column is empty"),
        ("a\tO\nb\tO\n\nc\nd\tO\n", "data.txt:4: expected 2 columns but found 1"),
        ("a\nb\tO\nc\tO\n", "data.txt:1: expected 2 columns but found 1"),
        ("a\tDT\tO\nb\t\tO\nc\tDT\tO\n", "data.txt:2: expected 3 columns but found 2"),
        ("a DT O\nb O\nc DT X O\nd DT O\n", "data.txt:2: expected 3 columns but found 2"),
        ("a DT O\n\n# O\nc DT O\n", "data.txt:3: expected 3 columns but found 2"),
        ("a O\nb O\n\n#zorvia\nc O\n", "data.txt:4: expected 2 columns but found 1"),
        ("a O\nPort Zorvia B-LOC\nb O\n", "a token with a space needs tabs"),
        ("a\tO\nPort Zorvia\nc\tO\n", "separate the columns with tabs"),
        ("a\nb\n\nc\n", "no column of labels"),
        ("O\tvisit\nB-LOC\tZorvia\n", "swapped"),
        ("O visit\nB-LOC Zorvia\n", "swapped"),
        ("1 visit O\n1 Zorvia B-LOC\n1 now O\n2 go O\n", "only numbers"),
        ("1\tvisit\tO\t-\n2\tZorvia\tB-LOC\t-\n", "--label-column"),
        ("visit O 0.98\nZorvia B-LOC 0.71\nnow O 0.99\n", "--label-column"),
        ("We visit Zorvia in the spring.\nQuibco hired us.\n", "running text"),
        ("", "no labelled sentences"),
    ],
)
def test_faults_are_named(refusal, content, message):
    assert message in refusal(content)


def test_spaces_in_place_of_a_tab_are_repaired(save):
    corpus = read_corpus(save("go\tO\nKel   LOC\nnow\tO\n! O\nPort Kel\tLOC\nso\tO\n"), end_tokens=["!"])
    assert corpus.tokens == [["go", "Kel", "now", "!"], ["Port Kel", "so"]]
    assert corpus.repairs == {"rows with spaces in place of a tab": 2}


@pytest.mark.parametrize("inner", ["O", "B-LOC"])
def test_a_column_of_inner_spans_is_not_taken_for_the_labels(read, refusal, inner):
    content = f"Kel B-ORG {inner}\nUnited I-ORG O\nwon O O\n"
    assert "--label-column 2 or --label-column 3" in refusal(content)
    assert read(content, label_column=2) == ["Kel/B-ORG United/I-ORG won/O"]


def test_chunks_and_predictions_are_not_outer_spans(read):
    assert read("we B-NP O\nsaw B-VP O\nKel B-NP B-LOC\n") == ["we/O saw/O Kel/B-LOC"]
    assert read("Oolu B-PER B-PER\nKel B-LOC B-ORG\n") == ["Oolu/B-PER Kel/B-ORG"]


def test_a_label_with_a_space_is_named_however_common(refusal):
    message = refusal("see V O\nOld N B-Work of art\nKel N I-Work of art\nSong N I-Work of art\n", "a.conll")
    assert message.startswith("a.conll:2: the label 'B-Work of art' holds a space; write 'B-Work_of_art'")


def test_webanno_is_named(refusal):
    assert "WebAnno TSV" in refusal("#FORMAT=WebAnno TSV 3.2\n\n#Text=Kel\n1-1\t0-3\tKel\tLOC\n", "a.tsv")


def test_a_comment_of_one_word_is_not_a_tagged_hash(read):
    assert read("# newdoc\n# SYM\ngo VERB\n") == ["#/SYM go/VERB"]


def test_tags_with_underscores_are_not_inline(read):
    assert read("Rama N_NNP B_NP\nwent V_VM B_VP\n") == ["Rama/B-NP went/B-VP"]


def test_columns_can_be_chosen(read, refusal):
    assert read("O\tvisit\nB-LOC\tZorvia\n", token_column=2, label_column=1) == [A]
    assert read("visit VB O\nZorvia NNP B-LOC\n", label_column="-2") == ["visit/VB Zorvia/NNP"]
    assert "there is no column 4" in refusal("visit VB O\n", label_column=4)


def test_extra_columns_travel_with_the_tokens(save):
    path = save("visit VB B-VP O\nZorvia NNP B-NP B-LOC\n")
    assert columns_of(read_corpus(path)[0].tokens) == (["VB", "NNP"], ["B-VP", "B-NP"])
    assert columns_of(read_corpus(path, labelled=False)[0].tokens) == (["VB", "NNP"], ["B-VP", "B-NP"])
    assert columns_of(next(stream_batches(path, columns=0))[0].tokens) == ()
    [[sentence]] = stream_batches(save("visit VB\nZorvia NNP\n"), columns=1)
    assert columns_of(sentence.tokens) == (["VB", "NNP"],)


def test_lines_are_counted_across_blocks(save):
    corpus = read_corpus(save("# id = 1\r\nvisit O\r\nZorvia B-LOC\r\n\r\n \r\n" * 6000))
    assert [sentence.line_of(1) for sentence in corpus] == list(range(3, 30_000, 5))


@pytest.mark.parametrize("ends", [{"end_tags": ["FS"]}, {"end_tokens": [".", "?"]}])
def test_a_named_tag_or_token_ends_sentences(save, ends):
    path = save("go\tV\nhome\tN\n.\tFS\nwhy\tQ\n?\tFS\n" * 9000 + "so\tQ\n")
    for labelled in True, False:
        corpus = read_corpus(path, labelled=labelled, **ends)
        assert corpus.tokens == [["go", "home", "."], ["why", "?"]] * 9000 + [["so"]]
        assert corpus[-1].line == 45_001


def test_document_starts_alone_can_part_sentences(save):
    assert read_corpus(save("-DOCSTART- O\na O\nb O\n" * 15_000)).tokens == [["a", "b"]] * 15_000


@pytest.mark.parametrize(
    ("name", "sentences", "tokens", "scheme"),
    [
        ("wnut17train.conll", 3394, 62_730, "IOB2"),
        ("FIN5.txt", 1164, 41_010, "IOB1"),
        ("en_ewt-ud-dev.conllu", 2001, 25_147, "plain"),
        ("si_stb-ud-test.conllu", 100, 880, "plain"),
    ],
)
def test_published_files(corpora, name, sentences, tokens, scheme):
    corpus = read_corpus(corpora / "samples" / name)
    assert (len(corpus), sum(map(len, corpus.tokens)), corpus.scheme) == (sentences, tokens, scheme)
    assert read_corpus(corpora / "samples" / name, labelled=False).tokens == corpus.tokens
