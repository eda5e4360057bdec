"""The bad rows of a file. One run lists them all, and `skip_bad` sets their sentences aside."""

from collections import Counter
from collections.abc import Iterable, Iterator

from pipeline.corpus.sentence import Sentence
from pipeline.corpus.source import Source
from pipeline.errors import StreamtagError, error_at, notify

MAX_FAULTS = 1_000
SET_ASIDE = "sentences or records with a fault, set aside"
_PLACES_IN_ERROR = 10


class Faults:
    def __init__(self, source: Source, repairs: Counter[str], *, skip: bool) -> None:
        self.source = source
        self.repairs = repairs
        self.skip = skip
        self.set_aside: list[str] = []  # the first faults that were skipped, each with its place
        self._found: dict[str, StreamtagError] = {}  # by place
        self._bad_lines: set[int] = set()

    def in_row(self, line: int, problem: str) -> None:
        """Note a bad token. The reader goes on with a stand-in, whose sentence `checked` then takes out."""
        self._bad_lines.add(line)
        self._add(f"line {line}", line, problem)

    def in_record(self, line: int, problem: str, name: str = "") -> None:
        """Note a bad record, which the reader leaves out."""
        self.repairs[SET_ASIDE] += 1
        self._add(name or f"line {line}", line, f"{name}: {problem}" if name else problem)

    def is_in(self, lines: Iterable[int] | None) -> bool:
        return not self._bad_lines.isdisjoint(lines or ())

    def _add(self, place: str, line: int, problem: str) -> None:
        fault = error_at(self.source.name, line, problem)
        if not self.skip:
            self._found[place] = fault
            if len(self._found) >= MAX_FAULTS or self.source.is_live:  # the other end may be waiting
                raise fault
        elif len(self.set_aside) < MAX_FAULTS:
            self.set_aside.append(str(fault))

    def checked(self, batches: Iterator[list[Sentence]]) -> Iterator[list[Sentence]]:
        """Yield the sound sentences. Unless faults are skipped, stop yielding at the first, and refuse the file."""
        try:
            for batch in batches:
                if not self._found:
                    yield self._sound(batch) if self._bad_lines else batch
        except StreamtagError as error:
            if not self._found:
                raise
            if error in self._found.values():
                raise self._refusal(is_complete=False) from None
            self._list()  # skipping these would not help, so the error that cannot be skipped has the last word
            raise
        if self._found:
            raise self._refusal(is_complete=True)

    def _sound(self, batch: list[Sentence]) -> list[Sentence]:
        sound = [sentence for sentence in batch if not self.is_in(sentence.lines)]
        self.repairs += Counter({SET_ASIDE: len(batch) - len(sound)})
        return sound

    def _list(self) -> None:
        for fault in self._found.values():
            notify(str(fault))

    def _refusal(self, *, is_complete: bool) -> StreamtagError:
        first, *others = self._found.values()
        if not others:
            return StreamtagError(f"{first} (--skip-bad sets it aside)")
        self._list()
        places = list(self._found)[1:]
        listed = ", ".join(places[:_PLACES_IN_ERROR]) + (", ..." if len(places) > _PLACES_IN_ERROR else "")
        count = f"{len(others):,}" if is_complete else f"at least {len(others):,}"
        return StreamtagError(f"{first}; and {count} more: {listed} (--skip-bad sets them aside)")
