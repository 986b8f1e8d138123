"""Examples made by rule, for what the labelled sets teach too little of."""

import csv
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from moodwire.model.labels import MOODS
from moodwire.model.moods import Floats
from moodwire.model.recipes.teachers import Labeller
from moodwire.model.text.emojis import plain_form
from moodwire.model.text.parse import Parsed, parse
from moodwire.model.text.tokens import TOKENIZERS
from moodwire.model.training.examples import Examples
from moodwire.model.training.label_names import CLOSE_PAIRS
from moodwire.model.usage import lean

_MOURNING = re.compile(
    "哀悼|悼念|默哀|缅怀|追思|追悼|安息|一路走好|节哀|永垂不朽|祭奠|公祭"
    r"|\bRIP\b|\bR\.I\.P\b|(?i:rest in (?:peace|power|paradise|heaven)|condolence|passed away"
    r"|in loving memory|sorry for your loss)"
)
_EMOTAG_LABELS = {
    "joy": "happy",
    "trust": "appreciated",
    "anger": "angry",
    "sadness": "sad",
    "fear": "scared",
    "disgust": "disgusted",
    "surprise": "surprised",
}
_STRONG_LEAN = 0.6
_POLAR_WORDS = 300
_SENTENCES_PER_WORD = 6


class _Grammar(NamedTuple):
    intensifiers: tuple[str, ...]
    subjects: tuple[str, ...]
    plain: tuple[str, ...]
    negated: tuple[str, ...]


_GRAMMARS = {
    "zh": _Grammar(
        ("很", "非常", "特别", "挺"),
        (
            "",
            "我",
            "感觉",
            "这个",
            "这次",
            "他们",
            "其实",
            "这里",
            "结果",
            "东西",
            "说实话,",
            "最近",
        ),
        ("{}很{}", "{}真的很{}", "{}挺{}的", "{}还是很{}的", "{}{}"),
        (
            "{}不{}",
            "{}并不{}",
            "{}不太{}",
            "{}一点也不{}",
            "{}不是很{}",
            "{}不怎么{}",
            "{}也没那么{}",
            "{}不算{}",
        ),
    ),
    "en": _Grammar(
        ("so", "very", "pretty"),
        (
            "it is",
            "that was",
            "she is",
            "they were",
            "he was",
            "you are",
            "today is",
            "the new one is",
        ),
        ("{} {}", "{} so {}", "{} really {}", "{} very {} at times"),
        (
            "{} not {}",
            "{}n't {}",
            "{} not very {}",
            "{}n't that {}",
            "{} not {} at all",
            "{} never {}",
        ),
    ),
}


def negations(lang: str, posts: Sequence[Parsed], teacher: Labeller) -> Examples:
    """Polar adjectives, plain and negated. "Not good" is negative; "not bad" is anything but."""
    grammar, chance = _GRAMMARS[lang], random.Random(0)
    adjectives: Counter[str] = Counter()
    for post in posts:
        tokens = TOKENIZERS[lang].tokens(post.words)
        adjectives.update(b for a, b in zip(tokens, tokens[1:]) if a in grammar.intensifiers)  # noqa: B905, RUF007
    # A word that is negated already would be negated twice.
    words = [
        w
        for w, _ in adjectives.most_common(3 * _POLAR_WORDS)
        if w.isalpha() and w[0] not in "不没无"
    ]
    leans = lean(teacher([Parsed(word, []) for word in words]))
    polar = [
        (w, value > 0) for w, value in zip(words, leans, strict=True) if abs(value) > _STRONG_LEAN
    ]
    rows: list[dict[str, object]] = []
    for word, positive in polar[:_POLAR_WORDS] * _SENTENCES_PER_WORD:
        plain, negated = (
            chance.choice(forms).format(chance.choice(grammar.subjects), word)
            for forms in (grammar.plain, grammar.negated)
        )
        rows.append({"text": plain, "polarity": "positive" if positive else "negative"})
        rows.append(
            {"text": negated, "polarity": "negative" if positive else ["neutral", "positive"]}
        )
    return Examples.labelled("negated adjectives", rows)


def without_happy_mourning(taught: Examples) -> Examples:
    """Tributes are full of warm words, and some sets call them happy. They are sad or grateful."""
    mourning = np.array([_is_mourning(post) for post in taught.posts])
    fitting = np.array([emotion in ("sad", "appreciated") for _, emotion in MOODS])
    targets = taught.targets.copy()
    targets[mourning] = (targets[mourning] + 1e-6) * fitting
    return replace(taught, targets=targets / targets.sum(1, keepdims=True))


def close_pairs(labelled: Sequence[Examples]) -> list[Examples]:
    """The posts of the sets that tell a close pair apart, to teach that choice and no other.

    Those sets have their own priors, which would otherwise take the choice with them.
    """
    lessons = []
    for pair in CLOSE_PAIRS.items():
        chosen = [
            (post, label)
            for examples in labelled
            if set(pair) <= set(examples.tasks[0].classes)
            for post, label in zip(examples.posts, examples.gold_labels("emotion"), strict=True)
            if label in pair
        ]
        posts, labels = zip(*chosen, strict=True)
        lessons.append(Examples.of_labels(" or ".join(pair), list(posts), labels))
    return lessons


def split_anew(taught: Examples, splitter: Labeller) -> Examples:
    """Teachers whose sets merge a close pair are right about its sum, and not about its parts."""
    targets, opinions = taught.targets.copy(), splitter(taught.posts) + 1e-12
    for pair in CLOSE_PAIRS.items():
        columns = [emotion in pair for _, emotion in MOODS]
        parts = opinions[:, columns] / opinions[:, columns].sum(1, keepdims=True)
        targets[:, columns] = parts * targets[:, columns].sum(1, keepdims=True)
    return replace(taught, targets=targets)


def mourning_posts(posts: Sequence[Parsed], most: int = 3000) -> list[Parsed]:
    return sorted(filter(_is_mourning, posts), key=lambda post: len(post.words))[:most]


def _is_mourning(post: Parsed) -> bool:
    return _MOURNING.search(post.words) is not None


def emoji_alone(taught: Examples, emotag: Path, repeats: int = 8) -> Examples:
    """Each emoji with no words: the mean mood of its posts, and EmoTag's rating if it has one."""
    moods: dict[str, list[Floats]] = {}
    for post, target in zip(taught.posts, taught.targets, strict=True):
        for emoji in dict.fromkeys(map(plain_form, post.emojis)):
            moods.setdefault(emoji, []).append(target)
    targets = {emoji: np.mean(found, axis=0) for emoji, found in moods.items() if len(found) >= 10}
    for row in csv.DictReader(emotag.read_text("utf-8").splitlines()):
        ratings = {label: float(row[column]) for column, label in _EMOTAG_LABELS.items()}
        if max(ratings.values()) >= 0.6:
            # The fourth power keeps the leading emotions, and drops the faint ones.
            rated = np.array([ratings.get(emotion, 0) ** 4 for _, emotion in MOODS])
            rated[[emotion == "surprised" for _, emotion in MOODS]] /= 3
            rated /= rated.sum()
            emoji = plain_form(row["emoji"])
            targets[emoji] = (2 * rated + targets.get(emoji, rated)) / 3
    posts = [parse(emoji) for emoji in targets] * repeats
    return Examples.taught("emoji alone", posts, np.float32(list(targets.values()) * repeats))  # type: ignore[arg-type]
