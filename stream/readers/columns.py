"""Chooses where each part of a post is: in the column that `sample` scores best for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.readers import names, sample
from moodwire.stream.readers.names import FOREIGN, among, plain, says
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.rows import Rows, flattened, scalar
from moodwire.stream.readers.sample import Column
from moodwire.stream.readers.spellings import CLOCK, weibo_id_time

# Each part's conventional names, and the test of whether two columns give the same reading.
_PARTS: dict[str, tuple[str, Callable[[Column, Column], bool]]] = {
    "text": (names.TEXT, sample.same_texts),
    "time": (names.ANY_TIME, sample.same_times),
    "id": (names.ID, lambda a, b: a.says(names.IDENTIFIER) or a.values == b.values),
    "author": (names.AUTHOR, lambda a, b: a.says(names.WHO) or sample.same_groups(a, b)),
}


class ColumnsError(StreamError):
    """No column, or more than one, could be `part` of a post. `paths` are those that there are."""

    part = ""
    paths: Sequence[str] = ()
    # Whether there were several, and whether one is named as a text, which no README's is.
    unclear = holds_posts = False

    @property
    def fault(self) -> BadPostError:
        """For an odd record among others."""
        unclear = BadPostError(f"unclear {self.part}", f"name it with --{self.part}-field")
        return unclear if self.unclear else BadPostError(f"no {self.part}")


@dataclass
class Columns:
    """Where each part of a post is. Of several paths, a row uses the first that has a value."""

    platform: str
    # All that there are, for a user to choose among.
    paths: list[str]
    # Of times that have none, where the dump shows it.
    zone: str = ""
    text: list[str] = field(default_factory=list)
    title: list[str] = field(default_factory=list)
    time: list[str] = field(default_factory=list)
    # Where the day and the time of day have a column each.
    clock: list[str] = field(default_factory=list)
    crawl_time: list[str] = field(default_factory=list)
    id: list[str] = field(default_factory=list)
    # An id that many posts share. It is not kept, but may tell their year.
    thread: list[str] = field(default_factory=list)
    author: list[str] = field(default_factory=list)
    # What goes into `meta`, by its name there.
    extras: dict[str, list[str]] = field(default_factory=dict)
    # Whether a line break is written as a backslash and an n.
    escaped_breaks: bool = False
    # The parts whose names told nothing.
    guessed: list[str] = field(default_factory=list)
    # For a summary: the columns of each part that had values, and what else the user should know.
    used: dict[str, str] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)


class Chooser:
    """For a sample of records of one kind. `earlier` is the choice for others in their file."""

    def __init__(self, rows: Rows, source: str, options: ReadOptions, earlier: Columns | None):
        self._rows, self._source, self._options, self._earlier = rows, source, options, earlier
        paths = list(flattened(rows.dicts(), lambda key: not says(key, FOREIGN)))
        self._found = Columns(names.platform_of(rows.keys, nested=rows.nested), paths)
        # What an object that is empty or foreign may hold under a conventional name counts too.
        dotted = f"{names.TEXT} {names.AUTHOR} {names.REGION}".split() if rows.nested else []
        hidden = [path for path in dotted if "." in path and path.split(".")[0] in paths]
        hidden = [p for p in hidden if not any(map(scalar, rows.values(p.split(".")[0])))]
        self._all = {path: Column(path, rows, options.time_format) for path in paths + hidden}
        self._free, self._text = dict(self._all), self._column([])

    def choose(self, *, timed: bool) -> Columns:
        """Raises ColumnsError if a needed part has no column, or has two about as good."""
        self._choose_text()
        if timed:
            self._choose_time()
            # A row without a time, such as a total, would hide the id and the author.
            times, records = self._column(self._found.time).values, self._rows.dicts()
            dated = [record for record, time in zip(records, times, strict=True) if time]
            if 0 < len(dated) < len(records):
                rows = Rows(dated, self._rows.places[: len(dated)], nested=self._rows.nested)
                self._all = {p: Column(p, rows, self._options.time_format) for p in self._all}
                self._rows, self._free = rows, {path: self._all[path] for path in self._free}
                self._text = self._column(self._found.text)
            self._choose_extras()
        self._take("author", self._asked(self._options.author_field))
        self._choose_id()
        if timed:
            self._choose_author()
            self._found.zone = names.CHINA if self._is_in_china() else ""
        return self._found

    def _choose_text(self) -> None:
        found, columns = self._found, list(self._all.values())
        titles = [c.path for c in columns if not self._options.text_field and sample.is_title(c)]
        trusted = ["text"] if found.platform == names.OWN else []
        trusted += self._earlier.text if self._earlier else []

        def score(column: Column) -> float:
            if column.path in trusted and column.filled and not column.is_words:
                return column.rank(names.TEXT) or 1.01
            return sample.as_text(column, columns, bool(titles))

        body = self._pick("text", score, names.POST_TEXT)
        found.text = body or self._take("text", titles[:1])
        if not found.text:
            raise self._error("text")
        self._text = text = self._column(found.text)
        beside = [t for t in titles if t.rpartition(".")[0] == text.path.rpartition(".")[0]]
        # Beside a comment, a title is that of what it is about.
        ids = (c for c in columns if c.says(names.IDENTIFIER) and c.filled and not c.says(FOREIGN))
        if body and not any(column.says(names.COMMENT) for column in (text, *ids)):
            found.title = self._take("title", beside[:1])
        if not (self._rows.nested or text.share(".*\n")):
            escapes = text.share(r".*\\n") > max(0.02, 1 / len(self._rows))
            found.escaped_breaks = escapes or found.platform == "Twitter"

    def _choose_time(self) -> None:
        found, columns = self._found, list(self._all.values())
        best = self._pick("time", lambda column: sample.as_time(column, self._text))
        # Under a conventional name, rows without a time are rejected, each with the reason.
        if not (best := best or among(self._free, names.ANY_TIME)[:1]):
            raise self._error("time")
        times = (c for c in columns if sample.as_time(c, self._text))
        fuller = [c.path for c in times if sample.tells_more(self._column(best), c)]
        best = best if self._options.time_field else fuller[:1] or best
        found.time = self._take("time", best)
        crawled = [c for c in columns if c.says(names.CRAWLED)]
        found.crawl_time = [column.path for column in crawled if column.moments]
        timely = (c for c in columns if c.says(names.WHEN, names.WRITTEN) and c not in crawled)
        clocks = [column.path for column in timely if column.share(CLOCK.pattern + "$") > 0.5]
        found.clock = (among(clocks, names.ANY_TIME) or clocks)[:1]

    def _choose_extras(self) -> None:
        extras = {"region": among(self._free, names.REGION)}
        extras["gender"] = among(self._free, names.GENDER)
        for name, pattern in names.COUNTS.items():
            named = [column for column in self._free.values() if column.says(pattern)]
            named.sort(key=lambda column: not column.is_comments(self._text))
            counts = [c.path for c in named if not c.filled or c.share(sample.NUMBER) > 0.2]
            if name == "likes" and "subreddit" in self._all:
                counts = among(self._free, "score ups")
            extras[name] = self._take(name, counts)
        extras |= {name: self._asked(name) for name in self._options.keep}
        self._found.extras = {name: self._take(name, at) for name, at in extras.items() if at}

    def _choose_id(self) -> None:
        found, text = self._found, self._text
        found.id = self._pick("id", lambda column: sample.as_id(column, text))
        ids = self._column(found.id)
        # Where every author has one post, their ids look just the same.
        authors = (sample.as_author(column, text) for column in self._free.values())
        if "id" in found.guessed and len(ids.filled[0]) < 12 and not any(authors):
            raise self._error("id", f"{ids.path!r} or none, if that is the author")
        # Under a thread's real id, a comment would be taken for the post that it is about.
        if (
            sample.is_shared(ids, text)
            and found.platform != names.OWN
            and not self._options.id_field
        ):
            found.thread, found.id = found.id, self._take("id", [])

    def _choose_author(self) -> None:
        found, text = self._found, self._text
        found.author = self._pick("author", lambda c: sample.as_author(c, text), names.AUTHOR)
        if not found.author and self._options.author_field is None:
            likely = [path for path, c in self._free.items() if sample.as_author(c, text) == 1]
            doubt = "If {!r} is the author, name it with --author-field."
            found.doubts = [doubt.format(path) for path in likely[:1]]

    def _is_in_china(self) -> bool:
        """Only Chinese sites spell times as 5分钟前, and a Weibo id tells the time in China."""
        time, ids = self._column(self._found.time), self._column(self._found.id).values
        if self._found.platform == "Weibo" or time.share(r".*[秒钟时天]前|刚刚|[今昨前]天|\d+月"):
            return True
        gaps = sample.gaps(time.moments, {row: weibo_id_time(ids[row]) for row in time.moments})
        return any(abs(gap - 8 * 3600) < 300 for gap in gaps)

    def _pick(self, part: str, score: sample.Score, fallbacks: str = "") -> list[str]:
        """The best column, and those with `fallbacks` names for the rows where it is empty."""
        asked, (conventional, alike) = getattr(self._options, f"{part}_field"), _PARTS[part]
        if asked or (asked == "" and part in ("id", "author")):
            if asked and not self._asked(asked):
                raise self._error(part)
            return self._take(part, self._asked(asked))
        # Values alone are not enough for an odd record among others, nor for an id or an author
        # where the other names mean what they say: that is likelier a place or a label.
        may_guess = self._found.guessed if part in ("id", "author") else not self._earlier
        known = self._earlier.text + self._earlier.time if self._earlier else []
        scores = {column: score(column) for column in self._free.values()}
        ranked = [
            column
            for column in sorted(scores, key=scores.__getitem__, reverse=True)
            if scores[column] > (0 if may_guess or column.rank(conventional) else 1)
            or (scores[column] and column.path in known)
        ]
        if not ranked:
            return []
        best, top = ranked[0], scores[ranked[0]]
        if not best.rank(conventional):
            self._found.guessed += [part] * (top <= 1)
            for other in ranked[1:]:
                if scores[other] > top - 0.4 * min(top, 1) and not alike(best, other):
                    raise self._error(part, f"{best.path!r} or {other.path!r}")
        spare = among([c.path for c in ranked if best.rank(fallbacks) or not c.filled], fallbacks)
        return self._take(part, spare if best.path in spare else [best.path, *spare])

    def _take(self, part: str, paths: list[str]) -> list[str]:
        """Notes the columns that give some row of the sample its value."""
        rows = zip(*(self._column([path]).values for path in paths), strict=True)
        firsts = {next((at for at, value in enumerate(row) if value), -1) for row in rows}
        used = self._found.used | {part: " or ".join(paths[at] for at in sorted(firsts - {-1}))}
        self._found.used = {part: names for part, names in used.items() if names}
        self._free = {path: column for path, column in self._free.items() if path not in paths}
        return paths

    def _column(self, paths: list[str]) -> Column:
        path = paths[0] if paths else ""
        return self._all.get(path) or Column(path, self._rows, self._options.time_format)

    def _asked(self, name: str | None) -> list[str]:
        """The path that the user means: in any letter case, or by its last key alone."""
        if not name:
            return []
        paths = [*flattened(self._rows.dicts()), *self._rows.keys]
        if name in paths or (self._rows.nested and name.split(".")[0] in paths):
            return [name]
        by_key = (p for p in self._found.paths if plain(p.rpartition(".")[2]) == plain(name))
        return [*among(paths, plain(name)), *by_key][:1]

    def _error(self, part: str, doubt: str = "") -> ColumnsError:
        asked = getattr(self._options, f"{part}_field")
        shown = ", ".join(repr(path[:40]) for path in self._found.paths[:30]) or "none"
        if doubt:
            cause = f"the {part} field of {self._source} is unclear: it could be {doubt}"
        elif asked:
            cause = f"{self._source} has no field {asked!r}; its fields are {shown}"
        elif part == "text":
            cause = f"{self._source} has no text field; its fields are {shown}"
        else:
            cause = f"{self._source} has no time field; its fields are {shown}"
        score = ", or use `moodwire score`, which needs no time" * (part == "time" and not doubt)
        error = ColumnsError(f"{cause}; name the right one with --{part}-field{score}")
        error.part, error.paths, error.unclear = part, self._found.paths, bool(doubt)
        error.holds_posts = bool(self._text.rank(names.TEXT)) or self._text.says(names.BODY)
        return error
