"""Keeps the scores of different models apart: a change of model is never a change of mood.

A Chinese model beside an English one is no change. Two models for one language are.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from moodwire.store.errors import StoreError
from moodwire.store.queries.reader import Models
from moodwire.store.queries.tallies import Tally

MIXED = -1
# The name given to expired days whose model an older store did not record.
_UNKNOWN = "unknown-"
_NAMES_LISTED = 4


class MixedModelsError(StoreError):
    """The figure would set one model's scores against another's."""

    def __init__(self, models: Models) -> None:
        super().__init__(
            f"these posts were scored by different models ({rivals(models)}), so they cannot be "
            "compared; run `moodwire rescore`, or choose dates that one model scored"
        )


def is_mixed(models: Models) -> bool:
    """Whether some language has two models."""
    return len(dict(models)) < len(models)


def comparable(models: Models) -> bool:
    """Whether scores from these models may be set against each other."""
    return not is_mixed(models) and not any(name.startswith(_UNKNOWN) for _, name in models)


def rivals(models: Models) -> str:
    """The names of the models that stand in the way of a comparison, for a message."""
    names = sorted(
        name
        for lang, name in models
        if not comparable(frozenset(pair for pair in models if pair[0] == lang))
    )
    return ", ".join(names[:_NAMES_LISTED] + ["…"] * (len(names) > _NAMES_LISTED))


def stretch_numbers(counted: Tally) -> NDArray[np.int64]:
    """For each period, the number of the stretch of periods that the same models scored.

    A period that two models share is MIXED, and belongs to no stretch.
    """
    if comparable(counted.models):
        return np.zeros(len(counted.periods), np.int64)
    numbers, number = [], 0
    seen: Models = frozenset()
    for start in counted.periods.tolist():
        own = counted.scored_by.get(start, frozenset())
        if own and seen and not comparable(seen | own):
            number, seen = number + 1, frozenset()
        seen |= own
        numbers.append(MIXED if is_mixed(own) else number)
    return np.array(numbers, np.int64)


def stretches(counted: Tally) -> Iterator[slice]:
    """The positions of each stretch that has scored posts, in order."""
    numbers = stretch_numbers(counted)
    for number in np.unique(numbers[(numbers != MIXED) & (counted["scored"].sum(1) > 0)]):
        positions = np.flatnonzero(numbers == number)
        yield slice(int(positions[0]), int(positions[-1]) + 1)
