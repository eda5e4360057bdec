"""What trains: a training batch, rehearsal, the optimisers, and the trainer that brings them together."""

from pipeline.training.batch import EncodedBatch, TrainingBatch
from pipeline.training.rehearsal import Rehearsal
from pipeline.training.trainer import Learner, Trained, Trainer

__all__ = ["EncodedBatch", "Learner", "Rehearsal", "Trained", "Trainer", "TrainingBatch"]
