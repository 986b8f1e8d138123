"""A post's id, author, language and repost flag, however the dump spells them."""

import re
from datetime import date
from typing import Any

import orjson

from moodwire.stream.readers.fields import Fields, Record
from moodwire.stream.readers.limits import too_deep

# How pandas, R, SQL and Excel write a missing value.
MISSING = frozenset({"", "nan", "NaN", "None", "null", "NULL", "NA", "N/A", "#N/A", "<NA>", "\\N"})
_EXACT_FLOATS = 2**53
_TRUE = frozenset({"true", "1", "1.0", "yes", "y", "t", "是"})
_FALSE = frozenset({"false", "0", "0.0", "no", "n", "f", "否"})
# What crawlers put around a number to keep Excel off it, and what Excel and pandas add.
_DRESSED_NUMBER = re.compile(r"""(?:'|=")?(\d+|\d{1,3}(?:[,.\s]\d{3}){2,})(?:"|\.0+)?""")
_LANGUAGE_TAG = re.compile(r"[a-zA-Z]{2,3}(?:[-_][a-zA-Z0-9-]{1,20})?")


def as_text(value: Any) -> str:
    """A value as a person would type it; a missing one is empty."""
    if type(value) is str:
        value = value.strip()
        return "" if value in MISSING else value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_FLOATS:
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, dict) and len(value) == 1 and str(*value).startswith("$"):
        # MongoDB exports ids and times as {"$oid": …} and {"$date": …}.
        (inner,) = value.values()
        if not isinstance(inner, dict) or list(inner) == ["$numberLong"]:
            return as_text(inner)
    if isinstance(value, bool | dict | list):
        try:
            return orjson.dumps(value, default=str).decode()
        except orjson.JSONEncodeError:
            raise too_deep() from None
    return str(value)


def lang_of(record: Record, fields: Fields) -> str:
    tag = as_text(fields.lang.get(record)) if fields.lang else ""
    return tag if tag and _LANGUAGE_TAG.fullmatch(tag) else ""


def identifier(value: Any) -> str:
    """A post's or an author's id."""
    if type(value) is str and value.isalnum() and value not in MISSING:
        return value
    text = as_text(value)
    dressed = _DRESSED_NUMBER.fullmatch(text)
    return re.sub(r"\D", "", dressed[1]) if dressed else text


def is_repost(record: Record, fields: Fields, text: str) -> bool:
    if fields.is_repost and (flag := as_text(fields.is_repost.get(record)).lower()):
        return flag in _TRUE
    if fields.platform.verbatim:
        return False
    if fields.is_original and (flag := as_text(fields.is_original.get(record)).lower()):
        return flag in _FALSE
    if fields.reposted and (original := fields.reposted.get(record)):
        # Some tools count retweets under the same names.
        name = "an object" if isinstance(original, dict) else as_text(original).lower()
        if name == "true" or len(name) > 7 or (name.isdigit() and "id" in fields.reposted.name):
            return name != "0"
    return text.startswith(("RT @", "转发微博")) or ("@" in text and "//@" in text)
