"""The CEmo-LSTM paper's rule-based baseline: a lexicon of words and one of emoji."""

import csv
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jieba

from moodwire.model.errors import ModelError
from moodwire.model.text.chinese import simplify
from moodwire.model.text.parse import Parsed

RATED_EMOJI = 100
MAX_RATING = 5
_NEGATION_REACH = 2
_DUTIR_SIGNS = {"1": 1, "2": -1}


def rate_emojis(posts: Sequence[Parsed], signs: Sequence[int]) -> dict[str, int]:
    """The commonest emoji, from −5 to 5 by the labels of the posts that they stand in.

    The paper's authors rated theirs by eye, and did not publish the whole list.
    """
    uses: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for post, sign in zip(posts, signs, strict=True):
        for emoji in dict.fromkeys(post.emojis):
            uses[emoji] += 1
            totals[emoji] += sign
    return {
        emoji: round(MAX_RATING * totals[emoji] / n) for emoji, n in uses.most_common(RATED_EMOJI)
    }


def sentiment_word(rating: int) -> str:
    """What stands for an emoji in the paper's ES feature."""
    return ("痛苦", "难过", "一般", "高兴", "幸福")[
        2 + (rating > 0) + (rating > 2) - (rating < 0) - (rating < -2)
    ]


class Lexicon:
    """From a folder of word lists: *positive*.txt, *negative*.txt, negation.txt and dutir.tsv."""

    def __init__(self, folder: Path) -> None:
        votes: Counter[str] = Counter()
        for pattern, sign in (("*positive*.txt", 1), ("*negative*.txt", -1)):
            for path in folder.glob(pattern):
                votes.update(dict.fromkeys(_words(path), sign))
        for path in folder.glob("dutir.tsv"):
            for row in csv.DictReader(_lines(path), delimiter="\t"):
                votes[row["word"]] += _DUTIR_SIGNS.get(row["polarity"], 0)
        self._negations = {word for path in folder.glob("negation.txt") for word in _words(path)}
        self._signs = {w: (v > 0) - (v < 0) for w, v in votes.items() if w not in self._negations}
        if not self._signs:
            raise ModelError(f"{folder} has no *positive*.txt, *negative*.txt or dutir.tsv")
        jieba.setLogLevel("ERROR")
        # The lexicon is jieba's user dictionary, so that its phrases stay whole.
        self._segmenter = jieba.Tokenizer()
        for word in self._signs:
            self._segmenter.add_word(word)

    def score(self, words: str) -> int:
        """Positive words less negative ones; a negation just before a word turns it round."""
        tokens = self._segmenter.lcut(simplify(words), HMM=False)
        total = 0
        for position, token in enumerate(tokens):
            before = tokens[max(0, position - _NEGATION_REACH) : position]
            total += self._signs.get(token, 0) * (-1) ** sum(t in self._negations for t in before)
        return total


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ModelError(f"{path} is not UTF-8; save it as that") from None


def _words(path: Path) -> list[str]:
    return [line.strip() for line in _lines(path) if line.strip()]
