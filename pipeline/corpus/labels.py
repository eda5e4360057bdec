"""What a corpus's labels mean, decided from all of them at once, and their rewriting as IOB2."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

from pipeline.corpus.formats.input_file import tag_share
from pipeline.corpus.options import ReadOptions
from pipeline.corpus.schemes import SPAN_LABEL, are_span_labels, join_label, scheme_of, split_label
from pipeline.corpus.sentence import MAX_LABELS, UNKNOWN, Sentence, quote
from pipeline.errors import StreamtagError, error_at

PREFIXLESS = "no prefixes"

_OTHER_SPELLINGS = (
    re.compile(r"(?P<prefix>[BIESLU]) ?[-_–] ?(?P<type>\S.*)", re.IGNORECASE),
    re.compile(r"(?P<type>.+)[-_](?P<prefix>[BIES])"),
)
_UNKNOWNS = (UNKNOWN, "-100")  # the second is what Hugging Face and PyTorch leave out of a loss
_BMEWO = {"M-": "I-", "W-": "S-"}
_ENTITY = re.compile(r"(?i)PERS?|PERSON|LOC|LOCATION|GPE|ORG|ORGANI[SZ]ATION|MISC|DATE|TIME|MONEY")
_PART_OF_SPEECH = re.compile(r"[NVDP]|NN\w*|VB\w?|JJ|RB|DT|PRP|NOUN|VERB|AD[JVP]|PRON|PROPN|DET|PUNCT|\W+")

Pair = tuple[str | None, str]  # a label and the one before it; None stands before a sentence


class LabelCounts:
    """The labels of one file, as written: how often each follows each, and where each first stands."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name = name
        self.options = options
        self.has_regions = False  # see `InputFile`
        self.pairs: Counter[Pair] = Counter()
        self.endings: Counter[str | None] = Counter()
        self.first_lines: dict[str, int] = {}

    def add(self, batch: list[Sentence]) -> None:
        has_chosen = self.options.token_column or self.options.label_column
        if batch and not self.pairs and not has_chosen:
            self._check_sides(batch)
        known = len(self.pairs)
        self.pairs.update(chain.from_iterable(map(pairs_of, batch)))
        self.endings.update(sentence.labels[-1] for sentence in batch if sentence.labels)
        if len(self.pairs) > known and any(label not in self.first_lines for _, label in self.pairs):
            for sentence in batch:
                if not self.first_lines.keys() >= set(sentence.labels or ()):
                    self._note_new_labels(sentence)

    def _check_sides(self, batch: list[Sentence]) -> None:
        tokens = [token for sentence in batch[:20] for token in sentence.tokens]
        labels = [label or "" for sentence in batch[:20] for label in sentence.labels or ()]
        has_spans = any(token == "O" or SPAN_LABEL.fullmatch(token) for token in tokens)
        is_closed_set = has_spans or len(set(tokens)) < len(set(labels))
        if is_closed_set and tag_share(tokens) > 0.9 and tag_share(labels) < 0.5:
            problem = f"{quote(tokens[0])} looks like a label and {quote(labels[0])} like a word"
            raise batch[0].error(0, f"{problem}; if the columns are swapped, give --token-column 2 --label-column 1")

    def _note_new_labels(self, sentence: Sentence) -> None:
        for i, label in enumerate(sentence.labels or ()):
            if label is not None and label not in self.first_lines:
                self.first_lines[label] = sentence.line_of(i)
                if not re.fullmatch(r"[^\t\n]{1,200}", label):
                    raise sentence.error(i, f"{quote(label)} is too long for a label, or is more than one line")
                if len(self.first_lines) > MAX_LABELS:
                    problem = f"{quote(label)} makes more than {MAX_LABELS:,} different labels"
                    raise sentence.error(i, f"{problem}; are the columns swapped? Give --label-column")

    def error(self, label: str, problem: str) -> StreamtagError:
        return error_at(self.name, self.first_lines[label], problem)


def pairs_of(sentence: Sentence) -> Iterable[Pair]:
    written: list[Any] = [None, *(sentence.labels or ())]
    return pairwise(written)


