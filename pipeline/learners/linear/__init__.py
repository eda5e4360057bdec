"""The CRF, and the maximum-entropy and perceptron taggers that share its features and training loop."""

from pipeline.learners.linear.taggers import CRFTagger, MaxEntTagger, PerceptronTagger

__all__ = ["CRFTagger", "MaxEntTagger", "PerceptronTagger"]
