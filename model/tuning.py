"""Settings that suit scoring, for a process of our own. A library must leave them alone."""

from __future__ import annotations

import gc
from pathlib import Path
from typing import TYPE_CHECKING

from moodwire.model.files import find_models

if TYPE_CHECKING:
    from moodwire.model.scorer import Scorer


def command_scorer(model: Path | None, device: str) -> Scorer:
    # Importing PyTorch and scoring make many objects and few cycles.
    gc.set_threshold(200_000)
    import torch

    from moodwire.model.scorer import Scorer

    if not uses_all_cores(model):
        torch.set_num_threads(1)
    return Scorer(model, device)


def uses_all_cores(model: Path | None) -> bool:
    """PyTorch spreads BERT over the cores by itself. Its threads only slow the small networks."""
    return any(saved.network == "bert" for saved in find_models(model).values())
