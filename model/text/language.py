"""Chinese, English or other: by script first, then by common words, and last by CLD2."""

import re
from functools import cache

import pycld2

from moodwire.model.files import SHIPPED, VOCABULARY
from moodwire.model.text.parse import Parsed
from moodwire.model.text.tokens import TOKENIZERS

_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]+")
_LATIN_WORD = re.compile("[A-Za-z\u00c0-\u024f]+")
_KANA_OR_HANGUL = re.compile("[\u3041-\u3096\u30a1-\u30fa\uac00-\ud7a3]")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u3041-\u30fa\uac00-\ud7a3]{2,}")
_NOT_PRINTABLE = re.compile(r"[^\w\s'!?.,]")
_OPENING = 150
_TAGS = {
    **dict.fromkeys(("zh", "zho", "chi", "cn", "cmn", "yue", "chinese", "中文"), "zh"),
    **dict.fromkeys(("en", "eng", "english"), "en"),
}
_UNDECLARED = frozenset({"", "und", "zxx", "qam", "qct", "qht", "qme", "qst", "art", "unknown"})

_WIDELY_POSTED = frozenset("es pt fr de it nl id ms tl tr pl sv da no fi cs ro hu vi ca gl".split())
_NEVER_ENGLISH = frozenset(
    """
    que te amo el una por muy gracias hola vamos buenos eu não muito obrigado je tu les est très
    merci das ich und ist nicht danke ti che sono grazie ik het een niet aku yang ako ang
    """.split()
)
_ALSO_FOREIGN = frozenset(
    """
    i u to is at we he her of be by as on in or if had has was will over even been bad all my us im
    """.split()
)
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
    return _TAGS.get(primary, "other")


def detect_language(post: Parsed, declared: str | None = None) -> str:
    """`declared` is believed, except for zh or en on a post plainly in another script."""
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
    chunks = words[:_OPENING].lower().split()
    common = _COMMON_WORDS.intersection(chunks)
    if len(common) >= 3 and 5 * len(common) >= len(chunks) and not common <= _ALSO_FOREIGN:
        return "en"
    if not common and 3 * len(_NEVER_ENGLISH.intersection(chunks)) >= len(chunks):
        return "other"
    words = words if words.isascii() else _NOT_PRINTABLE.sub(" ", words)
    try:
        code = pycld2.detect(words, isPlainText=True, bestEffort=True)[2][0][1]
    except pycld2.error:
        code = "un"
    if code in ("en", "un"):
        return "en"
    # On a few words CLD2 guesses wildly. A rare language is seldom right, so English needs less
    # evidence against it than against a common one.
    commonest, least_share = (3000, 0.75) if code in _WIDELY_POSTED else (25_000, 0.5)
    ranks = _english_ranks()
    tokens = [token for token in TOKENIZERS["en"].tokens(words) if token[0].isalpha()]
    known = sum(ranks.get(token, commonest) < commonest for token in tokens)
    return "en" if known > least_share * len(tokens) else "other"


@cache
def _english_ranks() -> dict[str, int]:
    """The shipped vocabulary, which is in order of frequency."""
    entries = (SHIPPED / "en" / VOCABULARY).read_text("utf-8").split("\n")
    return {word: rank for rank, word in enumerate(e for e in entries if not e.startswith("<"))}
