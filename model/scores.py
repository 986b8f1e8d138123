"""What scoring returns: columns, which read as a list of dictionaries."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from moodwire.model.labels import EMOJI_USAGES, EMOTIONS, LANGUAGES, POLARITIES
from moodwire.model.moods import Floats, Indices

UNSCORED = -1
_DECIMALS = 5


class Score(TypedDict):
    lang: str
    polarity: str | None
    emotion: str | None
    polarities: dict[str, float] | None
    emotions: dict[str, float] | None
    emojis: list[str]
    emoji_usage: str


@dataclass(frozen=True, eq=False)
class ScoreColumns:
    """Codes are positions in the tuples of `labels`; a post in another language is UNSCORED."""

    lang: Indices
    polarity: Indices
    emotion: Indices
    probabilities: Floats  # A column for each of LABELS; zeros for an unscored post.
    emojis: list[list[str]]
    emoji_usage: Indices
    words: list[str]  # What the author wrote, without links, mentions and emoji.

    def rows(self) -> list[Score]:
        probabilities = np.round(self.probabilities.astype(float), _DECIMALS)
        polarities = probabilities[:, : len(POLARITIES)].tolist()
        emotions = probabilities[:, len(POLARITIES) :].tolist()
        codes = (self.lang, self.polarity, self.emotion, self.emoji_usage)
        return [
            {
                "lang": LANGUAGES[lang],
                "polarity": None if polarity == UNSCORED else POLARITIES[polarity],
                "emotion": None if polarity == UNSCORED else EMOTIONS[emotion],
                "polarities": None if polarity == UNSCORED else dict(zip(POLARITIES, p)),  # noqa: B905
                "emotions": None if polarity == UNSCORED else dict(zip(EMOTIONS, e)),  # noqa: B905
                "emojis": emojis,
                "emoji_usage": EMOJI_USAGES[usage],
            }
            for lang, polarity, emotion, usage, p, e, emojis in zip(
                *(column.tolist() for column in codes),
                polarities,
                emotions,
                self.emojis,
                strict=True,
            )
        ]
