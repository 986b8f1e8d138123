"""Teaches a network what its teacher made of a post, which says more than the label alone."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from moodwire.model.moods import Floats, Indices
from moodwire.model.training.examples import Examples

_AXES = 48
_WEIGHT = 2.0


def condensed(states: Floats) -> Floats:
    """Along their main axes, half whitened so that the first few do not drown the rest."""
    centred = states - states.mean(0)
    spreads, axes = np.linalg.eigh(centred.T @ centred)
    along = centred @ axes[:, -_AXES:] / spreads[-_AXES:].clip(1e-6) ** 0.25
    scaled: Floats = along / along.std()
    return scaled


class StateMatching(nn.Module):
    """How far a linear map of the network's features is from the teacher's states."""

    states: Tensor

    def __init__(self, sources: Sequence[Examples], feature_size: int) -> None:
        super().__init__()
        states = np.concatenate([s.states for s in sources if s.states is not None])
        self.register_buffer("states", torch.from_numpy(states), persistent=False)
        self.map = nn.Linear(feature_size, states.shape[1])
        self._has_state = np.repeat(
            [s.states is not None for s in sources], list(map(len, sources))
        )
        self._state_row = np.cumsum(self._has_state) - 1

    def forward(self, features: Tensor, rows: Indices) -> Tensor:
        chosen = np.flatnonzero(self._has_state[rows])
        errors: Tensor = self.map(features[chosen]) - self.states[self._state_row[rows[chosen]]]
        return _WEIGHT * errors.square().mean(1).sum() / len(rows)
