"""Every tagger, behind one contract."""

from pipeline.learners.registry import LEARNERS, make_tagger, tagger_class
from pipeline.learners.storage import load
from pipeline.learners.tagger import Tagger

__all__ = ["LEARNERS", "Tagger", "load", "make_tagger", "tagger_class"]
