"""From tokens to integer features, with no language-specific resource."""

from pipeline.features.hashing import join_keys, key_of
from pipeline.features.index import KeyIndex
from pipeline.features.templates import Keys, Templates
from pipeline.features.words import ATTRIBUTES, Words, sentence_keys, starts_of

__all__ = ["ATTRIBUTES", "KeyIndex", "Keys", "Templates", "Words", "join_keys", "key_of", "sentence_keys", "starts_of"]
