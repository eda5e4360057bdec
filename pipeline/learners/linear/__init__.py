"""The CRF, and the maximum-entropy and perceptron taggers that share its features and training loop."""

from pipeline.learners.linear.taggers import CRFTagger

__all__ = ["CRFTagger"]
