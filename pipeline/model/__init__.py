"""What tags: labels, weight tables, prediction and the model file. Nothing here trains."""

from pipeline.model.labels import Labelling, LabelSet
from pipeline.model.model import Model
from pipeline.model.prediction import Prediction
from pipeline.model.rows import Rows
from pipeline.model.state import State
from pipeline.model.table import Table
from pipeline.model.tagset import Gold, Tagset

__all__ = ["Gold", "LabelSet", "Labelling", "Model", "Prediction", "Rows", "State", "Table", "Tagset"]
