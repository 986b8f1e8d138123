"""Chinese tokens: simplified script, cut into words as jieba cuts it.

jieba takes the likeliest path through the words of its dictionary. This is that algorithm,
compiled, on that dictionary, and a test holds it to jieba. jieba's HMM for unknown words is left
out, since the networks read those character by character.
"""

from functools import cache
from importlib.util import find_spec
from math import log
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.csv
from numpy.typing import NDArray
from opencc import OpenCC

from moodwire.model.moods import Indices
from moodwire.model.text.characters import (
    ZERO,
    Bytes,
    Flags,
    byte,
    character,
    compiled,
    is_ascii_alphanumeric,
    is_digit,
    is_han,
    is_one_of,
    is_space,
    kernel,
    lower,
    put,
    utf8,
)
from moodwire.model.text.lookup import EMPTY_HASH, MISSING, PREFIX, Lookup, extend, value_of
from moodwire.model.text.spans import Pieces, Spans, add_piece, text_of

_TO_SIMPLIFIED = OpenCC("t2s")
# OpenCC leaves these alone, except in certain words.
_TRADITIONAL_IN_PHRASES = "沈藉覆瞭甦衹哩坏"
_SIGNS_IN_WORDS = utf8("+#&._%-")


class _Dictionary(NamedTuple):
    # Gives each word its position in `log_chances`. The first is that of an unknown character.
    words: Lookup
    log_chances: NDArray[np.float64]


class _Route(NamedTuple):
    """For each position in a text: where its best word ends, and the log chance of the rest."""

    ends: Indices
    scores: NDArray[np.float64]


def simplify(text: str) -> str:
    """The text with simplified characters for traditional ones."""
    simplified: str = _TO_SIMPLIFIED.convert(text)
    return simplified


def segments(words: Spans) -> Pieces:
    """jieba's words, without the spaces between them."""
    traditional = np.zeros(len(words.starts), np.bool_)
    _mark_traditional(words, _traditional_codes(), traditional)
    if len(rows := np.flatnonzero(traditional)):
        words = words.with_rows(rows, words.take(rows).mapped(simplify))
    longest = (words.ends - words.starts).max(initial=0) + 1
    found = Pieces.room(words.data, len(words.starts))
    _segment(words, _dictionary(), _Route(np.empty(longest, np.int64), np.empty(longest)), found)
    return found.trimmed()


def tokens(words: Spans) -> Pieces:
    """The segments in lower case, with `0` for every number. Edits `words` in place."""
    found = segments(words)
    _write_plainly(found.spans)
    return found


@cache
def _dictionary() -> _Dictionary:
    # Importing jieba is slow, and only its file is needed.
    package = find_spec("jieba")
    assert package is not None
    entries = pyarrow.csv.read_csv(
        Path(str(package.origin)).with_name("dict.txt"),
        pyarrow.csv.ReadOptions(column_names=["word", "frequency", "tag"], use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=" ", quote_char=False),
    )
    frequencies = entries["frequency"].to_numpy()
    distinct, positions = np.unique(frequencies, return_inverse=True)
    logs = np.array([log(frequency) for frequency in (1, *distinct.tolist())])
    words = Lookup.of(entries["word"], positions + 1, prefixes=True)
    return _Dictionary(words, logs - log(frequencies.sum()))


@cache
def _traditional_codes() -> Flags:
    """For each code, whether OpenCC may change it."""
    han = [chr(code) for code in range(0x3400, 0xA000)]
    converted = simplify(" ".join(han)).split()
    codes = np.zeros(0x10000, np.bool_)
    codes[0x3400:0xA000] = np.array(han) != np.array(converted)
    codes[list(map(ord, _TRADITIONAL_IN_PHRASES))] = True
    return codes


@kernel
def _mark_traditional(words: Spans, codes: Flags, marks: Flags) -> None:
    for row in range(len(words.starts)):
        text, at = text_of(words, row), 0
        while at < len(text) and not marks[row]:
            code, at = character(text, at)
            marks[row] = codes[code] if code < len(codes) else is_han(code)


@kernel
def _segment(words: Spans, dictionary: _Dictionary, route: _Route, found: Pieces) -> None:
    total = 0
    for row in range(len(words.starts)):
        text, at = text_of(words, row), 0
        _plan(text, dictionary, route)
        while at < len(text):
            end = route.ends[at]
            # Latin letters and digits that are in no word stay together.
            if _is_loose(text, at, route):
                while _is_loose(text, end, route):
                    end += 1
            if not is_space(character(text, at)[0]):
                total = add_piece(found, total, row, words.starts[row], at, end)
            at = end


@compiled
def _is_loose(text: Bytes, at: int, route: _Route) -> bool:
    return is_ascii_alphanumeric(byte(text, at)) and route.ends[at] == at + 1


@compiled
def _plan(text: Bytes, dictionary: _Dictionary, route: _Route) -> None:
    """Works from the end. Of two equally likely words, the longer wins."""
    route.scores[len(text)] = 0
    for at in range(len(text) - 1, -1, -1):
        code, end = character(text, at)
        route.ends[at], route.scores[at] = end, 0
        if not _may_be_in_word(code):
            continue
        best, alone, hashed = -np.inf, dictionary.log_chances[0] + route.scores[end], EMPTY_HASH
        while _may_be_in_word(code):
            hashed = extend(hashed, code)
            position = value_of(dictionary.words, hashed)
            if position == MISSING:
                break
            if position != PREFIX:
                score = dictionary.log_chances[position] + route.scores[end]
                if score >= best:
                    best, route.ends[at] = score, end
            code, end = character(text, end)
        route.scores[at] = best if best > -np.inf else alone


@compiled
def _may_be_in_word(code: int) -> bool:
    if code >= 0x80:
        return 0x4E00 <= code <= 0x9FD5
    return is_ascii_alphanumeric(code) or is_one_of(code, _SIGNS_IN_WORDS)


@kernel
def _write_plainly(tokens: Spans) -> None:
    for index in range(len(tokens.starts)):
        token, at, is_ascii = text_of(tokens, index), 0, True
        while at < len(token):
            code, after = character(token, at)
            if lower(code) != code:
                put(token, at, lower(code))
            at, is_ascii = after, is_ascii and code < 0x80
        if is_ascii and is_digit(token[0]):
            token[0], tokens.ends[index] = ZERO, tokens.starts[index] + 1
