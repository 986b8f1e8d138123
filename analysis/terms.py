"""The words, hashtags and emoji behind a change."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from moodwire.analysis.alerts import alert_posts
from moodwire.analysis.comparison import Comparison
from moodwire.analysis.shares import ratio
from moodwire.analysis.timeline import day_start
from moodwire.model.moods import Indices
from moodwire.model.text.parse import parse_column, text_column
from moodwire.model.text.stop_words import STOP_WORDS
from moodwire.model.text.tokens import tokenize
from moodwire.store.queries.alerts import VOLUME, Alert
from moodwire.store.queries.posts import StoredPost, sample
from moodwire.store.queries.reader import Reader
from moodwire.store.queries.selection import Selection
from moodwire.store.queries.tallies import Floats, Method, Tally, tally
from moodwire.store.queries.themes import without_hidden

SHIFT_POSTS = 15_000
_ALERT_POSTS, _FEWEST_USUAL_POSTS = 1000, 30
_HASHTAGS = {"zh": re.compile(r"#[^#\s][^#\n]{0,39}#"), "en": re.compile(r"#\w+")}
_STRING_LISTS = pa.list_(pa.string())
_MIN_AUTHORS = 3
# A term that is only as common as ever, such as a topic's own keyword, explains nothing.
_MIN_RISE = 1.25
# Leaving out a term that nearly every post has would say more about the few other posts.
_MAX_USE = 0.75


class Term(NamedTuple):
    text: str
    kind: str  # word, hashtag or emoji


class Shift(NamedTuple):
    """`effect` is the change from A to B, less what it is without the posts that have the term."""

    term: Term
    effect: float
    # The share of each side's posts that have the term, and the measure's share among those.
    use_a: float
    use_b: float
    share_a: float
    share_b: float


class TermUse(NamedTuple):
    """Which posts have which terms: `posts[i]` has `terms[positions[i]]`. No pair repeats."""

    terms: list[Term]
    posts: Indices
    positions: Indices


def term_use(posts: Sequence[StoredPost]) -> TermUse:
    """The emoji, hashtags and words of the posts."""
    everyone, languages = np.arange(len(posts)), np.array([post.lang for post in posts])
    found = {"emoji": [(everyone, pa.array([post.emojis for post in posts], _STRING_LISTS))]}
    for lang, hashtag in _HASHTAGS.items():
        if len(rows := everyone[languages == lang]):
            texts = text_column([posts[row].text for row in rows])
            written = parse_column(texts).words.to_pylist()
            tags = [[tag.lower() for tag in hashtag.findall(words)] for words in written]
            tokens = tokenize(lang, [hashtag.sub(" ", words) for words in written])
            found.setdefault("hashtag", []).append((rows, pa.array(tags, _STRING_LISTS)))
            found.setdefault("word", []).append((rows, tokens))
    terms: list[Term] = []
    pairs = []
    for kind, parts in found.items():
        lists = pa.concat_arrays([strings for _, strings in parts])
        owners = np.concatenate([rows for rows, _ in parts])[lists.value_parent_indices()]
        used = lists.flatten().dictionary_encode()
        names = used.dictionary.to_pylist()
        telling = np.array([kind != "word" or _is_telling(name) for name in names], bool)
        codes = used.indices.to_numpy().astype(np.int64)
        pairs.append(((len(terms) + codes) * len(posts) + owners)[telling[codes]])
        terms += (Term(name, kind) for name in names)
    positions, owners = np.divmod(_distinct(np.concatenate(pairs)), max(len(posts), 1))
    return TermUse(terms, owners, positions)


def posts_with(term: Term, posts: Sequence[StoredPost]) -> list[StoredPost]:
    use = term_use(posts)
    is_it = np.array([each == term for each in use.terms], bool)
    return [posts[row] for row in use.posts[is_it[use.positions]]]


def scored_sample(
    reader: Reader, selection: Selection, counted: Tally, size: int = SHIFT_POSTS
) -> list[StoredPost]:
    """`counted` is the selection's daily tally."""
    kept = counted.periods >= day_start(reader.extent(selection.dataset).kept_from)
    matching = int(counted["scored"][kept].sum())
    return [post for post in sample(reader, selection, size, matching) if post.polarity]


def side_samples(reader: Reader, main: Comparison) -> tuple[list[StoredPost], list[StoredPost]]:
    a, b = main.sides
    return scored_sample(reader, a, main.a), scored_sample(reader, b, main.b)


