"""From python-crfsuite's items to hashed attributes and their values, with no Python loop over plain ones.

An item describes a token. `{"word": "Port"}`, `{"word": ["Port"]}`, `{"word": {"Port": 1}}` and
`["word:Port"]` all give the attribute `word:Port` the value 1.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import lru_cache, partial
from itertools import chain, repeat
from numbers import Real
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

from pipeline.errors import StreamtagError
from pipeline.features import starts_of
from pipeline.sklearn.attributes import NUMBERS, TEXTS, Attributes, as_float, of_fields, of_plain_items

MAX_VALUE = 1e30

_PLAIN = frozenset(NUMBERS + TEXTS)
_LISTS = (list, tuple, np.ndarray, set, frozenset)


class Entries(NamedTuple):
    """The attributes of some items, end to end."""

    starts: np.ndarray  # (items + 1,)
    keys: np.ndarray  # hashes of the names
    values: np.ndarray
    spelling: Callable[[], tuple[list[str], list[Any]]]  # gives each one's field, and its text or number

    def names(self, places: np.ndarray) -> list[str]:
        fields, given = self.spelling()
        return [f"{fields[i]}:{given[i]}" if isinstance(given[i], str) else str(fields[i]) for i in places.tolist()]


def entries_of(items: Sequence[Any]) -> Entries:
    """
    >>> entries = entries_of([{"word": "Port", "length": 4, "near": {"words": ["to"]}}])
    >>> entries.names(np.arange(3)), entries.values.tolist()
    (['word:Port', 'length', 'near:words:to'], [1.0, 4.0, 1.0])
    """
    items = list(items)
    if attributes := of_plain_items(items):
        return _checked(attributes, partial(_spelling, items))
    fields, given = _spelling(items)
    fields, given, starts = _unnested(fields, given, starts_of(items))
    if not set(map(type, fields)) <= {str}:
        fields = list(map(_text, fields))
    return _checked(of_fields(fields, given)._replace(starts=starts), lambda: (fields, given))


def entries_for_tagging(items: list[Any]) -> Attributes | Entries:
    """Do as `entries_of` does, but leave out plain items' zeros, since half the attributes are often False."""
    attributes = of_plain_items(items, skips_zeros=True)
    if attributes and (np.abs(attributes.values) <= MAX_VALUE).all():
        return attributes._replace(values=attributes.values.astype(np.float32))
    return entries_of(items)


def _checked(attributes: Attributes, spelling: Callable[[], tuple[list[str], list[Any]]]) -> Entries:
    if not (is_usable := np.abs(attributes.values) <= MAX_VALUE).all():
        field, given = (column[is_usable.argmin()] for column in spelling())
        if isinstance(given, int):
            raise StreamtagError(f"the feature {field!r} is too large a number: give identifiers as text")
        raise StreamtagError(f"the feature {field!r} is {given}, not a number within ±{MAX_VALUE:g}")
    return Entries(attributes.starts, attributes.keys, attributes.values.astype(np.float32), spelling)


def _spelling(items: list[Any]) -> tuple[list[Any], list[Any]]:
    values_of = dict.values if set(map(type, items)) == {dict} else _values_of
    given = list(chain.from_iterable(map(values_of, items)))
    return list(chain.from_iterable(items)), given


def _values_of(item: Any) -> Iterable[Any]:
    if isinstance(item, Mapping):
        return item.values()
    if not isinstance(item, _LISTS):
        raise StreamtagError(f"give a dictionary or list of features for each token, not {type(item).__name__}")
    return repeat(1, len(item))


def _unnested(fields: list[str], given: list[Any], starts: np.ndarray) -> tuple[list[str], list[Any], np.ndarray]:
    flat_fields, flat_given = list[str](), list[Any]()
    sizes = np.ones(len(fields) + 1, np.int64)
    done = 0
    is_plain = np.frombuffer(bytes(map(_PLAIN.__contains__, map(type, given))), bool)
    for i in np.flatnonzero(~is_plain).tolist():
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
            numbers = members if types <= _PLAIN else list(map(as_float, members))
            return list(_numbered(field, len(members))), numbers
        if all(isinstance(member, str | bytes) for member in members):
            return [field] * len(members), list(map(_text, members))
        raise StreamtagError(f"the feature {field!r} must hold only text, or be a list of only numbers")
    if isinstance(value, Mapping):
        parts = [_flat(f"{field}:{_text(name)}", inner) for name, inner in value.items()]
        return [name for names, _ in parts for name in names], [x for _, given in parts for x in given]
    if isinstance(value, SupportsFloat):
        return [field], [as_float(value)]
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
