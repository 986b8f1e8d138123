"""RQ1 to RQ3 of the CEmo-LSTM paper (Liu et al. 2021), on the posts that have emoji."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from moodwire.model import usage
from moodwire.model.errors import ModelError
from moodwire.model.experiments import rules
from moodwire.model.experiments.classifiers import CLASSIFIERS, Classifier, bag_of_words, bert
from moodwire.model.experiments.tables import mean_and_spread
from moodwire.model.labels import EMOJI_USAGES
from moodwire.model.moods import Floats, Indices
from moodwire.model.text.parse import Parsed
from moodwire.model.training.card import markdown_table
from moodwire.model.training.examples import Examples

log = logging.getLogger(__name__)

COLUMNS = (
    "text",
    "text + E",
    "text + ES",
    "EU, strengthening posts",
    "EU, all posts",
    "text + E, strengthening posts",
)
_SIGNS = {"positive": 1, "neutral": 0, "negative": -1}
_MIN_POSTS = 100


@dataclass(frozen=True)
class Settings:
    folds: int = 10
    seeds: int = 1
    lexicons: Path | None = None
    bert_folds: int = 1
    bert_posts: int | None = None
    bert_base: str | None = None


@dataclass(frozen=True)
class Fold:
    """Everything here is derived from the labels of the `train` rows alone."""

    posts: list[Parsed]
    labels: NDArray[np.str_]
    train: Indices
    test: Indices
    ratings: dict[str, int]
    usages: Indices

    def text(self, row: int) -> Parsed:
        return Parsed(self.posts[row].words, [])

    def with_emoji(self, row: int) -> Parsed:
        return self.posts[row]

    def with_sentiment_words(self, row: int) -> Parsed:
        rated = [
            self.ratings[e] for e in dict.fromkeys(self.posts[row].emojis) if e in self.ratings
        ]
        return Parsed(" ".join([self.posts[row].words, *map(rules.sentiment_word, rated)]), [])


def run(examples: Examples, settings: Settings) -> str:
    labelled = zip(examples.posts, examples.gold_labels("polarity"), strict=True)
    pairs = {post.words: (post, label) for post, label in labelled if post.emojis and label}
    if len(pairs) < _MIN_POSTS:
        raise ModelError(
            f"{examples.name} has {len(pairs)} posts with emoji; this needs {_MIN_POSTS}"
        )
    posts, labels = (
        [post for post, _ in pairs.values()],
        np.array([label for _, label in pairs.values()]),
    )
    word_score = cache(rules.Lexicon(settings.lexicons).score) if settings.lexicons else None
    results: defaultdict[str, list[list[float]]] = defaultdict(list)
    usages: Counter[str] = Counter()
    for seed in range(settings.seeds):
        splits = KFold(settings.folds, shuffle=True, random_state=seed).split(posts)
        for number, (train, test) in enumerate(splits):
            fold = make_fold(posts, labels, np.random.default_rng(seed).permutation(train), test)
            usages.update(EMOJI_USAGES[code] for code in fold.usages[test])
            own = {"Rules": partial(_by_rules, word_score, fold.ratings)} if word_score else {}
            for name, classify in (own | CLASSIFIERS).items():
                results[name].append(_accuracies(classify, fold, seed * settings.folds + number))
            if seed == 0 and number < settings.bert_folds:
                classify = partial(bert, settings.bert_base)
                results["BERT"].append(_accuracies(classify, fold, number, settings.bert_posts))
            log.info("seed %d, fold %d of %d is done", seed, number + 1, settings.folds)
    rows = [
        [name, len(runs), *map(mean_and_spread, zip(*runs, strict=True))]
        for name, runs in results.items()
    ]
    shares = ", ".join(
        f"{name} {count / usages.total():.1%}" for name, count in usages.most_common()
    )
    limited = (
        f" BERT saw at most {settings.bert_posts:,} posts to train and as many to test."
        if settings.bert_posts
        else ""
    )
    return (
        f"{len(posts):,} posts with emoji: {shares}. Accuracy as mean ± standard deviation over "
        f"runs; each run is one of {settings.folds} folds, with its own seed.{limited}\n\n"
        f"{markdown_table(['model', 'runs', *COLUMNS], rows)}\n"
    )


def make_fold(posts: list[Parsed], labels: NDArray[np.str_], train: Indices, test: Indices) -> Fold:
    ratings = rules.rate_emojis(
        [posts[row] for row in train], [_SIGNS[label] for label in labels[train]]
    )
    words = _lean([Parsed(post.words, []) for post in posts], labels, train, test)
    emojis = _lean([Parsed("", post.emojis) for post in posts], labels, train, test)
    return Fold(posts, labels, train, test, ratings, usage.emoji_usage(words, emojis))


def _lean(posts: list[Parsed], labels: NDArray[np.str_], train: Indices, test: Indices) -> Floats:
    """P(positive) − P(negative), always from a model that has not seen that post's label."""
    model = bag_of_words(LogisticRegression(C=10, max_iter=1000))
    known = [posts[row] for row in train]
    signs = np.array([_SIGNS[label] for label in np.unique(labels[train])])
    leans = np.zeros(len(posts), np.float32)
    leans[train] = cross_val_predict(model, known, labels[train], method="predict_proba") @ signs
    leans[test] = (
        model.fit(known, labels[train]).predict_proba([posts[row] for row in test]) @ signs
    )
    return leans


def _accuracies(
    classify: Classifier, fold: Fold, seed: int, most: int | None = None
) -> list[float]:
    """One for each of COLUMNS."""
    test = fold.test[:most]

    def right(view: Callable[[int], Parsed], train: Indices) -> NDArray[np.bool_]:
        train = train[:most]
        predicted = classify(
            list(map(view, train)), list(fold.labels[train]), list(map(view, test)), seed
        )
        return np.asarray(np.array(predicted) == fold.labels[test])

    strengthening = fold.usages == usage.STRENGTHENING
    if len(set(fold.labels[fold.train][strengthening[fold.train]])) < 2:
        raise ModelError("too few posts have emoji that strengthen their words; give more posts")
    with_emoji = right(fold.with_emoji, fold.train)
    by_usage = right(fold.with_emoji, fold.train[strengthening[fold.train]])
    outcomes = (
        right(fold.text, fold.train),
        with_emoji,
        right(fold.with_sentiment_words, fold.train),
        by_usage[strengthening[test]],
        by_usage,
        with_emoji[strengthening[test]],
    )
    return [float(outcome.mean()) for outcome in outcomes]


def _by_rules(
    word_score: Callable[[str], int],
    ratings: dict[str, int],
    _train: object,
    _labels: object,
    test: list[Parsed],
    _seed: int,
) -> list[str]:
    """A total of zero is neutral, which is always wrong on a set without that class."""
    totals = [word_score(p.words) + sum(ratings.get(e, 0) for e in set(p.emojis)) for p in test]
    return ["positive" if total > 0 else "negative" if total < 0 else "neutral" for total in totals]
