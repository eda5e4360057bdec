"""Sentences as the text of a file. Labels come in as plain tags or IOB2."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

from pipeline.corpus.cells import TOKEN_COLUMNS
from pipeline.corpus.documents import is_named, new_document_comment, with_documents
from pipeline.corpus.formats.conll import DOCUMENT_START
from pipeline.corpus.formats.conllu_columns import SPAN_KEY
from pipeline.corpus.morphology import split_features
from pipeline.corpus.offsets import text_and_offsets
from pipeline.corpus.schemes import in_scheme
from pipeline.corpus.sentence import UNKNOWN, Original, Sentence, columns_of, quote
from pipeline.corpus.spreadsheets import Row


def written_labels(sentence: Sentence, scheme: str) -> Sequence[Any]:
    labels = sentence.labels or [None] * len(sentence.tokens)
    if scheme not in ("plain", "IOB2"):
        labels = in_scheme(labels, scheme)
    return labels if all(labels) else [label or UNKNOWN for label in labels]


def write_conll(
    sentences: Iterable[Sentence], out: IO[str], scheme: str = "plain", *, marks_documents: bool = True
) -> None:
    """Write each token, its extra columns and its label on a line, with tabs between."""
    for sentence, _, opens_document in with_documents(sentences):
        tokens = sentence.tokens
        extras = columns_of(tokens)
        if opens_document and marks_documents:
            out.write("\t".join([DOCUMENT_START, *["-X-"] * len(extras), "O"]) + "\n\n")
        stride = 2 * len(extras) + 4
        # Slices put every cell in its place among the separators, with no loop over the tokens.
        parts = (["\t"] * (stride - 1) + ["\n"]) * len(tokens)
        parts[::stride] = tokens
        for i, column in enumerate(extras, 1):
            parts[2 * i :: stride] = column
        parts[stride - 2 :: stride] = written_labels(sentence, scheme)
        parts.append("\n")
        text = "".join(parts)
        if DOCUMENT_START in text and DOCUMENT_START in tokens:
            problem = f"CoNLL cannot hold the token {DOCUMENT_START}; write JSONL instead"
            raise sentence.error(tokens.index(DOCUMENT_START), problem)
        out.write(text)


def write_conllu(sentences: Iterable[Sentence], out: IO[str], scheme: str = "plain") -> None:
    """Write plain tags as UPOS and FEATS, and spans as NE= in MISC. A sentence with its `original` keeps the rest."""
    for number, (sentence, document, opens_document) in enumerate(with_documents(sentences), 1):
        if sentence.original and sentence.original.with_label:
            lines = list(_relabelled_lines(sentence, sentence.original, scheme))
        else:
            lines = [f"# sent_id = {number}", *_conllu_lines(sentence, scheme)]
            if opens_document:
                lines.insert(0, new_document_comment(document if is_named(sentence.document) else None))
        out.write("\n".join(lines) + "\n\n")


def _conllu_lines(sentence: Sentence, scheme: str) -> Iterator[str]:
    text, offsets = text_and_offsets(sentence)
    if [text[start:end] for start, end in offsets] != sentence.tokens:  # it has multiword tokens, which are not kept
        text, offsets = text_and_offsets(Sentence(sentence.tokens))
    yield f"# text = {' '.join(text.split())}"
    for i, (token, label) in enumerate(zip(sentence.tokens, written_labels(sentence, scheme), strict=True)):
        upos, features = split_features(label)
        misc = []
        if scheme != "plain":
            if "|" in label:
                raise sentence.error(i, f"CoNLL-U cannot hold the | in {quote(label)}; write CoNLL instead")
            upos, misc = UNKNOWN, [f"{SPAN_KEY}={label}"]
        if i + 1 < len(offsets) and offsets[i][1] == offsets[i + 1][0]:
            misc.append("SpaceAfter=No")
        yield f"{i + 1}\t{token}\t_\t{upos}\t_\t{features}\t_\t_\t_\t{'|'.join(misc) or '_'}"


def _relabelled_lines(sentence: Sentence, original: Original, scheme: str) -> Iterator[str]:
    assert original.with_label
    yield from original.comments
    pairs = zip(original.rows, written_labels(sentence, scheme), strict=True)
    rows = [original.with_label(row, label, scheme != "plain") for row, label in pairs]
    yield from map("\t".join, original.with_others(rows))


def write_jsonl(sentences: Iterable[Sentence], out: IO[str], scheme: str = "plain") -> None:
    for sentence, document, _ in with_documents(sentences):
        record: dict[str, Any] = {"tokens": sentence.tokens, "tags": written_labels(sentence, scheme)}
        if columns := columns_of(sentence.tokens):
            record["columns"] = columns
        if document is not None:
            record["document"] = document
        out.write(json.dumps(record, ensure_ascii=False) + "\n")


def token_rows(sentence: Sentence, number: int, scheme: str) -> Iterator[Row]:
    """Return a spreadsheet's row for each token. An unknown label is a blank cell."""
    columns = columns_of(sentence.tokens)
    names = (*TOKEN_COLUMNS, *(f"feature_{c}" for c in range(1, len(columns) + 1)), "tag")
    tags = [None if label == UNKNOWN else label for label in written_labels(sentence, scheme)]
    cells = zip([number] * len(tags), range(1, len(tags) + 1), sentence.tokens, *columns, tags, strict=True)
    return (dict(zip(names, row, strict=True)) for row in cells)


def spreadsheet_rows(sentences: Iterable[Sentence], scheme: str = "plain") -> Iterator[Row]:
    outside = None  # what to call sentences of no document, once a blank cell would mean "as above"
    for number, (sentence, document, _) in enumerate(with_documents(sentences), 1):
        name = document or outside
        if document:
            outside = f"after {document}"
        for row in token_rows(sentence, number, scheme):
            yield row | {"document": name} if name else row


WRITERS: dict[str, Callable[[Iterable[Sentence], IO[str], str], None]] = {
    "conll": write_conll,
    "conllu": write_conllu,
    "jsonl": write_jsonl,
}
