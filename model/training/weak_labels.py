"""The bi-sense paper's weak labels: VADER's verdict on a tweet's words, without its emoji."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from moodwire.model.moods import Floats, Indices
from moodwire.model.text.emojis import plain_form
from moodwire.model.text.parse import Parsed
from moodwire.model.training.examples import Examples

# From the first cut a tweet shows which sense its emoji has; past the second it is also a label.
SENSE_CUT = 0.6
LABEL_CUT = 0.7
# The paper asks for 2,000 uses in each sense, in 1,492,065 tweets.
_USES_PER_TWEET = 2_000 / 1_492_065


def vader_scores(posts: Sequence[Parsed]) -> Floats:
    analyzer = SentimentIntensityAnalyzer()
    return np.array([analyzer.polarity_scores(p.words)["compound"] for p in posts], np.float32)


def senses(scores: Floats) -> Indices:
    """1 for the positive sense, -1 for the negative, 0 where VADER is unsure."""
    return np.where(abs(scores) >= SENSE_CUT, np.sign(scores), 0).astype(np.int64)


def sense_counts(posts: Sequence[Parsed], signs: Indices) -> tuple[Counter[str], Counter[str]]:
    """In how many positive and how many negative posts each emoji stands."""
    counts: dict[int, Counter[str]] = {1: Counter(), -1: Counter(), 0: Counter()}
    for post, sign in zip(posts, signs.tolist(), strict=True):
        counts[sign].update(dict.fromkeys(map(plain_form, post.emojis), 1))
    return counts[1], counts[-1]


def frequent_emojis(posts: Sequence[Parsed], signs: Indices) -> list[str]:
    """Those with enough uses in both senses: the paper's threshold, scaled to the corpus."""
    positive, negative = sense_counts(posts, signs)
    least = max(2, round(_USES_PER_TWEET * np.count_nonzero(signs)))
    ranked = (positive + negative).most_common()
    return [emoji for emoji, _ in ranked if min(positive[emoji], negative[emoji]) >= least]


def weakly_labelled(posts: Sequence[Parsed], scores: Floats) -> Examples:
    rows = np.flatnonzero(abs(scores) > LABEL_CUT).tolist()
    labels = ["positive" if scores[row] > 0 else "negative" for row in rows]
    return Examples.of_labels("VADER", [posts[row] for row in rows], labels)
