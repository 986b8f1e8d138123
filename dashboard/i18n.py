"""Labels in English and Chinese. The English is in the code, and is the key in zh.toml."""

import tomllib
from collections.abc import Iterable
from contextvars import ContextVar
from pathlib import Path

LANGUAGES = {"en": "English", "zh": "中文"}
CHINESE: dict[str, str] = tomllib.loads(Path(__file__).with_name("zh.toml").read_text("utf-8"))

language = ContextVar("language", default="en")


def t(english: str, **values: object) -> str:
    return (CHINESE.get(english, english) if language.get() == "zh" else english).format(**values)


def name_of(key: str) -> str:
    """What a label, measure, step or check is called on the page."""
    return {
        "positive": t("Positive"),
        "neutral": t("Neutral"),
        "negative": t("Negative"),
        "happy": t("Happy"),
        "appreciated": t("Appreciated"),
        "angry": t("Angry"),
        "sad": t("Sad"),
        "scared": t("Scared"),
        "disgusted": t("Disgusted"),
        "surprised": t("Surprised"),
        "none": t("No emotion"),
        "net": t("Net sentiment"),
        "volume": t("Volume"),
        "with_emoji": t("Posts with emoji"),
        "strengthening": t("Strengthening"),
        "reversing": t("Reversing"),
        "uncertain": t("Uncertain"),
        "zh": t("Chinese"),
        "en": t("English"),
        "other": t("Other language"),
        "minute": t("Minute"),
        "hour": t("Hour"),
        "day": t("Day"),
        "week": t("Week"),
        "probability": t("Mean probability"),
        "labels": t("Counted labels"),
        "no_copies": t("Without near-copies and reposts"),
        "no_headlines": t("Without news headlines"),
        "once_a_day": t("Each author once a day"),
        "same_authors": t("Only authors on both sides"),
    }[key]


def names_of(keys: Iterable[str]) -> dict[str, str]:
    return {key: name_of(key) for key in keys}
