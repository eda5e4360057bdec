"""A decoder that writes one tag after another, attending to the whole sentence."""

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.lattice import UNKNOWN
from pipeline.learners.neural.batch import Batch
from pipeline.learners.neural.crf import as_array, token_loss
from pipeline.learners.neural.layers import LSTM, Linear, Memory, uniform
from pipeline.learners.states import States

START = UNKNOWN - 1  # the tag before the first
TAG_WIDTH = 16


class TagWriter(nn.Module):
    """At each token an LSTM reads that token's state and the previous tag, then asks what else to look at."""

    transitions = None

    def __init__(self, n_inputs: int, hidden: int, states: States, rng: np.random.Generator, *, coupled: bool) -> None:
        super().__init__()
        self.agrees, n_labels = states.agrees, len(states)
        self.tags = uniform(rng, 1.0, n_labels - START, TAG_WIDTH)
        self.lstm = LSTM(n_inputs + TAG_WIDTH, hidden, rng, coupled=coupled)
        self.query = Linear(hidden, n_inputs, rng)
        self.output = Linear(hidden + 2 * n_inputs, n_labels, rng)

    def forward(self, encoded: Tensor, batch: Batch, tags: np.ndarray) -> Tensor:
        """Return each token's log probabilities given the `tags` before it: teacher forcing."""
        previous = batch.tensor(np.where(batch.positions, np.roll(tags, 1).clip(UNKNOWN), START))
        padded = batch.pad(encoded)
        scores, _ = self._write(padded, batch.pad(previous)[..., None], None, padded, batch)
        return batch.unpad(scores[:, :, 0])

    def loss(self, encoded: Tensor, batch: Batch, gold: np.ndarray) -> Tensor:
        return token_loss(self(encoded, batch, gold), self.agrees[gold])

    def search(
        self, encoded: Tensor, batch: Batch, permitted: np.ndarray, follows: np.ndarray, beam: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (tokens, beam) tags and (sentences, beam) log probabilities, best first.

        `permitted` (tokens, labels) and `follows` (labels, labels) are 0 or -inf.
        """
        padded, allowed, legal = batch.pad(encoded), batch.pad(batch.tensor(permitted)), batch.tensor(follows)
        n_sentences, n_labels = len(batch.lengths), len(follows)
        idle = batch.tensor(np.where(np.arange(n_labels), -np.inf, 0).astype(np.float32))  # after the end
        firsts = beam * batch.tensor(np.arange(n_sentences))[:, None]
        totals = encoded.new_full((n_sentences, beam), -np.inf)
        totals[:, 0] = 0
        tags, memory, trail = batch.tensor(np.full((n_sentences, beam), START)), None, []
        for t in range(len(padded)):
            scores, (output, cell) = self._write(padded[t : t + 1], tags[None], memory, padded, batch)
            scores = scores[0] + allowed[t, :, None] + (legal[tags] if t else 0)
            scores = scores.where(batch.mask[:, t, None, None], idle)
            totals, choices = (totals[..., None] + scores).flatten(1).topk(beam)
            parents, tags = choices // n_labels, choices % n_labels
            survivors = (firsts + parents).flatten()
            memory = output[:, survivors], cell[:, survivors]
            trail.append((parents, tags))
        places, paths = batch.tensor(np.tile(np.arange(beam), (n_sentences, 1))), []
        for parents, tags in reversed(trail):
            paths.append(tags.gather(1, places))
            places = parents.gather(1, places)
        return as_array(batch.unpad(torch.stack(paths[::-1]))), as_array(totals)

    def _write(
        self, here: Tensor, previous: Tensor, memory: Memory | None, everywhere: Tensor, batch: Batch
    ) -> tuple[Tensor, Memory]:
        """Return (steps, sentences, beam, labels) log probabilities.

        here         (steps, sentences, width)     the states of the tokens to tag
        previous     (steps, sentences, beam)      the tags before them
        everywhere   (longest, sentences, width)   the states to attend to
        """
        n_steps, n_sentences, beam = previous.shape
        here = here[:, :, None].expand(-1, -1, beam, -1)
        inputs = torch.cat([here, nn.functional.embedding(previous - START, self.tags)], 3)
        written, memory = self.lstm(inputs.flatten(1, 2), memory)
        written = written.unflatten(1, (n_sentences, beam))
        queries = self.query(written).transpose(0, 1).reshape(n_sentences, 1, n_steps * beam, -1)
        keys = everywhere.transpose(0, 1)[:, None]
        seen = nn.functional.scaled_dot_product_attention(queries, keys, keys, batch.mask[:, None, None])
        seen = seen.reshape(n_sentences, n_steps, beam, -1).transpose(0, 1)
        return self.output(torch.cat([written, seen, here], 3)).log_softmax(3), memory
