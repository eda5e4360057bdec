"""The features that CRFsuite is given, built from strings as its users build them.

Only the standard library is imported, so that benchmarks can run them in a plain CRFsuite script.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

Window = list[list[str]]

# CRFsuite takes C strings, and gives its weights back as lines of text with spaces between the fields.
_UNSAFE = re.compile(r"[\s\0\ud800-\udfff]")
_CLASSES = {"Lu": "X", "Ll": "x", "Nd": "d"} | dict.fromkeys(("Lo", "Mn", "Mc", "Cf"), "a")


@lru_cache(maxsize=2**16)
def _word_and_shape(token: str) -> tuple[str, str]:
    safe = _UNSAFE.sub("\ufffd", token)
    word = unicodedata.normalize("NFC", safe)
    classes = "".join(_CLASSES.get(unicodedata.category(character), character) for character in word)
    return word.lower(), "".join(run for run, _ in groupby(classes))


def window_features(tokens: Sequence[str], columns: Sequence[Sequence[str]] = ()) -> Window:
    """Return 23 features for each token: words, pairs, shapes and affixes nearby. A column adds three."""
    words, shapes = zip(*[("<s>", "<s>")] * 2, *map(_word_and_shape, tokens), *[("</s>", "</s>")] * 2, strict=True)
    rows = [
        [
            "bias",
            f"word={word}", f"word[-1]={before}", f"word[+1]={after}",
            f"word[-2]={words[t - 2]}", f"word[+2]={words[t + 2]}",
            f"pair[-1]={before}|{word}", f"pair[+1]={word}|{after}",
            f"shape={shapes[t]}", f"shape[-1]={shapes[t - 1]}", f"shape[+1]={shapes[t + 1]}",
            f"prefix1={word[:1]}", f"prefix2={word[:2]}", f"prefix3={word[:3]}", f"prefix4={word[:4]}",
            f"suffix1={word[-1:]}", f"suffix2={word[-2:]}", f"suffix3={word[-3:]}", f"suffix4={word[-4:]}",
            f"prefix4[-1]={before[:4]}", f"prefix4[+1]={after[:4]}",
            f"suffix3[-1]={before[-3:]}", f"suffix3[+1]={after[-3:]}",
        ]
        for t, (before, word, after) in enumerate(zip(words[1:], words[2:-2], words[3:], strict=False), 2)
    ]  # fmt: skip
    for c, column in enumerate(columns, 1):
        cells = ["<s>", *(_word_and_shape(cell)[0] for cell in column), "</s>"]
        for t, row in enumerate(rows, 1):
            row += [f"column{c}[{offset:+}]={cells[t + offset]}" for offset in (-1, 0, 1)]
    return rows
