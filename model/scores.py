"""What scoring returns: a table, which also reads as a list of dictionaries."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from moodwire.model.labels import EMOJI_USAGES, EMOTIONS, LABELS, LANGUAGES, POLARITIES

UNSCORED = -1
_DECIMALS = 5
# Codes are positions in the tuples of `labels`. A post in another language has UNSCORED labels,
# probabilities of zero and an empty model name. `words` is what the author wrote, without links,
# mentions and emoji.
SCHEMA = pa.schema(
    dict.fromkeys(("lang", "polarity", "emotion", "emoji_usage"), pa.int8())
    | {f"p_{label}": pa.float32() for label in LABELS}
    | {"emojis": pa.list_(pa.string()), "words": pa.string(), "model": pa.string()}
)


class Score(TypedDict):
    """One post's result. The labels and probabilities are None for another language."""

    lang: str
    polarity: str | None
    emotion: str | None
    polarities: dict[str, float] | None
    emotions: dict[str, float] | None
    emojis: list[str]
    emoji_usage: str


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Scores hold no cycles, but so many new objects would have Python search all its others."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_garbage_collection()
def score_rows(table: pa.Table) -> list[Score]:
    """A dictionary for each row of a table with SCHEMA."""

    def names(column: str, choices: tuple[str, ...]) -> list[Any]:
        # UNSCORED picks the last.
        named: list[Any] = np.array([*choices, None])[table[column].to_numpy()].tolist()
        return named

    def chances(labels: tuple[str, ...]) -> Iterator[tuple[float, ...]]:
        columns = np.array([table[f"p_{label}"].to_numpy() for label in labels], float)
        return zip(*columns.round(_DECIMALS).tolist(), strict=True)

    # Dictionaries that are written out are built in a third of the time that `dict(zip())` takes.
    polarities = [{"positive": p, "neutral": o, "negative": n} for p, o, n in chances(POLARITIES)]
    emotions = [
        {"happy": a, "appreciated": b, "angry": c, "sad": d, "scared": e, "disgusted": f,
         "surprised": g, "none": h}
        for a, b, c, d, e, f, g, h in chances(EMOTIONS)
    ]  # fmt: skip
    return [
        {
            "lang": lang,
            "polarity": polarity,
            "emotion": emotion,
            "polarities": polarity and by_polarity,
            "emotions": polarity and by_emotion,
            "emojis": emojis,
            "emoji_usage": usage,
        }
        for lang, polarity, emotion, by_polarity, by_emotion, emojis, usage in zip(
            names("lang", LANGUAGES),
            names("polarity", POLARITIES),
            names("emotion", EMOTIONS),
            polarities,
            emotions,
            table["emojis"].to_pylist(),
            names("emoji_usage", EMOJI_USAGES),
            strict=True,
        )
    ]
