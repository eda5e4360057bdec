"""Every tagger, behind one contract."""

from pipeline.learners.decoder import Prediction
from pipeline.learners.registry import LEARNERS, load, make_tagger, tagger_class
from pipeline.learners.tagger import RehearsingTagger, Tagger

__all__ = ["LEARNERS", "Prediction", "RehearsingTagger", "Tagger", "load", "make_tagger", "tagger_class"]
