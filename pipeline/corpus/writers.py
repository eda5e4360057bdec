"""Sentences as the text of a file. Labels come in as plain tags or IOB2."""

import json
from collections.abc import Iterable, Sequence
from typing import IO, Any

from pipeline.corpus.documents import is_named, new_document_comment, with_documents
from pipeline.corpus.formats.conll import DOCUMENT_START
from pipeline.corpus.formats.conllu import SPAN_KEY
from pipeline.corpus.schemes import in_scheme
from pipeline.corpus.sentence import UNKNOWN, Sentence, columns_of, quote


def _labels(sentence: Sentence, scheme: str) -> Sequence[Any]:
    labels = sentence.labels or [None] * len(sentence.tokens)
    if scheme not in ("plain", "IOB2"):
        labels = in_scheme(labels, scheme)
    return labels if all(labels) else [label or UNKNOWN for label in labels]


def write_conll(sentences: Iterable[Sentence], out: IO[str], scheme: str = "plain") -> None:
    """Write each token, its extra columns and its label on a line, with tabs between."""
    for sentence, _, opens_document in with_documents(sentences):
        tokens = sentence.tokens
        extras = columns_of(tokens)
        if opens_document:
            out.write("\t".join([DOCUMENT_START, *["-X-"] * len(extras), "O"]) + "\n\n")
        stride = 2 * len(extras) + 4
        # Slices put every cell in its place among the separators, with no loop over the tokens.
        parts = (["\t"] * (stride - 1) + ["\n"]) * len(tokens)
        parts[::stride] = tokens
        for i, column in enumerate(extras, 1):
            parts[2 * i :: stride] = column
        parts[stride - 2 :: stride] = _labels(sentence, scheme)
        parts.append("\n")
        text = "".join(parts)
        if DOCUMENT_START in text and DOCUMENT_START in tokens:
            problem = f"CoNLL cannot hold the token {DOCUMENT_START}; write JSONL instead"
            raise sentence.error(tokens.index(DOCUMENT_START), problem)
        out.write(text)


def write_conllu(sentences: Iterable[Sentence], out: IO[str], scheme: str = "plain") -> None:
    """Write plain tags as UPOS, and span labels as NER= in MISC."""
    for number, (sentence, document, opens_document) in enumerate(with_documents(sentences), 1):
        text = " ".join(sentence.tokens) if sentence.text is None else " ".join(sentence.text.split())
        lines = [f"# sent_id = {number}", f"# text = {text}"]
        if opens_document:
            lines.insert(0, new_document_comment(document if is_named(sentence.document) else None))
        for i, (token, label) in enumerate(zip(sentence.tokens, _labels(sentence, scheme), strict=True)):
            upos, misc = label, []
            if scheme != "plain" and label != UNKNOWN:
                if "|" in label:
                    raise sentence.error(i, f"CoNLL-U cannot hold the | in {quote(label)}; write CoNLL instead")
                upos, misc = UNKNOWN, [f"{SPAN_KEY}={label}"]
            places = (sentence.offsets or [])[i : i + 2]
            if len(places) == 2 and places[0][1] == places[1][0]:
                misc.append("SpaceAfter=No")
            lines.append(f"{i + 1}\t{token}\t_\t{upos}\t_\t_\t_\t_\t_\t{'|'.join(misc) or '_'}")
        out.write("\n".join(lines) + "\n\n")


def write_jsonl(sentences: Iterable[Sentence], out: IO[str], scheme: str = "plain") -> None:
    for sentence, document, _ in with_documents(sentences):
        record: dict[str, Any] = {"tokens": sentence.tokens, "tags": _labels(sentence, scheme)}
        if columns := columns_of(sentence.tokens):
            record["columns"] = columns
        if document is not None:
            record["document"] = document
        out.write(json.dumps(record, ensure_ascii=False) + "\n")


WRITERS = {"conll": write_conll, "conllu": write_conllu, "jsonl": write_jsonl}
