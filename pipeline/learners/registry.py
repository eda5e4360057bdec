"""Taggers by name."""

from pkgutil import resolve_name
from typing import Any

from pipeline.errors import StreamtagError
from pipeline.learners.options import hint
from pipeline.learners.tagger import Tagger

# A model file names its learner, and only this table turns a name into code.
LEARNERS = {
    "crf": "linear:CRFTagger",
    "bilstm-crf": "neural:BiLSTMCRFTagger",
    "crfsuite": "baselines.crfsuite:CRFsuiteTagger",
    "textbook-bilstm-crf": "baselines.textbook:TextbookBiLSTMCRFTagger",
    "perceptron": "linear:PerceptronTagger",
    "maxent": "linear:MaxEntTagger",
    "hmm": "baselines.hmm:HMMTagger",
    "unigram": "baselines.unigram:UnigramTagger",
    "brill": "baselines.brill:BrillTagger",
    "embedding-crf": "neural:EmbeddingCRFTagger",
    "bilstm": "neural:BiLSTMTagger",
    "seq2seq": "neural:Seq2SeqTagger",
    "transformer-crf": "neural:TransformerCRFTagger",
}


def tagger_class(name: str) -> type[Tagger]:
    if name not in LEARNERS:
        raise StreamtagError(f"there is no learner {name!r}: {hint(name, LEARNERS)}")
    return resolve_name(f"pipeline.learners.{LEARNERS[name]}")


def make_tagger(name: str = "crf", /, **options: Any) -> Tagger:
    """Return an untrained tagger. Options may be given as text, as a command line has them.

    >>> make_tagger("crf", replay="0").options["replay"]
    0.0
    """
    return tagger_class(name)(**options)