class Relabelling:
    """One file's scheme, and what each label becomes after each other label."""

    def __init__(self, counts: LabelCounts, *, regions_are_tags: bool = False) -> None:
        self.counts = counts
        self.scheme = "plain"
        self.repairs: Counter[str] = Counter()
        self.names = {label: self._name(label) for label in counts.first_lines if label not in _UNKNOWNS}
        if regions_are_tags and counts.has_regions:
            self.names = {label: split_label(name)[1] for label, name in self.names.items() if name != "O"}
        self.written: Counter[str] = Counter()
        for (_, label), count in counts.pairs.items():
            if label in self.names:
                self.written[label] += count
        self._table: dict[Pair, str | None] = {pair: self.names.get(pair[1]) for pair in counts.pairs}

    def _name(self, label: str) -> str:
        names = self.counts.options.label_names
        if names and re.fullmatch(r"-?\d+", label):
            if not 0 <= int(label) < len(names):
                raise self.counts.error(label, f"tag {label} has no name: --label-names gives only {len(names)}")
            label = names[int(label)]
        return unicodedata.normalize("NFC", label.strip() or label)

    def respelt_counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for label, name in self._span_names().items():
            counts[name] += self.written[label]
        return counts

    def _span_names(self) -> dict[str, str]:
        """Return what each label means if the labels mark spans, leaving out those that then mean "unknown"."""
        names = {label: _respell(name) for label, name in self.names.items()}
        prefixes = {name[0] for name in names.values() if SPAN_LABEL.fullmatch(name)}
        if "E" in prefixes:  # BMES and BMEWO have their own letters for the middle of a span, and for a whole one
            names = {label: _BMEWO.get(name[:2], name[:2]) + name[2:] for label, name in names.items()}
        if prefixes and ("O" in names.values() or prefixes & {"U", "L"}):
            names.pop("-", None)  # spaCy's mark for a missing label
        return names

    @cached_property
    def _changes_nothing(self) -> bool:
        return all(label == new for (_, label), new in self._table.items())

    def apply(self, batch: list[Sentence]) -> list[Sentence]:
        if self._changes_nothing:
            return batch
        try:
            for sentence in batch:
                sentence.labels = list(map(self._table.__getitem__, pairs_of(sentence)))
        except KeyError:
            raise error_at(self.counts.name, None, "the file changed while it was being read") from None
        return batch

    def as_spans(self, *, prefixed: bool) -> None:
        names = self._span_names()
        respelt = sum(self.written[label] for label, name in self.names.items() if name != _respell(name))
        self.repairs += Counter({"labels such as b-PER, B_PER, o or Other, respelt": respelt})
        if prefixed:
            self._check_prefixes(names)
            self.scheme = scheme_of(names.values())
            self._count_repairs(names)
        else:
            names = {label: name if name == "O" else f"I-{name}" for label, name in names.items()}
            self.scheme = PREFIXLESS
        self._table = {(before, label): _iob2(before, label, names) for before, label in self._table}

    def _check_prefixes(self, names: dict[str, str]) -> None:
        is_typed = any(map(SPAN_LABEL.fullmatch, names.values()))
        strays = [label for label, name in names.items() if name != "O" and not SPAN_LABEL.fullmatch(name)]
        if is_typed and strays:
            problem = f"the label {quote(strays[0])} is neither O nor like B-PER, as the others are"
            others = "".join(f", nor is {quote(s)} (line {self.counts.first_lines[s]})" for s in strays[1:6])
            raise self.counts.error(strays[0], f"{problem}{others}; correct it, or give --label-kind plain")
        if scheme_of(names.values()) == "plain":
            label = next(label for label, name in names.items() if name[0] in "LU")
            raise self.counts.error(label, f"the label {quote(label)} is BILOU, but others are BIOES")

    def _count_repairs(self, names: dict[str, str]) -> None:
        bad = free_beginnings = unclosed = 0
        for (before, label), count in self.counts.pairs.items():
            if label in names and (before is None or before in names):
                name, previous = names[label], names.get(before or "", "O")
                bad += count * (name[0] in "IEL" and not _continues(previous, name))
                free_beginnings += count * (name[0] == "B" and not _continues(previous, f"I{name[1:]}"))
                unclosed += count * (previous[0] in "BI" and not _continues(previous, name))
        if self.scheme == "IOB2" and bad and not free_beginnings:
            self.scheme = "IOB1"  # B- only ever parts two neighbours, so I- is how this file opens a span
        else:
            self.repairs += Counter({"spans that open with I-, E- or L-, read as starting there": bad})
        if self.scheme in ("BIOES", "BILOU"):
            unclosed += sum(self.counts.endings[label] for label, name in names.items() if name[0] in "BI")
            self.repairs += Counter({"spans that break off with no E- or L-, read as ending there": unclosed})


def _respell(label: str) -> str:
    if label.lower() in ("o", "0", "other", "outside"):
        return "O"
    found = _OTHER_SPELLINGS[0].fullmatch(label) or _OTHER_SPELLINGS[1].fullmatch(label)
    return f"{found['prefix'].upper()}-{found['type']}" if found else label


def _continues(previous: str, label: str) -> bool:
    return previous[0] in "BI" and label[0] in "IEL" and previous[1:] == label[1:]


def _iob2(before: str | None, label: str, names: dict[str, str]) -> str | None:
    name = names.get(label)
    if name is None or name == "O":
        return name
    # After an unknown label, the span may well have begun already.
    follows_unknown = before is not None and before not in names
    is_inside = name[0] in "IEL" if follows_unknown else _continues(names.get(before or "", "O"), name)
    return join_label("I" if is_inside else "B", split_label(name)[1])


