"""Telling texts that hold no entity from texts that nobody has opened, which doccano exports alike."""

from pipeline.corpus.formats.input_file import InputFile

_CHANCE = 1e-9
_SHARE = 0.05  # texts with no entity do come in clumps, but a clump is a small part of a file


class EmptyTexts:
    """The longest run of texts with no spans."""

    def __init__(self) -> None:
        self.n_texts = 0
        self.n_empty = 0
        self.run = (0, 0)  # its length, and its first line
        self.longest_run = (0, 0)

    def add(self, line: int, *, is_empty: bool) -> None:
        self.n_texts += 1
        self.n_empty += is_empty
        length, first_line = self.run
        self.run = (length + 1, first_line or line) if is_empty else (0, 0)
        self.longest_run = max(self.longest_run, self.run)

    def check(self, file: InputFile) -> None:
        """Refuse a run that is too long for chance, at the rate at which the other texts are empty."""
        length, line = self.longest_run
        rate = (self.n_empty - length + 1) / (self.n_texts - length + 2)
        if length > _SHARE * self.n_texts and rate**length < _CHANCE:
            raise file.error(
                line,
                f"{length:,} texts in a row have no span, of {self.n_texts:,} in all. If nobody has labelled them, "
                "give --empty-texts unlabelled; if they hold no entity, give --empty-texts no-entity",
            )
