"""Emoji usage: whether a post's emoji strengthen or reverse what its words say.

No labelled set has it, so it is derived. The network reads the words alone and the emoji alone.
Each leans positive or negative when those two probabilities differ by MIN_LEAN or more.
"""

import numpy as np

from moodwire.model.labels import EMOJI_USAGES, MOODS
from moodwire.model.moods import Floats, Indices

MIN_LEAN = 0.2
NONE, STRENGTHENING, REVERSING, UNCERTAIN = range(len(EMOJI_USAGES))
_SIGNS = np.array([{"positive": 1, "negative": -1}.get(p, 0) for p, _ in MOODS], np.float32)


def lean(moods: Floats) -> Floats:
    """P(positive) − P(negative)."""
    leans: Floats = (moods * _SIGNS).sum(1)
    return leans


def emoji_usage(words_lean: Floats, emoji_lean: Floats) -> Indices:
    clear = np.minimum(abs(words_lean), abs(emoji_lean)) >= MIN_LEAN
    return np.where(
        clear, np.where(words_lean * emoji_lean > 0, STRENGTHENING, REVERSING), UNCERTAIN
    )
