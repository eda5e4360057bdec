"""`sklearn_crfsuite.CRF`'s interface on our kernels, with `partial_fit`."""

from pipeline.sklearn.estimator import CRF

__all__ = ["CRF"]
