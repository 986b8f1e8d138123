"""Chinese, English or other: by script first, then by common words, and last by CLD2."""

import re
from functools import cache

import pycld2

from moodwire.model.files import SHIPPED, VOCABULARY
from moodwire.model.text.parse import Parsed

_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]+")
_LATIN_WORD = re.compile("[A-Za-z\u00c0-\u024f]+")
_KANA_OR_HANGUL = re.compile("[\u3041-\u3096\u30a1-\u30fa\uac00-\ud7a3]")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u3041-\u30fa\uac00-\ud7a3]{2,}")
_NOT_PRINTABLE = re.compile(r"[^\w\s'!?.,]")
_UNDECLARED = frozenset({"", "und", "zxx", "qam", "qct", "qht", "qme", "qst", "art", "unknown"})

# Frequent in English posts, and not in other languages that use the same letters.
_COMMON_WORDS = frozenset(
    """
    the and you that this with for are have not but what your just all they like from it it's its
    i i'm im i've i'll i'd my be of to is at we he she his her him our their them there then than
    when who why how which would could should can can't cant don't dont didn't doesn't isn't won't
    you're that's about out up if or by as one get got going been were had has does did know think
    love good great much more some very really too now here today tomorrow night day time people
    because only into over after back still make see need thank thanks please never always these
    those being new right well even any way feel look said says say first last happy bad on in was
    will us u ur
    """.split()
)


def declared_language(tag: str) -> str | None:
    """Our name for a language tag such as `zh-CN`, or None if the tag does not name one."""
    primary = tag.lower().replace("_", "-").partition("-")[0].strip()
    if primary in _UNDECLARED:
        return None
    return {"zh": "zh", "zho": "zh", "chi": "zh", "cn": "zh", "en": "en", "eng": "en"}.get(
        primary, "other"
    )


def detect_language(post: Parsed, declared: str | None = None) -> str:
    """`declared` is believed, unless the post is plainly in another script."""
    if declared == "other":
        return declared
    words = post.words
    if not words.isascii() and (by_script := _language_of_script(words)):
        return by_script
    if not _LATIN_WORD.search(words):
        return declared or _language_without_words(post)
    if declared == "en":
        return declared
    return _latin_language(words)


def _language_of_script(words: str) -> str | None:
    han = sum(map(len, _HAN.findall(words)))
    latin_words = len(_LATIN_WORD.findall(words))
    if han and han >= latin_words:
        # Chinese posts borrow の and draw faces with kana; Japanese has kana throughout.
        foreign = _KANA_OR_HANGUL.findall(words)
        is_foreign = 3 * len(foreign) >= han and len(set(foreign) - set("のノツシヮヾゞ")) > 0
        return "other" if is_foreign else "zh"
    return "other" if sum(map(len, _OTHER_SCRIPT.findall(words))) > 2 * latin_words else None


def _language_without_words(post: Parsed) -> str:
    if any(character.isalpha() for character in post.words):
        return "other"
    if post.on_weibo or any(emoji[0] == "[" for emoji in post.emojis):
        return "zh"
    return "en" if post.emojis else "other"


def _latin_language(words: str) -> str:
    chunks = words.lower().split()
    common = len(_COMMON_WORDS.intersection(chunks))
    if common >= 3 and 4 * common >= len(chunks):
        return "en"
    words = words if words.isascii() else _NOT_PRINTABLE.sub(" ", words)
    try:
        code = pycld2.detect(words, isPlainText=True, bestEffort=True)[2][0][1]
    except pycld2.error:
        code = "un"
    if code in ("en", "un"):
        return "en"
    # CLD2 guesses wildly on a few words.
    latin = _LATIN_WORD.findall(words.lower())
    return "en" if sum(word in _english_words() for word in latin) > 0.75 * len(latin) else "other"


@cache
def _english_words() -> frozenset[str]:
    """The commoner half of the shipped vocabulary; foreign words turn up in the other."""
    entries = (SHIPPED / "en" / VOCABULARY).read_text("utf-8").split("\n")
    return frozenset(entries[: len(entries) // 2])
