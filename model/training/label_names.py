"""What the label words of a labelled file mean, as sets of moods."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from moodwire.model.errors import ModelError
from moodwire.model.labels import LABELS, MOODS, POLARITIES

MoodSet = NDArray[np.bool_]

_SYNONYMS = {
    "positive": "pos 1 +1 积极 正面 正向",
    "neutral": "neu 0 中性 中立",
    "negative": "neg -1 消极 负面 负向",
    "happy": "happiness joy amusement excitement optimism relief desire 乐 高兴 快乐 开心 喜悦",
    "appreciated": "like love admiration approval gratitude caring pride 好 喜好 喜欢 赞赏",
    "angry": "anger annoyance disapproval 怒 愤怒 生气",
    "sad": "sadness disappointment embarrassment grief remorse 哀 悲伤 难过",
    "scared": "fear nervousness 惧 恐惧 害怕",
    "disgusted": "disgust 恶 厌恶",
    "surprised": "surprise realization confusion curiosity 惊 惊讶 惊奇",
    "none": "other others 无 无情绪",
}
_MEANINGS = {word: label for label, words in _SYNONYMS.items() for word in [label, *words.split()]}
# A file that never uses the second label has put those posts under the first.
CLOSE_PAIRS = {"happy": "appreciated", "angry": "disgusted"}


def standard_labels(words: Collection[str]) -> dict[str, str]:
    """Our name for each word that one column of a file uses."""
    unknown = sorted(word for word in words if word not in _MEANINGS)
    if unknown:
        raise ModelError(f"unknown label {unknown[0]!r}; use one of {', '.join(LABELS)}")
    labels = {word: _MEANINGS[word] for word in words}
    if set(words) == {"0", "1"}:
        labels["0"] = "negative"
    if not set(labels.values()) <= set(POLARITIES):
        labels = {word: "none" if label == "neutral" else label for word, label in labels.items()}
    return labels


def mood_sets(labels: Collection[str]) -> dict[str, MoodSet]:
    """The moods that each label stands for, given all the labels in its column."""
    covered = {label: {label} for label in LABELS if label in labels}
    for label, absorbed in CLOSE_PAIRS.items():
        if label in labels and absorbed not in labels:
            covered[label].add(absorbed)
    return {
        label: np.array([not names.isdisjoint(mood) for mood in MOODS])
        for label, names in covered.items()
    }
