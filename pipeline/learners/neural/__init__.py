"""Neural taggers: embeddings, an encoder and a decoder, trained by one loop."""

from pipeline.learners.neural.taggers import (
    BiLSTMCRFTagger,
    BiLSTMTagger,
    EmbeddingCRFTagger,
    Seq2SeqTagger,
    TransformerCRFTagger,
)

__all__ = ["BiLSTMCRFTagger", "BiLSTMTagger", "EmbeddingCRFTagger", "Seq2SeqTagger", "TransformerCRFTagger"]
