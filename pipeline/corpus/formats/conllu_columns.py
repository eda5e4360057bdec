"""Where the words and the labels of a CoNLL-U file stand: in a column, or under a key of MISC."""

import re
from collections.abc import Collection
from operator import itemgetter

from pipeline.corpus.formats.input_file import InputFile
from pipeline.corpus.header import name_key
from pipeline.corpus.morphology import has_features, is_universal, join_features, split_features
from pipeline.corpus.schemes import SPAN_LABEL, are_span_labels
from pipeline.corpus.sentence import UNKNOWN, quote

FIELDS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
SPAN_KEY = "NE"  # the format has no column for spans, so they stand in MISC, under a key that spaCy reads
_SPAN_KEYS = (SPAN_KEY, "NER", "name")
_UPOS_WITH_FEATS = re.compile(r"upos *[+|] *feats", re.IGNORECASE)
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.+)")

Row = list[str]
Place = int | str  # the index of a column, or a key of MISC


def declared_columns(head: list[str]) -> tuple[str, ...]:
    found = _DECLARATION.match(next(filter(str.strip, head), ""))
    return tuple(found[1].split()) if found else ()


def _cell_for(label: str, column: str) -> str:
    """UPOS and FEATS each take their own half of a universal tag."""
    if column in ("UPOS", "FEATS") and is_universal(label):
        upos, features = split_features(label)
        return upos if column == "UPOS" else features
    return label


def _are_mostly_universal(tags: Collection[str]) -> bool:
    return 2 * sum(map(is_universal, tags)) > len(tags)


