"""The names of documents. One that its file does not name is called by its number: #1, #2 and so on."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pipeline.corpus.sentence import Sentence
from pipeline.corpus.source import count_lines

_NEW_DOCUMENT = re.compile(
    r"\ufeff?#\s*(?:newdoc\b[ _]*(?:id)?\s*=?|(?:\w+:)?doc(?:ument)?[ _]?id\s*=)(?P<name>.*)", re.IGNORECASE
)


def numbered(number: int) -> str:
    return f"#{number}"


def is_named(document: str | None) -> bool:
    return document is not None and not re.fullmatch(r"#\d+", document)


def new_document_comment(name: str | None) -> str:
    return f"# newdoc id = {' '.join(name.split())}" if name else "# newdoc"


class DocumentMarks:
    """The document that a reader has come to. It is None before the first mark."""

    def __init__(self) -> None:
        self.current: str | None = None
        self._count = 0
        self._line = 0

    def start(self, line: int, name: str = "") -> None:
        if line > self._line:  # a reader may go over the same lines twice
            self._line = line
            self._count += 1
            self.current = name or numbered(self._count)

    def read_comment(self, line: int, comment: str) -> None:
        if found := _NEW_DOCUMENT.match(comment):
            self.start(line, found["name"].strip())


def name_articles(batches: Iterable[list[Sentence]], *, has_blank_lines: bool) -> Iterator[list[Sentence]]:
    """Give raw text its documents: a blank line ends an article."""
    count = 1
    name = numbered(count) if has_blank_lines else None
    previous = None
    for batch in batches:
        for sentence in batch:
            if previous and _is_blank_between(previous, sentence):
                count += 1
                name = numbered(count)
            sentence.document = name
            previous = sentence
        yield batch


def _is_blank_between(first: Sentence, second: Sentence) -> bool:
    n_line_ends = second.line - first.line
    return n_line_ends > 1 and n_line_ends - count_lines(first.text or "") > 1


def with_documents(sentences: Iterable[Sentence]) -> Iterator[tuple[Sentence, str | None, bool]]:
    """Yield each sentence, its document's name among all these files, and whether it opens that document.

    After the first file, a name gets its file's in front, unless it is that file's own name, as brat's are.
    """
    first_source = source = own_name = previous = None
    owners: dict[str, str] = {}  # the first file of each name, since two folders may both have it
    for sentence in sentences:
        if sentence.source != source:
            source = sentence.source
            if first_source is None:
                first_source = source
            stem = Path(source).stem
            own_name = stem if owners.setdefault(stem, source) == source else None
        name = sentence.document
        if name is not None and source != first_source and name != own_name and not name.startswith(source):
            name = f"{source}:{name}"
        yield sentence, name, name != previous
        previous = name
