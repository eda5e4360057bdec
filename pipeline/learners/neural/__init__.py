"""Neural taggers: embeddings, an encoder and a decoder, trained by one loop."""

from pipeline.learners.neural.taggers import BiLSTMCRFTagger, BiLSTMTagger, EmbeddingCRFTagger

__all__ = ["BiLSTMCRFTagger", "BiLSTMTagger", "EmbeddingCRFTagger"]
