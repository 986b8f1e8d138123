"""Keeps test and validation posts, and near-copies of them, out of training."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from moodwire.model.moods import Indices
from moodwire.model.text.chinese import simplify
from moodwire.model.text.parse import Parsed

# Characters in a run: about five words in either language.
_RUN = {"zh": 8, "en": 24}
_NOT_A_LETTER = re.compile(r"[\W\d_]+")
_SENTENCE_END = re.compile(r"[。!?;]")


class HeldOut:
    """A post is a near-copy when half of its runs of letters stand in held-out posts."""

    def __init__(self, lang: str, posts: Iterable[Parsed]) -> None:
        self._run = _RUN[lang]
        self._runs: set[str] = set()
        for post in posts:
            # Some training sets are single sentences of posts that others test on whole.
            for part in {post.words, *_SENTENCE_END.split(post.words)}:
                self._runs.update(self._runs_of(part))

    def unrelated(self, posts: Sequence[Parsed]) -> Indices:
        """The positions of the posts that are safe to train on."""
        return np.flatnonzero([not self._is_near_copy(post) for post in posts])

    def _is_near_copy(self, post: Parsed) -> bool:
        runs = self._runs_of(post.words)
        return bool(runs) and 2 * len(runs & self._runs) >= len(runs)

    def _runs_of(self, words: str) -> set[str]:
        letters = _NOT_A_LETTER.sub("", words).lower()
        letters = letters if letters.isascii() else simplify(letters)
        starts = range(max(1, len(letters) - self._run + 1))
        return {letters[start : start + self._run] for start in starts} - {""}
