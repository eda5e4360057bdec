"""Running text to sentences and tokens, by Unicode's character classes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate

import regex

from pipeline.corpus.sentence import MAX_LINE_CHARACTERS, MAX_TOKEN_CHARACTERS, Sentence
from pipeline.corpus.source import CHUNK_BYTES, count_lines
from pipeline.errors import StreamtagError

LONGEST_SENTENCE = 1_000  # tokens; text that runs on for longer is cut
GUESSED = "?"  # opens the spacing of a sentence whose tokens were found by a splitter, and not given by a person
_LOOKAHEAD = 300  # characters

Split = Callable[..., Iterable[Sentence]]  # takes and gives what `split_text` does

# Words whose full stop ends no sentence: titles, and initials as Sinhala and Tamil spell them.
ABBREVIATIONS = """
    Mr Mrs Ms Dr Prof Rev Ven Hon St Mt Rs Gen Col Lt Capt Sgt Fig vs
    ඒ බී සී ඩී ඊ එෆ් ජී එච් අයි ජේ කේ එල් එම් එන් ඕ පී කිව් ආර් එස් ටී යූ වී ඩබ්ලිව් එක්ස් වයි ඉසෙඩ් රු
    ஏ பி சி டி ஈ எப் ஜி எச் ஐ ஜே கே எல் எம் என் ஓ ஆர் எஸ் யு வி டபிள்யூ திரு திருமதி ரூ
