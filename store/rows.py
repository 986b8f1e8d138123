"""Scored posts as rows of `post_rows`."""

import string
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from moodwire.model.labels import LABELS
from moodwire.store.identity import id_hash, variant

SLOT_SECONDS = 900
PROBABILITY_UNITS = 50_000
# `rev` is generation, text length and a hash of the scores, from high bits to low. So a later
# model wins, then the fuller of two crawls, and rows that tie count alike.
GENERATION_SHIFT = 28
DELETED_REV = 4095 << GENERATION_SHIFT
_LENGTH_SHIFT = 16
_MIXERS = np.arange(1, len(LABELS) + 6, dtype=np.uint64) ** 7 % 65_521
# What NFKC has not already turned into ASCII.
_CHINESE_PUNCTUATION = "。、“”‘【】《》「」·—"
_IGNORED_IN_COPIES = (string.digits + string.punctuation + string.whitespace).encode()


@dataclass(frozen=True)
class ScoredPosts:
    """Columns, for posts of one dataset. Label codes are positions in `model.labels`, or -1."""

    id: Sequence[str]
    # A date alone has no hour; a time without a zone is read in the dataset's.
    created_at: Sequence[datetime | date]
    author: Sequence[str]
    is_repost: Sequence[bool]
    declared_lang: Sequence[str]
    text: Sequence[str]
    meta: Sequence[Mapping[str, str]]
    words: Sequence[str]
    lang: NDArray[np.int64]
    polarity: NDArray[np.int64]
    emotion: NDArray[np.int64]
    probabilities: NDArray[np.float32]
    emojis: Sequence[list[str]]
    emoji_usage: NDArray[np.int64]
    # The model's name for each language code.
    models: Sequence[str]


def post_rows(posts: ScoredPosts, dataset: str, zone: tzinfo, generation: int) -> pa.Table:
    count = len(posts.id)
    times = _time_columns(posts.created_at, zone)
    units = np.rint(posts.probabilities * PROBABILITY_UNITS).astype(np.uint16)
    emojis = pa.array(posts.emojis, pa.list_(pa.string()))
    labels = {
        name: getattr(posts, name).astype(np.int8)
        for name in ("lang", "polarity", "emotion", "emoji_usage")
    }
    counted = np.column_stack([units, *labels.values(), np.array(emojis.value_lengths())])
    lengths = np.fromiter(map(len, posts.text), np.uint64, count).clip(max=4095)
    scores_hash = counted.astype(np.uint64) @ _MIXERS % (1 << _LENGTH_SHIFT)
    variants = map(variant, posts.id, posts.author, times["created_at"].tolist(), posts.text)
    return pa.table(
        {
            "dataset": pa.repeat(dataset, count),
            **times,
            "id_hash": np.fromiter(map(id_hash, posts.id), np.uint64, count),
            "variant": np.fromiter(variants, np.uint64, count),
            "rev": generation << GENERATION_SHIFT | lengths << _LENGTH_SHIFT | scores_hash,
            "id": pa.array(posts.id, pa.string()),
            "stored_at": np.full(count, int(time.time()), np.uint32),
            "author": pa.array(posts.author, pa.string()),
            "is_repost": np.array(posts.is_repost, np.uint8),
            "is_headline": np.array([_is_headline(words) for words in posts.words], np.uint8),
            "copy_hash": np.fromiter(map(_copy_hash, posts.words), np.uint64, count),
            "declared_lang": pa.array(posts.declared_lang, pa.string()),
            "text": pa.array(posts.text, pa.string()),
            **labels,
            "emojis": emojis,
            "model": pa.array(posts.models).take(posts.lang),
            **{f"p_{label}": column for label, column in zip(LABELS, units.T, strict=True)},
            "meta": pa.array([orjson.dumps(m) if m else b"{}" for m in posts.meta], pa.string()),
        }
    )


def _time_columns(moments: Sequence[datetime | date], zone: tzinfo) -> dict[str, Any]:
    seconds = np.array([_epoch(moment, zone) for moment in moments]).astype(np.uint32)
    slots, of_post = np.unique(seconds - seconds % SLOT_SECONDS, return_inverse=True)
    # Python's zone rules, not the server's, which may be years old.
    clocks = [datetime.fromtimestamp(slot, zone) for slot in slots.tolist()]
    hours = slots - np.array([60 * clock.minute + clock.second for clock in clocks], np.uint32)
    return {
        "created_at": seconds,
        "slot": slots[of_post],
        "day": np.array([clock.date() for clock in clocks], "datetime64[D]")[of_post],
        "hour": hours[of_post],
        "hour_of_day": np.array([clock.hour for clock in clocks], np.uint8)[of_post],
        "has_time": np.array([isinstance(moment, datetime) for moment in moments], np.uint8),
    }


def _epoch(moment: datetime | date, zone: tzinfo) -> float:
    if not isinstance(moment, datetime):
        return datetime(moment.year, moment.month, moment.day, tzinfo=zone).timestamp()
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def _is_headline(words: str) -> bool:
    """Chinese news opens with 【a headline】, at most after a hashtag or two."""
    return "【" in words[:40] and "】" in words


def _copy_hash(words: str) -> int:
    """The same for posts that differ only in links, mentions, digits, punctuation or case."""
    if not words.isascii():
        for mark in _CHINESE_PUNCTUATION:
            words = words.replace(mark, "")
    letters = words.encode(errors="replace").lower().translate(None, _IGNORED_IN_COPIES)
    return xxh3_64_intdigest(letters)
