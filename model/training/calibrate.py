"""Sets a network's temperature, and optionally its prior, on posts that it was not trained on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from moodwire.model.networks.base import Network
from moodwire.model.training.examples import Examples
from moodwire.model.training.fit import Objective

# Keeps a mood that validation barely covers near where training left it.
_SHIFT_PENALTY = 0.01
_SCALE_PENALTY = 2.0


def calibrate(network: Network, sets: Sequence[Examples]) -> None:
    """Each set counts as its weight says, whatever its size."""
    total = sum(map(len, sets))
    objective = Objective([replace(s, weight=s.weight * total / len(sets) / len(s)) for s in sets])
    moods = np.concatenate([network.eval().predict(network.encode(s.posts)) for s in sets])
    logits, rows = torch.from_numpy(moods).clamp(min=1e-12).log(), np.arange(total)
    log_scale, shift = (
        torch.zeros((), requires_grad=True),
        torch.zeros(moods.shape[1], requires_grad=True),
    )
    optimizer = torch.optim.LBFGS(
        [log_scale, shift, objective.priors], max_iter=100, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        value: Tensor = objective(logits * log_scale.exp() + shift, rows)
        # A handful of posts, all right, would otherwise make the network certain of everything.
        value = value + _SCALE_PENALTY / total * log_scale.square()
        value = value + (_SHIFT_PENALTY + 1 / total) * shift.square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    with torch.no_grad():
        network.scale *= log_scale.exp().item()
        network.shift.mul_(log_scale.exp().item()).add_(shift.to(network.shift.device))
