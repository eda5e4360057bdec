"""Forward-backward, Viterbi and n-best on arrays of scores."""

from pipeline.lattice.lattice import UNKNOWN, Lattice, Posterior, pad

__all__ = ["UNKNOWN", "Lattice", "Posterior", "pad"]
