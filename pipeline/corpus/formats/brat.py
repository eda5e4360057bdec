"""brat's standoff format: a text in NAME.txt, and its spans in NAME.ann."""

import re
from collections.abc import Iterator
from pathlib import Path

from pipeline.corpus.formats.input_file import InputFile
from pipeline.corpus.formats.spans import Exported, place_spans
from pipeline.corpus.offsets import label_characters
from pipeline.corpus.sentence import MAX_RECORD_CHARACTERS, Sentence, quote
from pipeline.corpus.source import Source, count_lines
from pipeline.errors import StreamtagError, error_at

_SPAN = re.compile(r"T\S*\s+(?P<type>\S+) (?P<parts>\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*)(?:\s(?P<text>.*))?")
_OTHER_ANNOTATION = re.compile(r"[REAMN#*]\S*\s|\s*$")  # relations, events, attributes, links and notes


def is_brat(file: InputFile) -> bool:
    path = Path(file.source.path)
    return path.suffix == ".ann" or (file.labelled and path.suffix == ".txt" and path.with_suffix(".ann").is_file())


def read_brat(file: InputFile) -> Iterator[Sentence]:
    path = Path(file.source.path)
    if not path.with_suffix(".txt").is_file():
        raise file.error(None, f"brat's annotations need their text beside them, in {path.stem}.txt")
    source = Source(str(path.with_suffix(".txt")), file.options.encoding)
    text = _whole_text(source)
    exported = list(_spans(file, Source(str(path.with_suffix(".ann")), file.options.encoding))) if file.labelled else []
    if file.labelled and not exported:
        file.repairs["brat texts with no spans, read as holding no entity"] += 1
    try:
        sentences = label_characters(text, place_spans(text, exported, file.repairs), file.repairs, file.split)
    except StreamtagError as error:
        raise error_at(path.with_suffix(".ann"), None, str(error)) from None
    file.has_regions = True
    line, counted = 1, 0
    for sentence in sentences:
        line += count_lines(text[counted : sentence.start])
        counted = sentence.start
        sentence.source = source.name
        sentence.line = line
        sentence.document = path.stem
        yield sentence


def _whole_text(source: Source) -> str:
    text = ""
    for chunk in source.chunks():
        text += chunk
        if len(text) > MAX_RECORD_CHARACTERS:
            raise error_at(source.name, None, f"a brat text may have at most {MAX_RECORD_CHARACTERS:,} characters")
    return text


def _spans(file: InputFile, annotations: Source) -> Iterator[Exported]:
    for number, line in enumerate(annotations.lines(), 1):
        if found := _SPAN.fullmatch(line):
            parts = [part.split() for part in found["parts"].split(";")]
            if len(parts) > 1:
                file.repairs["spans with gaps, read as a span for each part"] += 1
            covered = found["text"] if len(parts) == 1 else None
            yield from (Exported(int(start), int(end), found["type"], covered) for start, end in parts)
        elif not _OTHER_ANNOTATION.match(line):
            problem = f"expected a brat span such as 'T1 PER 0 4 Oolu' but found {quote(line)}"
            raise error_at(annotations.name, number, problem)
