"""The recurrence on a CPU, compiled by Numba for the processor at hand.

With fixed weights, embedding × input weights + bias is a constant for each token. It is folded
into a table once, and a step becomes a row lookup plus `h @ U`.
"""

from typing import NamedTuple

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from moodwire.model.moods import Floats, Indices
from moodwire.model.networks.encoded import Ragged
from moodwire.model.networks.integer_product import LANES, STATE_UNITS, TILE, multiply, packed
from moodwire.model.networks.recurrence import Context, Recurrence

# Not `arcp`: a division has a unit of its own, while a reciprocal takes three multiplications.
_FAST_MATH = {"contract", "nnan", "ninf", "nsz"}
_compiled = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
_inlined = numba.njit(inline="always", fastmath=_FAST_MATH, error_model="numpy")
f32 = np.float32
Shorts = NDArray[np.int16]
# Of the gates i, f, g and o, all but g are sigmoids: (1 + tanh(x / 2)) / 2.
_INTO_TANH = torch.tensor([0.5, 0.5, 1, 0.5])


class _Direction(NamedTuple):
    # In 16 bits, with a unit for each row: half the memory, and fewer waits for it.
    table: Shorts
    row_units: Floats
    context_weights: Tensor
    recurrent: Shorts
    unit: f32


class FoldedRecurrence(nn.Module):
    """Stands in for a trained `Recurrence`."""

    def __init__(self, source: Recurrence, vectors: Tensor) -> None:
        super().__init__()
        self.settings = source.settings
        self._directions = [self._fold(lstm, vectors) for lstm in source.directions]

    def _fold(self, lstm: nn.Module, vectors: Tensor) -> _Direction:
        # Cells without weights stay at zero, and round the gates up to whole tiles.
        spare = -self.settings.hidden % (TILE // 4)

        def by_gate(name: str) -> Tensor:
            values = lstm.get_parameter(name).reshape(4, self.settings.hidden, -1)
            values = nn.functional.pad(values * _INTO_TANH[:, None, None], (0, 0, 0, spare))
            return values.flatten(0, 1).T

        words, context = by_gate("weight_ih_l0").tensor_split([self.settings.embedding])
        table = torch.addmm(by_gate("bias_ih_l0") + by_gate("bias_hh_l0"), vectors, words)
        recurrent = nn.functional.pad(by_gate("weight_hh_l0"), (0, 0, 0, spare))
        return _Direction(*_in_units(table.numpy()), context, *packed(recurrent.numpy()))

    def forward(self, table: nn.Module, tokens: Ragged, context: Context | None = None) -> Tensor:
        count, kinds, hidden = len(tokens.lengths), 1 + self.settings.max_pool, self.settings.hidden
        features = np.empty((len(self._directions), count, kinds, hidden), f32)
        for reverse, direction in enumerate(self._directions):
            folded, row_units, context_weights, recurrent, unit = direction
            if context is None:
                extra, weights = np.empty((count, 0, 0), f32), np.empty((0, 0), f32)
            else:
                extra = (context.vectors @ context_weights).numpy()
                weights = context.weights.contiguous().numpy()
            _run(folded, row_units, recurrent, unit, tokens.values, tokens.starts, tokens.lengths,
                 extra, weights, bool(reverse), features[reverse])  # fmt: skip
        return torch.from_numpy(features).transpose(0, 1).flatten(1)


def _in_units(table: Floats) -> tuple[Shorts, Floats]:
    units = np.maximum(table.max(1), -table.min(1)).clip(1e-9) / f32(2**15 - 1)
    table /= units[:, None]
    return np.rint(table, out=table).astype(np.int16), units


@_inlined
def _tanh(x: f32) -> f32:
    """A rational fit, within 5e-5: unlike libm's, the compiler can vectorise it."""
    x = min(max(x, f32(-5)), f32(5))
    s = x * x
    above = f32(79.104954) + s * (f32(8.0482931) + s * f32(0.051817994))
    return x * above / (f32(79.119978) + s * (f32(34.377906) + s))


@_compiled
def _run(
    table: Shorts,
    row_units: Floats,
    recurrent: Shorts,
    unit: f32,
    tokens: Indices,
    starts: Indices,
    lengths: Indices,
    extra: Floats,
    weights: Floats,
    reverse: bool,
    pooled: Floats,
) -> None:
    """Writes each post's last state to `pooled`, and its largest values if there is room."""
    width = table.shape[1]
    hidden = width // 4
    sums, gates = np.zeros((LANES, width), np.int32), np.zeros((LANES, width), f32)
    states, peaks = np.zeros((LANES, hidden), np.int16), np.zeros((LANES, hidden), np.int16)
    cells = np.zeros((LANES, hidden), f32)
    for first in range(0, len(lengths), LANES):
        group = min(LANES, len(lengths) - first)
        sums[:], cells[:], peaks[:] = 0, 0, -STATE_UNITS
        for step in range(lengths[first : first + group].max()):
            if step:
                multiply(states, recurrent, sums)  # type: ignore[call-arg]
            # Each stage goes through all the lanes, so that the processor can overlap them.
            for lane in range(group):
                post = first + lane
                if step < lengths[post]:
                    position = starts[post] + (lengths[post] - 1 - step if reverse else step)
                    token = tokens[position]
                    row_unit = row_units[token]
                    for j in range(width):
                        gates[lane, j] = row_unit * f32(table[token, j]) + unit * f32(sums[lane, j])
                    for part in range(extra.shape[1]):
                        weight = weights[position, part]
                        for j in range(width):
                            gates[lane, j] += weight * extra[post, part, j]
            for lane in range(group):
                if step < lengths[first + lane]:
                    _update_cell(gates[lane], cells[lane])
            for lane in range(group):
                if step < lengths[first + lane]:
                    _update_state(gates[lane, 3 * hidden :], cells[lane], states[lane], peaks[lane])
        for lane in range(group):
            for kind in range(pooled.shape[1]):
                kept = peaks if kind else states
                for j in range(pooled.shape[2]):
                    pooled[first + lane, kind, j] = f32(kept[lane, j]) / f32(STATE_UNITS)


@_inlined
def _update_cell(gates: Floats, cell: Floats) -> None:
    size, one = len(cell), f32(1)
    admit, forget, candidate = gates[:size], gates[size:], gates[2 * size :]
    for j in range(size):
        kept = (one + _tanh(forget[j])) * cell[j]
        cell[j] = f32(0.5) * (kept + (one + _tanh(admit[j])) * _tanh(candidate[j]))


@_inlined
def _update_state(output: Floats, cell: Floats, state: Shorts, peak: Shorts) -> None:
    for j in range(len(cell)):
        units = f32(STATE_UNITS / 2) * (f32(1) + _tanh(output[j])) * _tanh(cell[j])
        state[j] = np.int32(np.rint(units))
    for j in range(len(cell)):
        peak[j] = np.maximum(peak[j], state[j])
