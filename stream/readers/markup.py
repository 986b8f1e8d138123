"""A post's text as its author typed it, out of the HTML that platforms and crawlers leave."""

import html
import re
from functools import lru_cache
from typing import Any

from moodwire.stream.errors import BadPostError
from moodwire.stream.readers.aliases import Platform
from moodwire.stream.readers.values import as_text

# Only what platforms generate. A post that says "<b>" or "x <y" is left as it is.
_EMOTICON = re.compile(r"""<img [^<>]*alt=["']?\[""")
_GENERATED = re.compile(r"<(?:a|span|img|div) [^<>]*(?:href|class|alt)=|<br ?/?>|</(?:p|em)>")
# With its semicolon, since `&copy=1` in a link is no entity.
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]{2,10});")
# HTML parsers take quadratic time on tags that never close.
_MAX_TAGS = 5000
_NOT_A_STRING = "the field holds a list or an object; in pandas, save with orient='records'"
_unescape = lru_cache(maxsize=256)(html.unescape)


def text_of(value: Any, platform: Platform) -> str:
    if type(value) is not str:
        if isinstance(value, dict | list):
            raise BadPostError("no text", _NOT_A_STRING)
        value = as_text(value)
    text: str = value
    if "<" in text and (_EMOTICON if platform.verbatim else _GENERATED).search(text):
        return _without_tags(text)
    if platform.verbatim:
        return text
    if "&" in text:
        text = _ENTITY.sub(lambda entity: _unescape(entity[0]), text)
    return text.strip()


def _without_tags(markup: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    if markup.count("<") > _MAX_TAGS:
        raise BadPostError("too large", f"the limit is {_MAX_TAGS:,} HTML tags")
    body = LexborHTMLParser(markup).body
    parts = []
    for node in body.traverse(include_text=True) if body else ():
        if node.tag == "img":
            parts.append(node.attributes.get("alt") or "")
        elif node.tag in ("br", "p", "div", "li"):
            parts.append("\n")
        else:
            parts.append(node.text_content or "")
    return "".join(parts).strip()
