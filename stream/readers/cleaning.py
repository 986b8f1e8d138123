"""A post's text, ids, flags and `meta`, out of what platforms, crawlers and spreadsheets leave.

Each is worked out over a whole column. Python sees only the rows that need it.
"""

import html
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from moodwire.store.batch import NO_META
from moodwire.stream.errors import BadPostError
from moodwire.stream.json_columns import concatenated, escaped
from moodwire.stream.readers import names
from moodwire.stream.readers.columns import Columns
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.rows import Record, Rows, flattened, mended

# Only what platforms generate. A post that says "<b>" or "x <y" is left as it is.
_GENERATED = re.compile(r"<(?:a|span|img|div) [^<>]*(?:href|class|alt|title)=|<br ?/?>|</(?:p|em)>")
# With its semicolon, since `&copy=1` in a link is no entity.
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]{2,10});")
# The first two bytes of a character in UTF-8, read as Western text.
_MOJIBAKE = re.compile("[\xc2-\xf4][\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]")
# Weibo's link to the rest of a long post.
_MORE = re.compile(r"(\.\.\.|…) ?全文\s*$")
_REPOSTS = [
    re.compile(r"(?s)转发理由:(?P<own>.*?)\s*原始用户: ?(?P<by>\S*)\s*转发内容: ?(?P<old>.*)"),
    re.compile(r"(?s)(?P<old>.+)转发理由:(?P<by>)(?P<own>.*)"),
]
_UNTIDY = f"{_GENERATED.pattern}|{_ENTITY.pattern}|{_MOJIBAKE.pattern}|{_MORE.pattern}|转发理由:"
_REMOVED = pa.array(["[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]"])
# HTML parsers take quadratic time on tags that never close.
_MAX_TAGS = 5000
_unescape = lru_cache(maxsize=256)(html.unescape)
# What crawlers put around a number to keep Excel off it, and what Excel and pandas add.
_DRESSED_NUMBER = re.compile(r"""(?:'|=")?(\d+|\d{1,3}(?:[,.\s]\d{3}){2,})(?:"|\.0+)?""")
_MAY_BE_DRESSED = r"^['=\[０-９]|^\d+[,.\s\xa0\x{2009}\x{202f}\x22]"
_TRUE = pa.array("true 1 1.0 yes y t 是".split())
_FALSE = pa.array("false 0 0.0 no n f 否".split())
_AROUND_A_REGION = r"^(?:(?:发布于|来自|IP属地)[:：\s]*|无$)"
_MULTIPLES = {"": 1, "k": 10**3, "千": 10**3, "w": 10**4, "万": 10**4, "m": 10**6, "亿": 10**8}
_COUNT = re.compile(rf"(-?\d{{1,15}}(?:\.\d+)?(?:e\+?\d\d?)?) ?([{''.join(_MULTIPLES)}]?)\+?")


def texts_of(rows: Rows, columns: Columns) -> pa.Array:
    """As their authors typed them, a title first. Null where a record has no text at all."""
    texts = _tidied(rows, columns.text, columns)
    if columns.platform == names.OWN:
        return texts
    removed = pc.is_in(texts, _REMOVED)
    texts = pc.if_else(removed, "", texts) if removed.true_count else texts
    if columns.title:
        titles = _tidied(rows, columns.title, columns)
        removed = pc.or_(removed, pc.is_in(titles, _REMOVED))
        texts = pa.array(map(_titled, titles.to_pylist(), texts.to_pylist()), pa.string())
    gone = pc.and_(removed, pc.equal(texts.fill_null(""), ""))
    rows.refuse(gone, BadPostError("deleted or removed"))
    return texts


def _tidied(rows: Rows, paths: list[str], columns: Columns) -> pa.Array:
    texts = rows.strings(paths[0])
    for path in paths[1:]:
        if (empty := pc.equal(texts, "").fill_null(True)).true_count:
            texts = pc.if_else(empty, pc.coalesce(rows.strings(path), texts), texts)
    if columns.platform in (names.OWN, "Bluesky"):
        return mended(texts, r"""<img [^<>]*alt=["']?\[""", _without_tags, rows.faults)
    if columns.escaped_breaks:
        texts = mended(texts, r"\\n", partial(re.sub, r"(?:\\r)?\\n", "\n"), rows.faults)
    return pc.utf8_trim_whitespace(mended(texts, _UNTIDY, _tidy, rows.faults))


def _tidy(text: str) -> str:
    if not text.isascii() and _MOJIBAKE.search(text):
        import ftfy

        text = ftfy.fix_encoding(text)
    if "<" in text and _GENERATED.search(text):
        text = _without_tags(text)
    elif "&" in text:
        text = _ENTITY.sub(lambda entity: _unescape(entity[0]), text)
    # Two crawlers join a repost to its original in their own words. This is Weibo's way.
    for pattern in _REPOSTS if "转发理由:" in text else ():
        if repost := pattern.match(text):
            return f"{repost['own'].strip()}//@{repost['by'] or '原文'}:{repost['old']}"
    return _MORE.sub(r"\1", text) if "全文" in text else text


