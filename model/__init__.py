"""Text to scores: `from moodwire.model import Scorer`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from moodwire.model.scorer import Scorer

__all__ = ["Scorer"]


def __getattr__(name: str) -> type:
    # Imported on demand: code that only needs the label names should not wait for PyTorch.
    if name == "Scorer":
        from moodwire.model.scorer import Scorer

        return Scorer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