""".split()  # noqa: SIM905

# Unlike that of `re`, this \w takes in vowel signs and zero-width joiners, so words stay whole.
# Hiragana and Chinese characters are left out: as in Unicode's word-break rules, each stands alone.
_LETTER = r"[^\W\u3040-\u309f\u3400-\u9fff]"
SPACE_CHARACTERS = r"\s\u200b\u200e\u200f\u202a-\u202e\ufeff"
_CLOSER = r"""[\p{Pe}\p{Pf}"']"""
_ABBREVIATION = rf"(?:\p{{Lu}}|{'|'.join(ABBREVIATIONS)})"

_TOKEN = regex.compile(
    rf"""(
        (?:https?://|www\.) [^{SPACE_CHARACTERS}<>"]* [\w/=]
      | {_LETTER}++ (?: (?: [.'’@\xad\u2060] | (?<=\d)[,:](?=\d) ) {_LETTER}++ )*+
        (?: \. (?<= (?<!{_LETTER}){_ABBREVIATION}\. | \.\p{{Ll}}\. ) (?!\.) )?
      | \.{{2,}}
      | \p{{GCB=Prepend}} | (?=[^{SPACE_CHARACTERS}]) \X
    )""",
    regex.VERBOSE | regex.V1,
)
_SENTENCE_END = regex.compile(
    rf"""[\p{{Sentence_Terminal}}…෴\r\n\u2029] (?:
        (?<=[\r\n\u2029])
      | (?<=[。！？]) {_CLOSER}*+ (?=\P{{Sentence_Terminal}})
      | (?<! (?<!{_LETTER}){_ABBREVIATION}\. | \.\p{{Ll}}\. )
        {_CLOSER}*+ (?= \s++ (?: (?<=[?!]\s+) . | \P{{Ll}} ) )
    )""",
    regex.VERBOSE | regex.V1,
)
_ITEM_NUMBER = regex.compile(r"\s*+\d{1,3}\.")


def tokenise(text: str, start: int = 0) -> tuple[list[str], list[tuple[int, int]]]:
    """Return the tokens of a text that begins at character `start`, and where each stands.

    >>> tokenise("Dr. Silva's 3.5%")
    (['Dr.', "Silva's", '3.5', '%'], [(0, 3), (4, 11), (12, 15), (15, 16)])
    """
    gaps_and_tokens = _TOKEN.split(text)
    edges = list(accumulate(map(len, gaps_and_tokens), initial=start))
    return gaps_and_tokens[1::2], list(zip(edges[1::2], edges[2::2], strict=False))


def split_text(text: str, source: str = "text") -> Iterator[Sentence]:
    """Yield the sentences of a text, with each token's character offsets.

    These rules may never change, because models of format version 1 cut text by them.

    >>> [sentence.tokens for sentence in split_text("Mr. Perera left. Why?")]
    [['Mr.', 'Perera', 'left', '.'], ['Why', '?']]
    """
    return split_in_chunks(text, source, split_text)


def split_in_chunks(text: str, source: str, split: Split) -> Iterator[Sentence]:
    """Split a text of any length in bounded memory."""
    chunks = (text[i : i + CHUNK_BYTES] for i in range(0, len(text), CHUNK_BYTES))
    for batch in split_chunks(chunks, source, split):
        yield from batch


def for_learning(sentence: Sentence) -> Sentence:
    """Return a sentence whose spacing says so if its tokens are a guess. A model then learns only its spans' edges.

    >>> for_learning(next(split_text("Go home."))).spacing()
    '? +'
    """
    if not sentence.is_cut_from_text:
        return sentence
    return replace(sentence, text=None, offsets=None, known_spacing=f"{GUESSED}{sentence.spacing()}")


def split_chunks(chunks: Iterable[str], source: str, split: Split = split_text) -> Iterator[list[Sentence]]:
    """Yield the sentences that each chunk completes.

    How the text is cut into chunks makes no difference, if `split` ends a sentence at every line break, and looks
    neither behind the start of a sentence nor far past its end.
    """
    sentences_of = _sentences if split is split_text else partial(_split_part, split)
    text, start, line = "", 0, 1
    for chunk in chunks:
        text += chunk
        sentences = list(sentences_of(text, start, source, line))
        done = _settled(text, start, sentences)
        yield [sentence for sentence in sentences if sentence.start < start + done]
        text, start, line = text[done:], start + done, line + count_lines(text[:done])
    yield list(sentences_of(text, start, source, line))


def _split_part(split: Split, text: str, start: int, source: str, line: int) -> Iterator[Sentence]:
    """Split the part of a longer text that begins at character `start`, on `line`."""
    try:
        sentences = list(split(text, source))
    except StreamtagError:  # which names a line of this part, so have it raised again with the line of the whole
        sentences = list(split("\n" * (line - 1) + text, source))
    for sentence in sentences:
        sentence.line += line - 1
        sentence.start += start
        sentence.offsets = [(first + start, last + start) for first, last in sentence.offsets or ()]
        sentence.check_limits()
        yield sentence


def _settled(text: str, start: int, sentences: list[Sentence]) -> int:
    """Return how much of the text is split for good, whatever follows it."""
    line_start = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
    # A token or a sentence end depends on what follows it, up to the next word or so.
    last_word = len(text.rstrip()) if len(text) < MAX_LINE_CHARACTERS else len(text)
    horizon = max(line_start, last_word - _LOOKAHEAD)
    open_starts = (s.start - start for s in sentences if s.start - start + len(s.text or "") > horizon)
    return next(open_starts, horizon)


def _sentences(text: str, start: int, source: str, line: int) -> Iterator[Sentence]:
    position = counted = 0
    for end in [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]:
        if end < len(text) and _ITEM_NUMBER.fullmatch(text, position, end):
            continue
        tokens, offsets = tokenise(text[position:end], start + position)
        for i in range(0, len(tokens), LONGEST_SENTENCE):
            words, places = tokens[i : i + LONGEST_SENTENCE], offsets[i : i + LONGEST_SENTENCE]
            first, last = places[0][0] - start, places[-1][1] - start
            line += count_lines(text[counted:first])
            sentence = Sentence(words, None, source, line, None, text[first:last], places, start + first)
            if last - first > MAX_TOKEN_CHARACTERS:
                sentence.check_limits()
            yield sentence
            counted = last
        position = end
