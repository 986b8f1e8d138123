"""What the values of a sample say of each column: how much it is like a text, time, id or author.

A score is 0 unless the column holds the right sort of value. The values alone give up to 1, a
telling word in the name gives more, and a conventional name gives most.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property

from moodwire.store.identity import is_real
from moodwire.stream.errors import BadPostError
from moodwire.stream.readers import names
from moodwire.stream.readers.names import ACCOUNT, COMMENT, FOREIGN, WHEN, WRITTEN, says, words
from moodwire.stream.readers.rows import MISSING, Rows, scalar
from moodwire.stream.readers.spellings import RELATIVE, TIME_LIKE, Speller

CONVENTIONAL, TELLING = 6.0, 2.4
NUMBER = r"[-+]?\d[\d.,\s]*(?:[eE][-+]?\d+|[%千万亿kKwWM])?\+?$"
_NOT_WORDS = (
    rf"""(?si){NUMBER}|(?:true|false|(?:(?:https?:|at:)?//|www\.)\S+|\[\]|[\[{{][{{"'].*[\]}}])$"""
)
_WORD = re.compile(r"[\u4e00-\u9fff]{1,2}|[\U0001f000-\U0001faff]|[^\s\u4e00-\u9fff]+")
_HANDLE = r"(?:@\S+|-?\d{4,}|(?=.*[\d_])(?=.*[a-zA-Z])[\w.:-]{3,64})$"


class Column:
    """The values of one path in a sample, as trimmed strings."""

    def __init__(self, path: str, sample: Rows, time_format: str | None = None) -> None:
        self.path, self._sample, self._time_format = path, sample, time_format
        self.depth = path.count(".") if sample.nested else 0

    @cached_property
    def values(self) -> list[str]:
        written = ((scalar(value) or "").strip() for value in self._sample.values(self.path))
        return ["" if value in MISSING else value for value in written]

    @cached_property
    def filled(self) -> list[str]:
        return [value for value in self.values if value]

    @cached_property
    def distinct(self) -> float:
        return len(set(self.filled)) / max(1, len(self.filled))

    @cached_property
    def is_words(self) -> bool:
        """Numbers, links, flags and times are not."""
        return self.share(_NOT_WORDS) <= 0.7 and not self.moments

    @cached_property
    def prose(self) -> float:
        """From 0 to 1: how much like posts, which have several words and seldom repeat."""
        lengths = [len(_WORD.findall(value[:200])) for value in self.values]
        wordy = sum(min(1, (length - 1) / 7) ** 0.5 for length in lengths if length > 1)
        return float(wordy / len(lengths) * (0.3 + 0.7 * self.distinct))

    @cached_property
    def moments(self) -> dict[int, date]:
        """Some reading of the first times, by row. Empty if most values are no time."""
        tried = [(row, value) for row, value in enumerate(self.values) if value][:20]
        speller, now, found = Speller("", self._time_format), datetime.now(UTC), {}
        # Many counts and ids would pass for times, so without a name it must be a recent Unix time.
        number = r"[\d.]+$" if self.says(WHEN, WRITTEN) else r"1[1-8]\d{8}(\d{3}|\.\d+)?$"
        for row, value in [] if self.says(names.IDENTIFIER, names.AMOUNT) else tried:
            with suppress(BadPostError):
                if RELATIVE.match(value):
                    found[row] = date.min
                elif self._time_format or TIME_LIKE.match(value) or re.match(number, value):
                    found[row] = speller.read(value, now)
        past = sum(moment.year <= now.year + 1 for moment in found.values())
        return found if 2 * past > len(tried) else {}

    @property
    def has_zone(self) -> bool:
        return any(getattr(moment, "tzinfo", None) for moment in self.moments.values())

    def share(self, pattern: str | re.Pattern[str]) -> float:
        """Of the values that start with the pattern."""
        return sum(map(bool, map(re.compile(pattern).match, self.filled))) / (len(self.filled) or 1)

    def says(self, *patterns: re.Pattern[str]) -> bool:
        return says(self.path, *patterns)

    def rank(self, conventional: str) -> float:
        """The score that its name earns if it is one of these."""
        place = names.places(conventional).get(names.plain(self.path))
        # Of `id` and `_id`, the plainer goes first.
        return 0 if place is None else CONVENTIONAL - place / 100 - len(self.path) / 10**5

    def is_comments(self, text: "Column") -> bool:
        """Whether it is a comment's own, in a table that has the post's columns too."""
        return text.says(COMMENT) and self.says(COMMENT)


Score = Callable[[Column], float]


def as_text(column: Column, others: list[Column], has_title: bool) -> float:
    rank, hint = column.rank(names.TEXT), _text_hint(column)
    if not rank and column.says(FOREIGN, ACCOUNT, names.TITLE, names.NAME):
        return 0
    if not column.filled:  # Under a title, a body may well be empty.
        return rank and (TELLING + 1 if has_title else 0.01)
    # Such as "photo" or "video".
    is_label = not column.prose and (
        column.distinct < 0.2 or column.share("[a-z][a-zA-Z_-]*$") == 1
    )
    if not column.is_words or (is_label and not rank):
        return 0
    if rank:
        # A post's text repeats beside each of its comments.
        bodies = (other for other in others if _text_hint(other) > 2 and other.is_words)
        repeats = any(other.distinct > 3 * column.distinct for other in bodies)
        return 0.1 if repeats or (is_label and len(column.filled) >= 5) else rank
    if column.says(names.DESCRIPTION) and not hint:
        # In a list of accounts, a description is no post.
        keys = " ".join(other.path for other in others if not other.depth)
        return 0 if re.search("friends|following|statuses|关注数", keys) else 1.01 + column.prose
    least = 0.6 if has_title or any(other.rank(names.TEXT) for other in others) else 0.25
    # A telling word counts for half beside values that are nothing like posts.
    return hint * min(1, 0.5 + column.prose) + column.prose * bool(hint or column.prose >= least)


def _text_hint(column: Column) -> float:
    if not column.says(names.BODY) or column.says(WHEN, names.IDENTIFIER, names.AMOUNT):
        return 0
    # Sites send the wording of their own menus too, in objects with long names.
    holder = column.path.rpartition(".")[0].rpartition(".")[2]
    aside = len(words(holder).split()) > 2 and not says(holder, names.BODY)
    whole = 0.3 * column.says(names.WHOLE) - 0.6 * column.says(names.DERIVED)
    return max(0.1, TELLING + whole - 0.1 * column.depth - 1.6 * aside)


def is_title(column: Column) -> bool:
    """Not one that many rows share: that is the title of what they are about."""
    if not column.says(names.TITLE) or column.says(FOREIGN, ACCOUNT):
        return False
    titles = [title for title in column.filled if title != "Comment"]
    return column.is_words and 2 * len(set(titles)) > len(titles)


def as_time(column: Column, text: Column) -> float:
    if column.says(FOREIGN, ACCOUNT, names.CRAWLED) or not column.moments:
        return 0
    if not (score := column.rank(names.TIME)):
        bare = column.rank(names.BARE_TIME)
        score = 3 if column.says(WRITTEN) else bare - 4 if bare else 1.2 * column.says(WHEN)
        if not score and (column.distinct >= 0.8 or not column.share(NUMBER)):
            score = 0.5
        if score and any(isinstance(moment, datetime) for moment in column.moments.values()):
            # A time of day that many posts share may be that of what they are about.
            is_shared = 2 * len(set(column.filled)) < len(set(text.filled))
            score = (score + 0.45) * (0.75 if is_shared else 1)
    score = (score + CONVENTIONAL * column.is_comments(text)) / (1 + column.depth / 4)
    score *= 0.4 if column.says(names.CHANGED) else 1
    return score * (0.1 if column.share(RELATIVE) > 0.5 else 1)


def as_id(column: Column, text: Column) -> float:
    """An id does not repeat, though rows with one text may be one post, crawled twice."""
    if rank := column.rank(names.COMMENT_ID if text.rank(names.COMMENT_TEXT) else names.ID):
        is_prose = column.share(r".*\D\s") > 0.5 and column.prose >= 0.5
        return 0 if is_prose else rank / 5 if is_shared(column, text) else rank
    if column.rank(f"{names.ID} {names.AUTHOR}") or column.says(FOREIGN, ACCOUNT, WHEN):
        return 0
    beside = {post for post, value in zip(text.values, column.values, strict=True) if value}
    unique = len(set(column.filled)) >= 0.97 * len(beside) and _is_whole(column, text)
    if not unique or column.share(r"(?a)[\w.:+=/|-]{1,100}$") < 1:
        return 0
    if column.says(names.IDENTIFIER):
        return TELLING + column.is_comments(text) - min(column.depth, 9) / 10
    shortest, longest = (extreme(map(len, column.filled)) for extreme in (min, max))
    is_even = shortest >= max(6, longest - 1) and not column.moments
    return is_even * (1 if shortest >= 12 else 0.9)


def is_shared(ids: Column, text: Column) -> bool:
    """Whether more than a few real ids stand beside several texts, as a thread's do."""
    posts = {(a, b[:10]) for a, b in zip(ids.values, text.values, strict=True) if b and is_real(a)}
    return len(posts) > 1.1 * len(dict(posts))


def as_author(column: Column, text: Column) -> float:
    """An author repeats, though less than a label does."""
    rank, count = column.rank(names.AUTHOR), len(set(column.filled))
    # Telethon names an object's type under `_`.
    if not count or column.path.endswith("._") or (not rank and column.says(FOREIGN, WHEN)):
        return rank and 0.01
    if column.share("(?is)(?:true|false|.{201,})$") > 0.4:
        return 0
    if rank or column.says(names.WHO):
        is_person = says(re.sub("channel|page|profile", "", words(column.path)), ACCOUNT)
        hint = TELLING + is_person + column.says(names.IDENTIFIER) / 2 - column.says(names.NAME) / 4
        return (rank or hint) + CONVENTIONAL * column.is_comments(text)
    repeats = 1 < count < len(column.filled) and _is_whole(column, text)
    if not repeats or column.says(names.BODY) or column.moments or column.share("(?s).{65}"):
        return 0
    is_name = count > max(5, len(column.filled) / 5) and column.is_words
    return 1 if column.share(_HANDLE) > 0.9 else 0.5 * is_name


def _is_whole(column: Column, text: Column) -> bool:
    return len(column.filled) >= max(1, 0.9 * len(text.filled))


def gaps(first: dict[int, date], second: Mapping[int, date | None]) -> list[float]:
    """Seconds by which each row's first time follows its second, with no zone taken as UTC."""
    return [
        (a.replace(tzinfo=a.tzinfo or UTC) - b.replace(tzinfo=b.tzinfo or UTC)).total_seconds()
        for row, a in first.items()
        if isinstance(a, datetime) and isinstance(b := second.get(row), datetime)
    ]


def same_times(first: Column, second: Column) -> bool:
    """To the minute, but for a zone's offset in summer and in winter."""
    quarters = [gap / 900 for gap in gaps(first.moments, second.moments)]
    near = all(abs(each) < 60 and abs(each - round(each)) < 1 / 15 for each in quarters)
    return first.values == second.values or (near and 0 < len(set(map(round, quarters))) <= 2)


def tells_more(first: Column, second: Column) -> bool:
    """Whether the second has the same times, with the zone or the hour that the first lacks."""
    if all(type(moment) is date for moment in first.moments.values()):
        exact = {row: at.date() for row, at in second.moments.items() if isinstance(at, datetime)}
        return bool(exact) and exact == first.moments
    return second.has_zone and not first.has_zone and same_times(first, second)


def same_texts(first: Column, second: Column) -> bool:
    """Whether the second holds nothing that the first lacks, as a cleaned or a cut copy does."""
    pairs = zip(first.values, second.values, strict=True)
    return sum(b[:-3] in a for a, b in pairs if len(b) > 6 or b in a) >= 0.9 * len(first.values)


def same_groups(first: Column, second: Column) -> bool:
    """Whether two columns group the rows alike, as an author's id and name do."""
    pairs = set(zip(first.values, second.values, strict=True))
    return len(pairs) == len(set(first.values)) == len(set(second.values))
