"""Which sentences belong together, because they share a subject and its names."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

from pipeline.corpus.sentence import Sentence

SplitBy = Literal["documents", "sentences"]
# What a split keeps whole. Stretches stand in for documents where too few are marked.
Unit = Literal["documents", "stretches", "sentences"]

# "Documents" shorter than this on average are records or paragraphs, whose neighbours share their subject.
SHORTEST_DOCUMENTS = 5
# Sentences this close are compared, to tell whether a file is in its natural order.
NEIGHBOURHOOD = 8
FEWEST_TO_JUDGE = 80
# An error bar needs this many documents to resample. Where there are fewer, twice as many stretches stand in.
FEWEST_TO_RESAMPLE = 10

_GOOD_FOR = (
    "The figures are good for comparing taggers, and for more sentences of the same documents. "
    "On new documents they may be several points too high"
)
SHUFFLED = f"The sentences seem to be shuffled, so no document could be held out cleanly. {_GOOD_FOR}"
BY_SENTENCE = f"The split is by sentence, so one document's names fall on both sides. {_GOOD_FOR}"


def documents_of(sentences: Sequence[Sentence]) -> list[list[int]]:
    """Return the indices of each document's sentences. A file that marks no documents is one."""
    members = defaultdict(list)
    for i, sentence in enumerate(sentences):
        members[sentence.source, sentence.document].append(i)
    return list(members.values())


def long_documents(sentences: Sequence[Sentence]) -> list[list[int]]:
    """Return the documents, or none if they are too short for one to be held out apart from its neighbours."""
    documents = documents_of(sentences)
    return documents if len(sentences) >= SHORTEST_DOCUMENTS * len(documents) else []


def stretches(sentences: Sequence[Sentence], shares: Sequence[float], start: float = 0) -> list[list[int]]:
    """Cut the corpus into contiguous stretches with these shares of it. A short document is never cut.

    The first begins at the share `start` of the corpus, and the last wraps round to meet it.

    >>> stretches([Sentence([word]) for word in "abcdefgh"], [0.25, 0.75], start=0.5)
    [[4, 5], [6, 7, 0, 1, 2, 3]]
    """
    longest = min(shares) * len(sentences)
    pieces = []
    for members in documents_of(sentences):
        pieces += [members] if len(members) <= longest else [[i] for i in members]
    first = int(start * len(pieces))
    ends = list(accumulate(share * len(sentences) for share in shares[:-1]))
    found: list[list[int]] = [[] for _ in shares]
    n_placed = 0
    for piece in pieces[first:] + pieces[:first]:
        middle = n_placed + len(piece) / 2
        found[bisect_left(ends, middle)] += piece
        n_placed += len(piece)
    return found


def independent_groups(sentences: Sequence[Sentence]) -> list[list[int]]:
    """Return the documents or, where there are too few to show how they vary, stretches in their place."""
    documents = long_documents(sentences)
    if len(documents) >= FEWEST_TO_RESAMPLE:
        return documents
    count = 2 * FEWEST_TO_RESAMPLE
    return [stretch for stretch in stretches(sentences, [1 / count] * count) if stretch]


def group_numbers(groups: list[list[int]]) -> list[int]:
    """Return the number of each sentence's group.

    >>> group_numbers([[0, 2], [1]])
    [0, 1, 0]
    """
    number_of = {i: number for number, members in enumerate(groups) for i in members}
    return [number_of[i] for i in range(len(number_of))]


def seems_shuffled(sentences: Sequence[Sentence]) -> bool:
    """Whether the sentences of one document seem to be scattered, so that no split can keep them together.

    In natural text a word that occurs twice does so in one passage, or one file, many times more often than
    chance would have it. In a shuffled file it does not.
    """
    documents = long_documents(sentences)
    if len(documents) > 2:
        are_marked = all(sentence.document is not None for sentence in sentences)
        if are_marked or _words_keep_within(sentences, group_numbers(documents)):
            return False
    return len(sentences) >= FEWEST_TO_JUDGE and not neighbours_are_related(sentences)


def neighbours_are_related(sentences: Sequence[Sentence]) -> bool:
    return _words_keep_within(sentences, [i // NEIGHBOURHOOD for i in range(len(sentences))])


def _words_keep_within(sentences: Sequence[Sentence], group_of: list[int]) -> bool:
    """Whether words recur within a group clearly more often than by chance. Each word has one vote."""
    places = defaultdict(list)
    for sentence, number in zip(sentences, group_of, strict=True):
        for word in set(sentence.tokens):
            places[word].append(number)
    recurring = [groups for groups in places.values() if len(groups) > 1]
    observed = math.fsum(map(_share_together, recurring))
    expected = len(recurring) * _share_together(group_of)
    return observed > 1.5 * expected + 2 * math.sqrt(expected)


def _share_together(groups: list[int]) -> float:
    """Return the share of all pairs that lie in one group."""
    return sum(math.comb(count, 2) for count in Counter(groups).values()) / math.comb(len(groups), 2)
