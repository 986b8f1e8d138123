"""The recurrence on a CPU, compiled by Numba for the processor at hand.

With fixed weights, embedding × input weights + bias is a constant for each token. It is folded
into a table once, and a step becomes a row lookup plus `h @ U`.
"""

import numba
import numpy as np
import torch
from torch import Tensor, nn

from moodwire.model.moods import Floats, Indices
from moodwire.model.networks.encoded import Ragged
from moodwire.model.networks.recurrence import Context, Recurrence

_compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inlined = numba.njit(inline="always", fastmath=True, error_model="numpy")
f32 = np.float32


class FoldedRecurrence(nn.Module):
    """Stands in for a trained `Recurrence`."""

    def __init__(self, source: Recurrence, vectors: Tensor) -> None:
        super().__init__()
        self.shape = source.shape
        self._directions = [self._fold(lstm, vectors) for lstm in source.directions]

    def _fold(self, lstm: nn.Module, vectors: Tensor) -> tuple[Floats, Tensor, Floats]:
        weights = dict(lstm.named_parameters())
        inputs = weights["weight_ih_l0"].T
        bias = weights["bias_ih_l0"] + weights["bias_hh_l0"]
        table = torch.addmm(bias, vectors, inputs[: self.shape.embedding])
        # Zero rows round the state up to the four values that the kernel takes at a time.
        recurrent = nn.functional.pad(weights["weight_hh_l0"].T, (0, 0, 0, -self.shape.hidden % 4))
        return table.numpy(), inputs[self.shape.embedding :], recurrent.contiguous().numpy()

    def forward(self, table: nn.Module, tokens: Ragged, context: Context | None = None) -> Tensor:
        count, hidden = len(tokens.lengths), self.shape.hidden
        features = []
        for reverse, (folded, context_inputs, recurrent) in enumerate(self._directions):
            if context is None:
                extra, weights = np.empty((count, 0, 4 * hidden), f32), np.empty((0, 0), f32)
            else:
                extra = (context.vectors @ context_inputs).numpy()
                weights = context.weights.contiguous().numpy()
            pooled = np.empty((count, 2, hidden), f32)
            _run(folded, recurrent, tokens.values, tokens.starts, tokens.lengths, extra, weights,
                 bool(reverse), pooled)  # fmt: skip
            features.append(pooled[:, : 1 + self.shape.max_pool].reshape(count, -1))
        return torch.from_numpy(np.concatenate(features, axis=1))


@_inlined
def _tanh(x: f32) -> f32:
    """Lambert's continued fraction, within 1e-5: unlike libm's, the compiler can vectorise it."""
    x = min(max(x, f32(-6.29)), f32(6.29))
    s = x * x
    above = f32(34459425) + s * (f32(4729725) + s * (f32(135135) + s * (f32(990) + s)))
    below = f32(34459425) + s * (f32(16216200) + s * (f32(945945) + s * (f32(13860) + s * f32(45))))
    return x * above / below


@_inlined
def _sigmoid(x: f32) -> f32:
    return f32(0.5) + f32(0.5) * _tanh(f32(0.5) * x)


@_compiled
def _run(
    table: Floats,
    recurrent: Floats,
    tokens: Indices,
    starts: Indices,
    lengths: Indices,
    extra: Floats,
    weights: Floats,
    reverse: bool,
    pooled: Floats,
) -> None:
    """Three posts go in step, so that each weight read from memory is used three times."""
    depth, width = recurrent.shape
    hidden = width // 4
    gates = np.zeros((3, width), f32)
    state, cell, peak = (
        np.zeros((3, depth), f32),
        np.zeros((3, hidden), f32),
        np.zeros((3, hidden), f32),
    )
    for first in range(0, len(lengths), 3):
        group = min(3, len(lengths) - first)
        state[:], cell[:], peak[:] = 0, 0, -1
        for step in range(lengths[first : first + group].max()):
            for lane in range(group):
                post = first + lane
                if step < lengths[post]:
                    position = starts[post] + (lengths[post] - 1 - step if reverse else step)
                    token = tokens[position]
                    for j in range(width):
                        gates[lane, j] = table[token, j]
                    for part in range(extra.shape[1]):
                        weight = weights[position, part]
                        for j in range(width):
                            gates[lane, j] += weight * extra[post, part, j]
            if step:
                _add_product(gates[0], gates[1], gates[2], state, recurrent)
            for lane in range(group):
                if step < lengths[first + lane]:
                    _update(gates[lane], cell[lane], state[lane], peak[lane])
        for lane in range(group):
            for j in range(hidden):
                pooled[first + lane, 0, j] = state[lane, j]
                pooled[first + lane, 1, j] = peak[lane, j]


@_inlined
def _add_product(a: Floats, b: Floats, c: Floats, state: Floats, recurrent: Floats) -> None:
    """[a, b, c] += state @ recurrent."""
    for k in range(0, len(recurrent), 4):
        a0, a1, a2, a3 = state[0, k], state[0, k + 1], state[0, k + 2], state[0, k + 3]
        b0, b1, b2, b3 = state[1, k], state[1, k + 1], state[1, k + 2], state[1, k + 3]
        c0, c1, c2, c3 = state[2, k], state[2, k + 1], state[2, k + 2], state[2, k + 3]
        for j in range(len(a)):
            u0, u1 = recurrent[k, j], recurrent[k + 1, j]
            u2, u3 = recurrent[k + 2, j], recurrent[k + 3, j]
            a[j] = a[j] + a0 * u0 + a1 * u1 + a2 * u2 + a3 * u3
            b[j] = b[j] + b0 * u0 + b1 * u1 + b2 * u2 + b3 * u3
            c[j] = c[j] + c0 * u0 + c1 * u1 + c2 * u2 + c3 * u3


@_inlined
def _update(gates: Floats, cell: Floats, state: Floats, peak: Floats) -> None:
    size = len(cell)
    admit, forget = gates[:size], gates[size : 2 * size]
    candidate, output = gates[2 * size : 3 * size], gates[3 * size :]
    for j in range(size):
        cell[j] = _sigmoid(forget[j]) * cell[j] + _sigmoid(admit[j]) * _tanh(candidate[j])
    for j in range(size):
        state[j] = _sigmoid(output[j]) * _tanh(cell[j])
        peak[j] = max(peak[j], state[j])
