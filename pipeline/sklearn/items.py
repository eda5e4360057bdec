"""From python-crfsuite's items to hashed attributes and their values, with no Python loop over plain ones.

An item describes a token. `{"word": "Port"}`, `{"word": ["Port"]}`, `{"word": {"Port": 1}}` and
`["word:Port"]` all give the attribute `word:Port` the value 1.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from itertools import chain, compress, repeat
from numbers import Real
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

from pipeline.compiled import inline, kernel
from pipeline.errors import StreamtagError
from pipeline.features import key_of
from pipeline.features.hashing import extend

MAX_VALUE = 1e30

_SEED, _COLON = np.uint64(key_of("attribute")), ord(":")
_NUMBER, _TEXT, _OTHER = range(3)
_NUMBERS = (bool, int, float, np.bool_, np.int32, np.int64, np.float32, np.float64)
_KINDS: dict[type, int] = dict.fromkeys(_NUMBERS, _NUMBER) | {str: _TEXT, np.str_: _TEXT}
_LISTS = (list, tuple, np.ndarray, set, frozenset)


class Entries(NamedTuple):
    """The attributes of some items, end to end."""

    starts: np.ndarray  # (items + 1,)
    keys: np.ndarray  # hashes of the names
    values: np.ndarray
    fields: list[str]  # a name is its field, then a colon and what was `given` if that is text
    given: list[Any]

    def names(self, places: np.ndarray) -> list[str]:
        fields, given = self.fields, self.given
        return [f"{fields[i]}:{given[i]}" if isinstance(given[i], str) else fields[i] for i in places.tolist()]


def entries_of(items: Sequence[Any]) -> Entries:
    """
    >>> entries = entries_of([{"word": "Port", "length": 4, "near": {"words": ["to"]}}])
    >>> entries.names(np.arange(3)), entries.values.tolist()
    (['word:Port', 'length', 'near:words:to'], [1.0, 4.0, 1.0])
    """
    values_of = dict.values if set(map(type, items)) == {dict} else _values_of
    given, fields = list(chain.from_iterable(map(values_of, items))), list(chain.from_iterable(items))
    starts = np.cumsum([0, *map(len, items)])
    if _OTHER in (kinds := _kinds_of(given)):
        fields, given, starts = _unnested(fields, given, starts, kinds)
        kinds = _kinds_of(given)
    is_text, keys = np.frombuffer(kinds, bool), np.empty(len(fields), np.uint64)
    try:
        codes = _code_points(fields)
    except TypeError:
        codes = _code_points(fields := list(map(_text, fields)))
    _hash_names(codes, _code_points(list(compress(given, kinds))), is_text, keys)
    values = np.ones(len(fields))
    try:
        values[~is_text] = np.fromiter(compress(given, (~is_text).tobytes()), float)
    except OverflowError:
        raise StreamtagError("a feature is too large a number: give identifiers as text") from None
    if not (is_usable := np.abs(values) <= MAX_VALUE).all():
        i = int(is_usable.argmin())
        raise StreamtagError(f"the feature {fields[i]!r} is {given[i]}, not a number within ±{MAX_VALUE:g}")
    return Entries(starts, keys, values.astype(np.float32), fields, given)


def _values_of(item: Any) -> Iterable[Any]:
    if isinstance(item, Mapping):
        return item.values()
    if not isinstance(item, _LISTS):
        raise StreamtagError(f"give a dictionary or list of features for each token, not {type(item).__name__}")
    return repeat(1, len(item))


def _kinds_of(given: list[Any]) -> bytes:
    return bytes(map(_KINDS.get, map(type, given), repeat(_OTHER)))


def _unnested(
    fields: list[str], given: list[Any], starts: np.ndarray, kinds: bytes
) -> tuple[list[str], list[Any], np.ndarray]:
    flat_fields, flat_given = list[str](), list[Any]()
    sizes = np.ones(len(fields) + 1, np.int64)
    done = 0
    for i in np.flatnonzero(np.frombuffer(kinds, np.uint8) == _OTHER).tolist():
        more_fields, more_given = _flat(_text(fields[i]), given[i])
        flat_fields += fields[done:i] + more_fields
        flat_given += given[done:i] + more_given
        done, sizes[i] = i + 1, len(more_fields)
    return flat_fields + fields[done:], flat_given + given[done:], (np.cumsum(sizes) - sizes)[starts]


def _flat(field: str, value: Any) -> tuple[list[str], list[Any]]:
    """Return the fields, and their text or numbers, that one value of any type stands for."""
    if isinstance(value, str | bytes):
        return [field], [_text(value)]
    if isinstance(value, _LISTS):
        members = value.ravel().tolist() if isinstance(value, np.ndarray) else list(value)
        if isinstance(value, Set):  # whose order, and so the rounding of sums, differs from run to run
            members.sort(key=str)
        types = set(map(type, members))
        if types <= {str}:
            return [field] * len(members), members
        if all(issubclass(kind, Real | np.bool_) for kind in types) and not isinstance(value, Set):
            return list(_numbered(field, len(members))), list(map(float, members))
        if all(isinstance(member, str | bytes) for member in members):
            return [field] * len(members), list(map(_text, members))
        raise StreamtagError(f"the feature {field!r} must hold only text, or be a list of only numbers")
    if isinstance(value, Mapping):
        parts = [_flat(f"{field}:{_text(name)}", inner) for name, inner in value.items()]
        return [name for names, _ in parts for name in names], [x for _, given in parts for x in given]
    if isinstance(value, SupportsFloat):
        return [field], [float(value)]
    raise StreamtagError(f"the feature {field!r} must be text, a number or a boolean, not {value!r:.40}")


@lru_cache(maxsize=64)
def _numbered(field: str, length: int) -> tuple[str, ...]:
    return tuple(f"{field}:{i}" for i in range(length))


def _text(name: object) -> str:
    if isinstance(name, bytes):
        return name.decode("utf-8", "surrogateescape")
    if isinstance(name, str):
        return str.__str__(name)
    raise StreamtagError(f"a feature's name must be text, not {name!r:.40}")


def _code_points(texts: list[str]) -> np.ndarray:
    """Return the texts end to end, with a NUL after each and none inside."""
    codes = np.frombuffer(("\0".join(texts) + "\0").encode("utf-32-le", "surrogatepass"), "<u4")
    if len(codes) - np.count_nonzero(codes) > max(len(texts), 1):
        return _code_points([text.replace("\0", "\ufffd") for text in texts])
    return codes


@inline
def _hash_text(state: np.uint64, codes: np.ndarray, place: int) -> tuple[np.uint64, int]:
    while codes[place]:
        state, place = extend(state, codes[place]), place + 1
    return state, place + 1


@kernel
def _hash_names(fields: np.ndarray, texts: np.ndarray, is_text: np.ndarray, keys: np.ndarray) -> None:
    """Hash each name as if it had been joined, which would cost more than all the rest."""
    in_fields, in_texts = 0, 0
    for i in range(len(keys)):
        keys[i], in_fields = _hash_text(_SEED, fields, in_fields)
        if is_text[i]:
            keys[i], in_texts = _hash_text(extend(keys[i], _COLON), texts, in_texts)