def word_shift(
    a: Sequence[StoredPost], b: Sequence[StoredPost], label: str, method: Method, limit: int = 24
) -> list[Shift]:
    """The terms whose effects are largest and stand clear of chance, the change's drivers first."""
    if not a or not b:
        return []
    both = [*a, *b]
    use, scores = term_use(both), np.array([_score(post, label, method) for post in both])
    side_a, side_b = (_side(use, scores, own) for own in (slice(len(a)), slice(len(a), None)))
    effects = side_b.pull - side_a.pull
    clear = effects**2 > 4 * (side_a.noise + side_b.noise)
    clear &= np.maximum(side_a.use, side_b.use) <= _MAX_USE
    clear &= _authors_using(use, both)[0] >= _MIN_AUTHORS
    figures = np.c_[effects, side_a.use, side_b.use, side_a.share, side_b.share]
    found = [Shift(use.terms[n], *figures[n].tolist()) for n in np.flatnonzero(clear)]
    found.sort(key=lambda shift: (-abs(shift.effect), shift.term))
    # Most of the room goes to what made the change, and the rest to what held it back.
    change = scores[len(a) :].mean() - scores[: len(a)].mean()
    spare = set([shift.term for shift in found if shift.effect * change < 0][limit // 3 :])
    shown = [shift for shift in found if shift.term not in spare][:limit]
    return sorted(shown, key=lambda shift: shift.effect, reverse=bool(change >= 0))


def rising_terms(
    now: Sequence[StoredPost], usual: Sequence[StoredPost], limit: int = 8
) -> list[Term]:
    """The terms that more of the authors use now than usually."""
    (count, authors), (usual_count, usual_authors) = _by_author(now), _by_author(usual)

    def rise(term: Term) -> float:
        shares = count[term] / authors, (usual_count[term] + 0.5) / (usual_authors + 1)
        return float(shares[0] * np.log(shares[0] / shares[1] / _MIN_RISE))

    rises = {term: rise(term) for term, users in count.items() if users >= _MIN_AUTHORS}
    return sorted((t for t in rises if rises[t] > 0), key=lambda t: (-rises[t], t))[:limit]


def alert_terms(reader: Reader, dataset: str, alert: Alert) -> list[Term]:
    """What stands out in an alert's posts; for a rising share, in those that have its label."""
    if not (selections := alert_posts(reader.store, dataset, alert)):
        return []

    def drawn(selection: Selection) -> list[StoredPost]:
        return scored_sample(reader, selection, tally(reader, selection), _ALERT_POSTS)

    now, usual = map(drawn, selections)
    if len(usual) < _FEWEST_USUAL_POSTS:  # A subject that is new stands out from all the others.
        usual = drawn(without_hidden(reader.store, selections[1].time_only))
    if alert.rising and alert.measure != VOLUME:
        now = [post for post in now if alert.measure in (post.emotion, post.polarity)] or now
    return rising_terms(now, usual)


class _Side(NamedTuple):
    """Figures for each term."""

    # The share of the posts that have it, and the measure's share among those.
    use: Floats
    share: Floats
    # The measure's share with those posts less its share without them, and the variance of that.
    pull: Floats
    noise: Floats


def _side(use: TermUse, scores: Floats, own: slice) -> _Side:
    is_own = np.zeros(len(scores))
    is_own[own] = 1
    excess = (scores - scores[own].mean()) * is_own

    def summed(values: Floats) -> Floats:
        return np.bincount(use.positions, values[use.posts], len(use.terms)).astype(np.float64)

    having = summed(is_own)
    rest = is_own.sum() - having
    return _Side(
        having / is_own.sum(),
        ratio(summed(scores * is_own), having),
        ratio(summed(excess), rest),
        ratio(summed(excess**2), rest**2),
    )


def _score(post: StoredPost, label: str, method: Method) -> float:
    if method == "probability":
        return post.probability(label)
    return float(label in (post.polarity, post.emotion))


def _authors_using(use: TermUse, posts: Sequence[StoredPost]) -> tuple[Indices, int]:
    """How many authors use each term, and how many authors there are."""
    known: dict[str | int, int] = {}
    authors = np.array([known.setdefault(p.author or p.key, len(known)) for p in posts], np.int64)
    pairs = _distinct(use.positions * len(known) + authors[use.posts])
    return np.bincount(pairs // max(len(known), 1), minlength=len(use.terms)), len(known)


def _by_author(posts: Sequence[StoredPost]) -> tuple[Counter[Term], int]:
    use = term_use(posts)
    users, authors = _authors_using(use, posts)
    return Counter(dict(zip(use.terms, users.tolist(), strict=True))), authors


def _distinct(values: Indices) -> Indices:
    """Sorted. For many values this is several times quicker than `np.unique`."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) > 0]


def _is_telling(token: str) -> bool:
    """A lone Chinese character is nearly always grammar."""
    return len(token) > 1 and token[0].isalpha() and token not in STOP_WORDS
