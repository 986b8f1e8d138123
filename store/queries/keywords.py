"""Keyword queries, such as `(口罩 OR mask*) AND NOT "face cream"`, as SQL conditions."""

import re
from collections import deque
from functools import cache

from opencc import OpenCC

from moodwire.store.errors import StoreError
from moodwire.store.sql import literal

MAX_TERMS = 200
_MAX_DEPTH = 20
_TOKEN = re.compile(r'"[^"]*"?|[()]|[^\s()"]+')
# As a Chinese keyboard types them.
_WIDE_SIGNS = str.maketrans("（）“”＊", '()""*')
_OPERATORS = {"AND": "AND", "OR": "OR", "NOT": "NOT", "且": "AND", "或": "OR", "非": "NOT"}
_REGEX_SIGN = re.compile(r"[\\.+*?()|\[\]{}^$]")
# To `\b` these letters are not part of a word.
ACCENTED = "À-ÖØ-öø-ɏ"


class KeywordError(StoreError):
    """A keyword query cannot be read."""


def condition(query: str) -> str:
    """NOT binds tightest, then AND, then OR. Terms side by side must all be there."""
    tokens = deque(_OPERATORS.get(t, t) for t in _TOKEN.findall(query.translate(_WIDE_SIGNS)))
    if sum(token not in ("AND", "OR", "(", ")") for token in tokens) > MAX_TERMS:
        raise KeywordError(f"a query takes at most {MAX_TERMS} terms; split it into two topics")
    sql = _any_of(tokens, 0)
    if tokens:
        raise KeywordError("a closing bracket has no opening one")
    return sql


def _any_of(tokens: deque[str], depth: int) -> str:
    choices = [_all_of(tokens, depth)]
    while tokens and tokens[0] == "OR":
        tokens.popleft()
        choices.append(_all_of(tokens, depth))
    return _either(choices)


def _all_of(tokens: deque[str], depth: int) -> str:
    parts = [_operand(tokens, depth)]
    while tokens and tokens[0] not in ("OR", ")"):
        if tokens[0] == "AND":
            tokens.popleft()
        parts.append(_operand(tokens, depth))
    return f"({' AND '.join(parts)})"


def _operand(tokens: deque[str], depth: int) -> str:
    if depth > _MAX_DEPTH:
        raise KeywordError(f"brackets and NOT nest at most {_MAX_DEPTH} deep")
    if not tokens:
        raise KeywordError("the query ends where a word should follow")
    token = tokens.popleft()
    if token in ("AND", "OR", ")"):
        raise KeywordError(f"a word is missing before {token}")
    if token == "NOT":
        return f"(NOT {_operand(tokens, depth + 1)})"
    if token == "(":
        inside = _any_of(tokens, depth + 1)
        if not tokens:
            raise KeywordError("an opening bracket has no closing one")
        tokens.popleft()
        return inside
    if token.count('"') == 1:
        raise KeywordError("a quotation mark has no closing one")
    return _term(token.strip('"').strip().lower())


def _term(term: str) -> str:
    """Latin terms match whole words, unless they end in *. Chinese matches in either script."""
    stem = term.rstrip("*").strip()
    if not stem:
        raise KeywordError("a term is empty")
    # Lowering all of Unicode is many times slower, and few terms need it.
    cased = [sign for sign in stem if sign != sign.upper()]
    text = "text" if not cased else "lower(text)" if "".join(cased).isascii() else "lowerUTF8(text)"
    before = rf"(^|[^{ACCENTED}])\b" if _is_latin(stem[0]) else ""
    after = rf"\b([^{ACCENTED}]|$)" if _is_latin(term[-1]) else ""
    tests = []
    for spelling in sorted({stem} if stem.isascii() else {stem, *_scripts(stem)}):
        pattern = r"\s+".join(_REGEX_SIGN.sub(r"\\\g<0>", spelling).split())
        pattern = before + re.sub("['’]", "['’]", pattern) + after
        # Brackets in a query are read as plain ones, so a post may have either kind.
        pattern = pattern.replace(r"\(", "[(（]").replace(r"\)", "[)）]")
        tests.append(f"match({text}, {literal(pattern)})")
    return _either(tests)


def _either(tests: list[str]) -> str:
    """OR would copy the text that is left after each test, which costs more than searching it."""
    return f"({' + '.join(tests)} > 0)" if tests[1:] else tests[0]


def _is_latin(sign: str) -> bool:
    return sign.isascii() and sign.isalnum()


def _scripts(term: str) -> list[str]:
    return [_converter(name).convert(term) for name in ("t2s", "s2t")]


@cache
def _converter(name: str) -> OpenCC:
    return OpenCC(name)
