"""Lets words learn from their spelling while training, at no cost when scoring."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from moodwire.model.networks.encoded import Ragged
from moodwire.model.networks.lstm import LSTMNetwork
from moodwire.model.networks.vocabulary import EMOJI_MARKS, SPECIAL

_STEM_LETTERS = (4, 6)


def _parts(entry: str, lang: str) -> list[str]:
    """What an entry shares with others: a Chinese word's characters, an English word's stem."""
    if entry.startswith(SPECIAL + EMOJI_MARKS):
        return []
    if lang == "zh" and not entry.isascii():
        return list(entry)
    return [entry[:letters] for letters in _STEM_LETTERS if len(entry) >= letters]


class ComposedTable(nn.Module):
    """A word's vector is its own plus the mean of its parts', so rare words gain from common."""

    def __init__(self, own: nn.Module, entries: list[str], lang: str) -> None:
        super().__init__()
        rows: dict[str, int] = {}
        self._parts = Ragged.of(
            [
                [rows.setdefault(part, len(rows)) for part in _parts(entry, lang)]
                for entry in entries
            ]
        )
        self.own = own
        vectors = own.get_parameter("weight")
        zeros = vectors.new_zeros(len(rows) + 1, vectors.shape[1])
        self.parts = nn.EmbeddingBag.from_pretrained(zeros, freeze=False, sparse=True)

    def forward(self, ids: Tensor) -> Tensor:
        distinct, positions = ids.unique(return_inverse=True)
        parts = self._parts.take(distinct.cpu().numpy())
        values, starts = (torch.from_numpy(a).to(ids.device) for a in (parts.values, parts.starts))
        return nn.functional.embedding(positions, self.own(distinct) + self.parts(values, starts))


@contextmanager
def composed(network: LSTMNetwork) -> Iterator[None]:
    """Inside, the network's table is composed; afterwards the parts are folded into it."""
    own = network.table
    network.table = table = ComposedTable(own, network.vocabulary.entries, network.lang)
    try:
        yield
    finally:
        network.table = own
        with torch.no_grad():
            network.vectors.copy_(table(network.tensor(np.arange(len(network.vocabulary)))))