def _without_tags(markup: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    if markup.count("<") > _MAX_TAGS:
        raise BadPostError("too large", f"the limit is {_MAX_TAGS:,} HTML tags")
    body, parts = LexborHTMLParser(markup).body, []
    for node in body.traverse(include_text=True) if body else ():
        if node.tag == "img":
            parts.append(node.attributes.get("alt") or node.attributes.get("title") or "")
        else:
            parts.append("\n" if node.tag in ("br", "p", "div", "li") else node.text_content or "")
    return "".join(parts).strip()


def _titled(title: str | None, body: str | None) -> str | None:
    # Exports of Reddit give each comment the title "Comment", and others cut one from the body.
    if not title or title in ("Comment", "[deleted by user]") or (body or "").startswith(title):
        return body
    return f"{title}\n{body}" if body else title


def identifier(text: str) -> str:
    """A post's or an author's id, without what was put around it."""
    if dressed := _DRESSED_NUMBER.fullmatch(unicodedata.normalize("NFKC", text)):
        return re.sub(r"\D", "", dressed[1])
    return "" if text == "[deleted]" else text


def identifiers_of(rows: Rows, paths: list[str]) -> pa.Array:
    return mended(rows.first(paths), _MAY_BE_DRESSED, identifier, {})


def languages_of(rows: Rows, columns: Columns) -> pa.Array:
    """On some platforms the tag is a setting of the author's app, and no reading of the post."""
    tags = rows.named("" if columns.platform in ("Weibo", "Mastodon", "Bluesky") else "lang")
    valid = pc.match_substring_regex(tags, "^(?:[a-zA-Z]{2,3}(?:[-_][a-zA-Z0-9-]{1,20})?)?$")
    return pc.if_else(valid, tags, "") if valid.false_count else tags


def reposts_of(rows: Rows, columns: Columns, texts: pa.Array) -> pa.Array:
    """By a flag, else by a reference to the original, else by the text."""
    found = pa.repeat(False, len(rows))
    if columns.platform not in (names.OWN, "Bluesky"):
        found = pc.or_(*(pc.match_substring_regex(texts, p) for p in ("^(?:RT @|转发微博)", "//@")))
    for path in names.among(rows.keys, names.REPOSTED):
        # Some tools count retweets under the same names. Telegram names the first sender.
        short = "|." if "from" in path else r"|[1-9]\d*$" * ("id" in path)
        originals = rows.first([path], objects=True)
        found = pc.or_(found, pc.match_substring_regex(originals, f"(?i)^(?:true$|.{{8}}{short})"))
    for flags, meaning_repost in ((names.IS_ORIGINAL, _FALSE), (names.IS_REPOST, _TRUE)):
        if names.among(rows.keys, flags):
            flag = pc.utf8_lower(rows.named(flags))
            found = pc.if_else(pc.equal(flag, ""), found, pc.is_in(flag, meaning_repost))
    return found


def meta_of(rows: Rows, columns: Columns, options: ReadOptions) -> pa.Array | str:
    """A JSON object for each row. What the user asked to keep stays as it is written."""
    extras, values = columns.extras, {}
    if options.keep_all:
        stored = (columns.text, columns.title, columns.time, columns.id, columns.author, ["meta"])
        paths = [p for p in flattened(rows.dicts()) if not p.startswith("meta.")]
        extras = {p: [p] for p in paths if [p] not in (each[:1] for each in stored)} | extras
    for name, paths in extras.items():
        is_asked = name in options.keep or name not in columns.extras
        column = rows.first(paths, objects=is_asked)
        if name == "region":
            column = pc.replace_substring_regex(column, _AROUND_A_REGION, "")
        elif name in names.COUNTS and not is_asked:
            column = mended(column, r"\D", _count, {})
        values[name] = pc.if_else(pc.equal(column, ""), None, column)
    if "meta" in rows.keys:
        inside = Rows(_members(rows.values("meta")), rows.places)
        for name in inside.keys:
            given = inside.strings(name, objects=True)
            values[name] = pc.coalesce(given, values.get(name, given))
    members = []
    for name, column in values.items():
        if column.null_count < len(column):
            key, value = orjson.dumps(name).decode(), escaped(column.fill_null(""))
            members.append(pc.if_else(column.is_valid(), concatenated(f',{key}:"', value, '"'), ""))
    if not members:
        return NO_META
    return concatenated("{", pc.ascii_ltrim(concatenated(*members), ","), "}")


def _members(objects: Any) -> pa.Table | list[Record]:
    """What is in a column of objects, which a spreadsheet has as JSON."""
    if isinstance(objects, pa.StructArray):
        return pa.table(objects.flatten(), names=objects.type.names)
    found = []
    for value in objects if type(objects) is list else objects.to_pylist():
        with suppress(orjson.JSONDecodeError):
            value = orjson.loads(value) if isinstance(value, str) else value
        found.append(value if isinstance(value, dict) else {})
    return found


def _count(text: str) -> str:
    """1,234 and 1.2万 as whole numbers. A button's word, such as 赞, is no count."""
    count = _COUNT.fullmatch(re.sub(r"[,.\s'](?=\d{3}\b)", "", text.lower()))
    return str(round(float(count[1]) * _MULTIPLES[count[2]])) if count else ""