class Columns:
    """What the head of a file shows of its layout."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.names = declared_columns(file.source.head) or FIELDS
        self.token = file.find_column(file.options.token_column or "FORM", self.names) or 0
        self._misc = self.names.index("MISC") if "MISC" in self.names else None
        rows = [line.split("\t") for line in file.source.head if not line.startswith("#")]
        self._rows = [row for row in rows if len(row) == len(self.names)]
        self._known = {split_features(tag)[0] for tag in file.known_tags}  # as one column would have them

        tag_places: list[Place] = [self.names.index(name) for name in ("UPOS", "XPOS") if name in self.names]
        span_places: list[Place] = [i for i, name in enumerate(self.names) if re.fullmatch(r"(.*:)?NER?", name)]
        if self._misc is not None:
            span_places += _SPAN_KEYS
        chosen = self._chosen_place()
        if chosen is not None:
            tag_places = [chosen]
            span_places = [chosen] if self._may_hold_spans(chosen) else span_places
        self._tag_place = chosen if chosen is not None else self._column_of_known_tags(tag_places)
        self._span_place = self._first_filled(span_places)
        self._place = chosen if chosen is not None else self._place_to_read([*tag_places, *span_places])
        if self._place is None and file.labelled:
            raise file.error(None, f"say with --label-column which of {quote(', '.join(self.names))} holds the labels")
        self._marks_entities_only = self._is_on_entities_only(self._span_place)
        self._saw_key = False
        self._features = self._column_of_features()

    def _column_of_features(self) -> int | None:
        """Return the place of FEATS if tags include it: by the user's choice, or else because the model's do."""
        wanted = self.file.options.label_column
        if wanted is not None:
            return self.file.find_column("FEATS", self.names) if _UPOS_WITH_FEATS.fullmatch(str(wanted)) else None
        place = self._place if self.file.labelled else self._tag_place
        is_for_upos = self._name_of(place) == "UPOS" and "FEATS" in self.names
        return self.names.index("FEATS") if is_for_upos and any(map(has_features, self.file.known_tags)) else None

    def _name_of(self, place: Place | None) -> str | None:
        return self.names[place] if isinstance(place, int) else None

    def _chosen_place(self) -> Place | None:
        wanted = self.file.options.label_column
        if wanted is None:
            return None
        if _UPOS_WITH_FEATS.fullmatch(str(wanted)):
            return self.file.find_column("UPOS", self.names)
        is_column = name_key(str(wanted)) in map(name_key, self.names) or re.fullmatch(r"-?\d+", str(wanted))
        if not is_column and self._misc is not None:
            key = str(wanted)
            if self._values(key) or not self.file.labelled:
                return key
            if key.lower() in map(str.lower, _SPAN_KEYS):  # the first entity may come late, or under another of them
                return self._first_filled([key, *_SPAN_KEYS])
        return self.file.find_column(wanted, self.names)

    def _column_of_known_tags(self, tag_places: list[Place]) -> Place | None:
        """Return the column that the model's tags belong to, or None if they would replace those of another set."""
        if not self._known:
            return self._first_filled(tag_places)
        best = max(tag_places, key=self._known_share, default=None)
        if best is not None and self._known_share(best) <= 0.5:
            best = None
        # Some treebanks' XPOS is the universal set with a few tags of their own.
        has_own_tags = best is not None and not all(map(is_universal, self._known & self._values(best)))
        if "UPOS" in self.names and _are_mostly_universal(self.file.known_tags) and not has_own_tags:
            return self.names.index("UPOS")
        if best is not None:
            return best
        if "XPOS" in self.names and not self._values(self.names.index("XPOS")):
            return self.names.index("XPOS")
        return None

    def _place_to_read(self, places: list[Place]) -> Place | None:
        """Return the place that holds labels of the model's set. With no model, it is the first that is filled."""
        filled = [place for place in places if self._values(place)]
        if not (self._known and filled and self.file.labelled):
            return self._first_filled(places)
        if self._tag_place in filled:
            return self._tag_place
        if self._span_place in filled and are_span_labels(self._known):
            return self._span_place
        # A model that has learnt little may know few of its own column's tags.
        is_upos = _are_mostly_universal(self.file.known_tags)
        for place in sorted(filled, key=self._known_share, reverse=True):
            is_alike = _are_mostly_universal(self._values(place)) == is_upos
            if is_alike and (self._known_share(place) or len(filled) == 1):
                return place
        problem = f"no column was found with the model's tags, such as {quote(min(self._known))}"
        raise self.file.error(None, f"{problem}; name the one to read with --label-column")

    def _known_share(self, place: Place) -> float:
        """Return the share of the filled cells that are tags of the model."""
        cells = self._cells(place)
        return sum(cell in self._known for cell in cells) / len(cells) if cells else 0

    def _may_hold_spans(self, place: Place) -> bool:
        return isinstance(place, str) or self.names[place] not in FIELDS

    def _first_filled(self, places: list[Place]) -> Place | None:
        filled = [place for place in places if self._values(place)]
        return next(iter(filled or places), None)

    def _values(self, place: Place) -> set[str]:
        return set(self._cells(place))

    def _cells(self, place: Place) -> list[str]:
        if isinstance(place, int):
            return [row[place] for row in self._rows if row[place] != UNKNOWN]
        return list(filter(None, self._under_key(place, self._rows)))

    def _is_on_entities_only(self, place: Place | None) -> bool:
        """A file that never writes O under its key means O where the key is missing."""
        if not isinstance(place, str):
            return False
        values = self._values(place)
        if not values:
            return self.file.labelled and self.file.options.label_column is not None
        if place.lower() in map(str.lower, _SPAN_KEYS):
            return values.isdisjoint(["O", UNKNOWN])
        return all(map(SPAN_LABEL.fullmatch, values))

    def _under_key(self, key: str, rows: list[Row]) -> list[str | None]:
        pattern = re.compile(rf"(?:^|\|){re.escape(key)}=([^|]+)", re.IGNORECASE)
        return [found[1] if (found := pattern.search(row[self._misc or 0])) else None for row in rows]

    def labels(self, rows: list[Row]) -> list[str | None] | None:
        place = self._place
        if place is None:
            return None
        if isinstance(place, str):
            missing = "O" if self._marks_entities_only else UNKNOWN
            values = self._under_key(place, rows)
            self._saw_key = self._saw_key or any(values)
            return [value or missing for value in values]
        if self.names[place] not in FIELDS:  # in a project's own column, * says that there is nothing to mark
            return ["O" if row[place] == "*" else row[place] for row in rows]
        if self._features is not None and self.names[place] == "UPOS":
            return [join_features(row[place], row[self._features]) for row in rows]
        return list(map(itemgetter(place), rows))

    def check_key_was_seen(self) -> None:
        if self.file.labelled and self._marks_entities_only and isinstance(self._place, str) and not self._saw_key:
            raise self.file.error(None, f"no word has {self._place}= in MISC; give another --label-column")

    def with_label(self, row: Row, label: str, is_span: bool) -> Row:
        """Return a word's row with a new label, and nothing else changed."""
        place = self._span_place if is_span else self._tag_place
        if place is None:
            problem = f"no column holds labels of the model's kind, such as {quote(label)}"
            raise self.file.error(None, f"{problem}; name the one to replace, as in --label-column xpos")
        row = list(row)
        if isinstance(place, int):
            if self._features is not None and not is_span:
                row[place], _, features = label.partition("|")
                row[self._features] = features or UNKNOWN
            else:
                row[place] = _cell_for(label, self.names[place])
            return row
        if "|" in label:
            raise self.file.error(None, f"CoNLL-U cannot hold the | in {quote(label)}; write CoNLL instead")
        misc = self._misc or 0
        items = [item for item in row[misc].split("|") if item != UNKNOWN]
        keys = [item.partition("=")[0].lower() for item in items]
        at = keys.index(place.lower()) if place.lower() in keys else len(items)
        items[at : at + 1] = [] if label == "O" and self._marks_entities_only else [f"{place}={label}"]
        row[misc] = "|".join(items) or UNKNOWN
        return row
