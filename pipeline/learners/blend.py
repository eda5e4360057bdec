"""An ensemble of a network and a linear model, which learn apart so that neither leans on the other."""

from dataclasses import dataclass

import numpy as np

from pipeline.corpus.sentence import Sentences
from pipeline.features import Words
from pipeline.lattice import Lattice
from pipeline.model import Model, State, Tagset
from pipeline.model.model import NamedFeatures
from pipeline.model.state import part_of, prefixed
from pipeline.training import EncodedBatch, Learner, Trained


@dataclass(frozen=True, eq=False)
class Blend(Model):
    """`share` of each score comes from the linear model, at that model's own temperature."""

    network: Model
    linear: Model
    share: float

    def scores(self, words: Words) -> Lattice:
        network, linear = self.network.scores(words), self.linear.scores(words)
        emissions = self._mix(network.emissions, linear.emissions)
        return Lattice(emissions, self._mix(network.transitions, linear.transitions), words.starts)

    def state(self, *, for_tagging: bool) -> State:
        network = prefixed("network.", self.network.state(for_tagging=for_tagging))
        return network | prefixed("linear.", self.linear.state(for_tagging=for_tagging))

    def transition_weights(self) -> np.ndarray | None:
        network, linear = self.network.transition_weights(), self.linear.transition_weights()
        return None if network is None or linear is None else self._mix(network, linear)

    def strongest_features(self, n: int, sentences: Sentences) -> NamedFeatures:
        return self.linear.strongest_features(n, sentences)

    def _mix(self, network: np.ndarray, linear: np.ndarray) -> np.ndarray:
        return (1 - self.share) * network + self.share / self.linear.temperature * linear


class BlendLearner(Learner):
    def __init__(self, network: Learner, linear: Learner, share: float) -> None:
        self.network, self.linear, self.share = network, linear, share
        self.marks_ends = network.marks_ends
        self.rehearsal_pool = network.rehearsal_pool

    def train(self, model: Blend | None, batch: EncodedBatch) -> Trained:
        linear = self.linear.train(model.linear if model else None, batch)
        network = self.network.train(model.network if model else None, batch)
        blend = self._blend(network.model, linear.model)
        return Trained(blend, [*linear.writes, *network.writes], network.losses, network.rates)

    def restore(self, tagset: Tagset, state: State) -> Blend:
        network = self.network.restore(tagset, part_of(state, "network."))
        return self._blend(network, self.linear.restore(tagset, part_of(state, "linear.")))

    def fill_cache(self, model: Blend | None, sentences: Sentences) -> bool:
        return self.network.fill_cache(model.network if model else None, sentences)

    def _blend(self, network: Model, linear: Model) -> Blend:
        return Blend(network.tagset, network.temperature, network, linear, self.share)