def _is_prefixed(counts: Counter[str]) -> bool:
    """Whether labels are of a span scheme, but for a few strays. A POS tag set may hold B-X or I-X too."""
    marked = sum(count for label, count in counts.items() if SPAN_LABEL.fullmatch(label))
    if not marked:
        return ("B" in counts and scheme_of(counts) != "plain") or set(counts) == {"I", "O"}
    strays = counts.total() - marked - counts["O"]
    if counts["O"]:
        return strays <= marked + counts["O"] and marked > strays / 4
    # With no O, a single unmarked label beside B- labels is probably meant as O.
    n_unmarked = sum(not SPAN_LABEL.fullmatch(label) for label in counts)
    has_long_spans = any(f"B{label[1:]}" in counts for label in counts if label.startswith("I-"))
    return strays < marked / 10 or (n_unmarked == 1 and has_long_spans)


def _is_prefixless(counts: Counter[str]) -> bool:
    """Whether labels with no prefixes name entities. A POS tag set may hold O too, but never mostly O."""
    types = counts.keys() - {"O"}
    if all(map(_ENTITY.fullmatch, types)):
        return True
    parts_of_speech = sum(counts[type] for type in types if _PART_OF_SPEECH.fullmatch(type))
    if 2 * parts_of_speech > counts.total() - counts["O"]:
        return False
    return counts["O"] > 0 and (3 * counts["O"] >= counts.total() or counts["O"] == max(counts.values()))


def _regions_are_tags(all_counts: Sequence[LabelCounts], kind: str, known_tags: Collection[str]) -> bool:
    """Whether the regions of these exports give their tokens a plain tag, as a POS project's do, or mark spans."""
    labels: Counter[str] = Counter()
    for counts in all_counts:
        if counts.has_regions:
            for (_, label), count in counts.pairs.items():
                labels[label] += count
        elif "O" in counts.first_lines and any(map(SPAN_LABEL.fullmatch, counts.first_lines)):
            return False  # they are read together with spans
    types: Counter[str] = Counter()
    for label in filter(SPAN_LABEL.fullmatch, labels):
        types[split_label(label)[1]] += labels[label]
    is_for_span_model = are_span_labels(known_tags)
    if kind == "spans" or (kind == "auto" and is_for_span_model):
        return False
    if kind == "plain" and types.total() > labels["O"] and not all(map(_ENTITY.fullmatch, types)):
        return True
    n_known = sum(count for type, count in types.items() if type in known_tags)
    n_parts_of_speech = sum(count for type, count in types.items() if _PART_OF_SPEECH.fullmatch(type))
    n_inner = sum(count for label, count in labels.items() if label.startswith("I-"))
    return 2 * n_known > types.total() or 2 * (n_parts_of_speech - n_inner) > types.total()


def decide(
    all_counts: Sequence[LabelCounts], options: ReadOptions, known_tags: Collection[str] = ()
) -> list[Relabelling]:
    """Return how to read each file's labels, such that all are spans or all are plain tags."""
    regions_are_tags = _regions_are_tags(all_counts, options.label_kind, known_tags)
    files = [Relabelling(counts, regions_are_tags=regions_are_tags) for counts in all_counts]
    if options.label_kind == "plain":
        return files
    for file in files:
        _check_named(file)
    respelt = {file: file.respelt_counts() for file in files}
    prefixed = [file for file in files if _is_prefixed(respelt[file])]
    others = [file for file in files if file not in prefixed]
    pooled = sum((respelt[file] for file in others), Counter[str]())
    types = {split_label(label)[1] for file in prefixed for label in respelt[file]}
    if not (options.label_kind == "spans" or _is_prefixless(pooled) or pooled.keys() <= types | {"O"}):
        with_spans = next((file for file in prefixed if respelt[file]["O"]), None)
        if with_spans is None:
            return files
        plain = next(file for file in others if respelt[file].keys() - types - {"O"})
        problem = f"it has plain tags such as {quote(plain.written.most_common(1)[0][0])}"
        raise error_at(plain.counts.name, None, f"{problem}, but {with_spans.counts.name} has span labels")
    for file in files:
        if respelt[file]:
            has_prefixes = file in prefixed or any(map(SPAN_LABEL.fullmatch, respelt[file]))
            file.as_spans(prefixed=has_prefixes or respelt[file].keys() == {"O"})
    return files


def _check_named(file: Relabelling) -> None:
    if file.names and all(re.fullmatch(r"-?\d+", name) for name in file.names.values()):
        raise file.counts.error(
            next(iter(file.names)),
            "the tags are numbers; give their names in order, as in --label-names O,B-PER,I-PER "
            "(or --label-kind plain to keep the numbers)",
        )
