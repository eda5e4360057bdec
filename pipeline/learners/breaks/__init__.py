"""Cutting running text into tokens and sentences as a model's corpus was cut.

`splitter` is the place to start. It takes a text through the other modules in this order:

characters  gives each character a class
pieces      groups the characters into runs of letters, runs of digits, punctuation marks and syllables
gaps        lists the places between pieces where a token or a sentence may end
rules       says what is expected at each gap before anything is learnt
counts      holds what the corpus did at such gaps, and so decides them
clitics     finds breaks inside a run of letters, as in "do|n't"
unspaced    finds the words of scripts that have no spaces, with a CRF
cuts        holds the result

To learn, `examples` lays a training batch out as one text, whose gaps are counted rather than decided.
"""

from pipeline.learners.breaks.cuts import Cuts
from pipeline.learners.breaks.splitter import LearntSplitter, Splitter, restore_splitter

__all__ = ["Cuts", "LearntSplitter", "Splitter", "restore_splitter"]
