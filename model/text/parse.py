"""Reduces a post to what its author said: words on one side, emoji on the other."""

import html
import re
from typing import NamedTuple
from unicodedata import normalize

from moodwire.model.text.emojis import split_emojis

# Later words rarely change the score, and a long article should not cost a hundred posts' time.
MAX_CHARACTERS = 600

_REPOST_LINK = re.compile(r"// ?@[^\s:：/]{1,30} ?[:：]?")
# A link ends where an emoticon or the next voice of a repost chain begins.
_LINK = re.compile(r"https?://[!-.0-Z\\^-~]*(?:/(?!/@)[!-.0-Z\\^-~]*)*")
# A Latin name ends where Chinese begins. A Chinese name has no such edge, so it needs a delimiter.
_MENTION = re.compile(
    r"@(?:[A-Za-z0-9_]+(?:[.-][A-Za-z0-9_]+)*"
    r"|(?:[\w\-·]{1,20}(?=[\s:@)])|(?<=.@)[\w\-·]{1,20}$)(?<![\u4e00-\u9fff]{11}))"
)
_RETWEET = re.compile(r"RT @\w+:?")
# Each choice opens with a literal, which lets `re` skip other characters quickly.
_WEIBO_FURNITURE = re.compile(
    r"转发微博|轉發微博|快转微博|O网页链接|网页链接|展开全文c?|收起全文d?|查看图片|回复(?=@)|\{%|%\}"
)
# Control characters and lone surrogates make the native libraries fail; the rest are invisible.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u200b-\u200f\ud800-\uf8ff\ufdd0-\ufdef\ufe0e\ufe0f\ufeff"
    "\ufffd-\uffff]"
)
_COMMON_WIDE_FORMS = [(wide, normalize("NFKC", wide)) for wide in "，！？：（）；…～"]
_SURROGATE = re.compile("[\ud800-\udfff\x00]")


class Parsed(NamedTuple):
    words: str
    emojis: list[str]
    # Whether Weibo's own wording was removed: the only clue to the language of a bare repost.
    on_weibo: bool = False


def parse(text: str) -> Parsed:
    if "//" in text:
        text = _LINK.sub(" ", text)
        if "@" in text:
            text = _first_voice(text)
    # With these gone most tweets are plain ASCII, and skip the slow steps.
    text = text.replace("’", "'").replace("\n", " ")
    printable = text.isprintable()
    if not printable:
        text = _SURROGATE.sub(" ", text)
    words, emojis = split_emojis(text)
    words = words[:MAX_CHARACTERS]
    if "&" in words:
        words = html.unescape(words)
    if not printable or "\ufe0f" in words:
        words = _UNSEEN.sub("", words)
    furniture = 0
    if not words.isascii():
        words, furniture = _WEIBO_FURNITURE.subn(" ", _normal_form(words))
    if "@" in words:
        words = _MENTION.sub(" ", _RETWEET.sub(" ", words) if "RT @" in words else words)
    words = words.strip()
    return Parsed("", emojis, True) if words == "Repost" else Parsed(words, emojis, furniture > 0)


def _first_voice(text: str) -> str:
    """The author's part of a repost chain; one who adds nothing passes on the nearest comment."""
    return next((part for part in _REPOST_LINK.split(text) if part.strip()), "")


def _normal_form(words: str) -> str:
    """NFKC, which is several times faster on text that is in it already."""
    for wide, narrow in _COMMON_WIDE_FORMS:
        words = words.replace(wide, narrow)
    return normalize("NFKC", words)
