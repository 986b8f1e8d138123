"""Finds Unicode emoji sequences and Weibo emoticons, each as one token, in linear time."""

import re
from functools import lru_cache

from emoji import EMOJI_DATA, STATUS

from moodwire.model.text.chinese import simplify
from moodwire.model.text.emoticons import is_emoticon

_SELECTOR = "\ufe0f"
_SKIN_TONE = "[\U0001f3fb-\U0001f3ff]"
_FLAG_LETTER = "[\U0001f1e6-\U0001f1ff]"
# Unicode keeps these ranges for emoji, so one that is newer than `emoji` is found too.
_RESERVED = "\U0001f90c-\U0001f9ff\U0001fa70-\U0001faff\U0001f6d0-\U0001f6ff\U0001fc00-\U0001fffd"
_TEXT_SIGNS = "©®™"

_firsts = sorted({sequence[0] for sequence in EMOJI_DATA} - set("#*0123456789" + _TEXT_SIGNS))
_PICTURE = f"[{''.join(_firsts)}{_RESERVED}]"
_MODIFIERS = f"[\ufe0e{_SELECTOR}]?{_SKIN_TONE}?{_SELECTOR}?[\U000e0020-\U000e007f]{{0,8}}"
# The pattern opens with one cheap class, which lets `re` skip plain text quickly.
_CANDIDATE = re.compile(
    rf"([\[#*0-9{_TEXT_SIGNS}\u203c-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001fffd](?:"
    r"(?<=\[)[^\[\]\s]{1,12}\]"
    f"|(?<=[#*0-9]){_SELECTOR}?\u20e3"
    f"|(?<=[{_TEXT_SIGNS}]){_SELECTOR}"
    f"|(?<={_FLAG_LETTER}){_FLAG_LETTER}"
    f"|(?<![\\x00-\\xff])(?<={_PICTURE}){_MODIFIERS}(?:\u200d{_PICTURE}{_MODIFIERS}){{0,5}}"
    "))"
)
_QUALIFIED = {
    sequence.replace(_SELECTOR, ""): sequence
    for sequence, data in EMOJI_DATA.items()
    if data["status"] <= STATUS["fully_qualified"]
}
_VARIATION = re.compile(f"{_SELECTOR}|(?<=.){_SKIN_TONE}")


def split_emojis(text: str) -> tuple[str, list[str]]:
    """The text with a space for each emoji, and the emoji in order, in standard spelling."""
    if text.isascii() and "[" not in text:
        return text, []
    parts = _CANDIDATE.split(text)
    emojis = []
    for position in range(1, len(parts), 2):
        candidate = parts[position]
        if spelling := _standard_spelling(candidate):
            emojis.append(spelling)
            parts[position] = " "
        else:
            parts[position], inside = split_emojis(candidate[1:-1])
            parts[position] = f" {parts[position]} "
            emojis += inside
    return "".join(parts), emojis


def plain_form(emoji: str) -> str:
    """Without skin tone or variation selector: they do not change the feeling."""
    return _VARIATION.sub("", emoji)


@lru_cache(maxsize=16384)
def _standard_spelling(candidate: str) -> str | None:
    if candidate[0] != "[":
        bare = candidate.replace(_SELECTOR, "").replace("\ufe0e", "")
        return _QUALIFIED.get(bare, candidate)
    name = simplify(candidate[1:-1])
    return f"[{name}]" if is_emoticon(name) else None
