"""Taggers by name, and from files."""

import dataclasses
import difflib
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, get_type_hints

from pipeline.errors import StreamtagError, error_at

if TYPE_CHECKING:
    from pipeline.learners.storage import AnyPath
    from pipeline.learners.tagger import Tagger

# A model file names its learner, and only this table turns a name into code.
LEARNERS = {
    "crf": "linear:CRFTagger",
    "bilstm-crf": "neural:BiLSTMCRFTagger",
    "crfsuite": "crfsuite:CRFsuiteTagger",
    "textbook-bilstm-crf": "textbook:TextbookBiLSTMCRFTagger",
    "perceptron": "linear:PerceptronTagger",
    "maxent": "linear:MaxEntTagger",
    "hmm": "hmm:HMMTagger",
    "unigram": "unigram:UnigramTagger",
    "brill": "brill:BrillTagger",
    "embedding-crf": "neural:EmbeddingCRFTagger",
    "bilstm": "neural:BiLSTMTagger",
    "seq2seq": "neural:Seq2SeqTagger",
    "transformer-crf": "neural:TransformerCRFTagger",
}


def tagger_class(name: str) -> type["Tagger"]:
    if name not in LEARNERS:
        raise StreamtagError(f"there is no learner {name!r}: {_hint(name, LEARNERS)}")
    module, class_name = LEARNERS[name].split(":")
    return getattr(import_module(f"pipeline.learners.{module}"), class_name)


def make_tagger(name: str = "crf", /, **options: Any) -> "Tagger":
    """Return an untrained tagger. Options may be given as text, as a command line has them.

    >>> make_tagger("crf", replay="0").replay
    0.0
    """
    kind = tagger_class(name)
    defaults = {field.name: field.default for field in dataclasses.fields(kind)}
    for option, value in options.items():
        if option not in defaults:
            raise StreamtagError(f"{name} has no option {option!r}: {_hint(option, defaults)}")
        if type(value) not in (int, float, bool) or type(value) is not type(defaults[option]):
            options[option] = _converted(option, value, get_type_hints(kind)[option])
    return kind(**options)


def load(path: "AnyPath") -> "Tagger":
    """Open a saved or exported model. The file holds only arrays and JSON, so loading it runs no code."""
    from pipeline.learners.storage import read_state

    state = read_state(path)
    try:
        return tagger_class(state["learner"]).from_state(state)
    except StreamtagError as error:
        raise error_at(path, None, str(error)) from None
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise error_at(path, None, f"the model is damaged ({type(error).__name__}: {error})") from None


def _converted(option: str, value: object, annotation: Any) -> object:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        raise StreamtagError(f"{option}: {error.errors()[0]['msg'].lower()}, not {value!r}") from None


def _hint(name: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(str(name), list(choices), 1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices)}"
