from datetime import date
from itertools import count

import numpy as np
import pytest
from support.moods import POLARITY_OF

from moodwire.analysis.corrections import accuracy, corrected_share
from moodwire.analysis.terms import Term, rising_terms, term_use, word_shift
from moodwire.model.labels import LABELS
from moodwire.store.queries.annotations import UserLabel
from moodwire.store.queries.posts import StoredPost
from moodwire.store.rows import PROBABILITY_UNITS

_keys = count()


def post(text, emotion="none", author="", emojis=()):
    labels = POLARITY_OF[emotion], emotion
    units = [PROBABILITY_UNITS * (label in labels) for label in LABELS]
    lang = "en" if text.isascii() else "zh"
    return StoredPost(
        next(_keys), "", date(2020, 1, 1), 0, author, text, lang, *labels, list(emojis), "", units
    )


def many(number, *arguments, **options):
    return [post(*arguments, **options) for _ in range(number)]


def terms_of(one):
    use = term_use([one])
    return {use.terms[position] for position in use.positions}


def test_a_post_splits_into_words_hashtags_and_emoji_without_grammar():
    chinese = post("#武汉加油# 我们的口罩[泪] http://t.cn/abc", emojis=["[泪]", "[泪]"])
    assert terms_of(chinese) == {
        ("#武汉加油#", "hashtag"),
        ("口罩", "word"),
        ("[泪]", "emoji"),
    }
    english = post("The FLOOD took its 2nd 12 homes, @mayor #StormWatch")
    assert {term.text for term in terms_of(english)} == {
        "flood",
        "took",
        "homes",
        "#stormwatch",
    }


def test_a_terms_effect_is_the_change_that_goes_away_without_its_posts():
    everyday = many(90, "lunch today") + many(10, "rain today", "sad")
    before, after = everyday, everyday + many(25, "flood today", "sad")
    shifts = word_shift(before, after, "sad", "probability")
    by_text = {shift.term.text: shift for shift in shifts}
    assert by_text["flood"].effect == pytest.approx(35 / 125 - 10 / 100)
    assert (by_text["flood"].use_a, by_text["flood"].use_b) == (0, 0.2)
    assert "today" not in by_text


def test_one_authors_pet_word_is_no_driver_and_no_rising_term():
    before = many(90, "lunch") + many(10, "rain", "sad")
    after = before + many(25, "spam", "sad", author="bot") + many(8, "flood", "sad")
    assert "spam" not in [shift.term.text for shift in word_shift(before, after, "sad", "labels")]
    assert rising_terms(after, before) == [Term("flood", "word")]


def test_labels_correct_a_biased_model_and_measure_it():
    draw, covered, accuracies = np.random.default_rng(0), [], []
    for _ in range(100):
        # Three posts in ten are sad, and the model sees only half of those.
        truths, noticed = draw.random(200) < 0.3, draw.random(200) < 0.5
        labels = [
            UserLabel(post("x", "sad" if sad and seen else "none"), "", "sad" if sad else "none")
            for sad, seen in zip(truths, noticed, strict=True)
        ]
        share = corrected_share(labels, "sad", model_share=0.15)
        covered.append(0.15 < share.low < 0.3 < share.high)
        accuracies.append(accuracy(labels, "emotion").estimate.value)
    assert np.mean(covered) >= 0.9
    assert np.mean(accuracies) == pytest.approx(0.85, abs=0.01)
