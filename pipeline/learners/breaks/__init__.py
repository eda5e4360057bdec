"""Cutting running text into tokens and sentences as a model's corpus was cut."""

from pipeline.learners.breaks.cuts import Cuts
from pipeline.learners.breaks.splitter import LearntSplitter, Splitter, restore_splitter

__all__ = ["Cuts", "LearntSplitter", "Splitter", "restore_splitter"]
