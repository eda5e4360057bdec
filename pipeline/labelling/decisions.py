"""What `unlearn` and `relabel` have decided, kept so that an old file or annotation cannot undo it."""

from collections.abc import Mapping

from pydantic import BaseModel

from pipeline.labelling.renaming import Renaming


class Decisions(BaseModel):
    erased_sentences: set[int] = set()  # the text keys of those that `--containing` took out
    erased_texts: set[tuple[int, int]] = set()  # and `erased_texts.hashes_of` what it was given, for `distil`
    unlearnt_files: set[str] = set()  # their fingerprints
    unlearnt_with_teacher: set[str] = set()  # those of them that a student has only because its teacher has
    unlearnt_labellings: set[int] = set()  # a student's single sentences, by `teacher_labels.labelling_key`
    unlearnt_raw_files: set[str] = set()  # a student's, by their paths from its folder
    renames: dict[str, str] = {}  # each name that has gone, and what it now is
    are_spans: bool = True

    def renaming(self) -> Renaming:
        return Renaming(self.renames, are_spans=self.are_spans)

    def add_renames(self, renames: Mapping[str, str]) -> None:
        """A name that is given to something is in use again, and is no longer renamed.

        >>> decisions = Decisions(renames={"GPE": "LOC"})
        >>> decisions.add_renames({"LOC": "PLACE", "A": "B", "B": "A"})
        >>> decisions.renames
        {'LOC': 'PLACE', 'GPE': 'PLACE'}
        """
        earlier = {old: renames.get(new, new) for old, new in self.renames.items()}
        in_use = set(renames.values())
        self.renames = {old: new for old, new in {**renames, **earlier}.items() if old not in in_use}
