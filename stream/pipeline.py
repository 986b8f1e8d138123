"""Scores a batch and stores it. The Faust worker and the embedded default both run this."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from moodwire.model import Scorer
from moodwire.model.labels import LANGUAGES
from moodwire.store import Store
from moodwire.store.rows import ScoredPosts
from moodwire.store.writer import Reject, Writer
from moodwire.store.zones import zone_of
from moodwire.stream.alerts import AlertWatcher
from moodwire.stream.post import DEFAULT_DATASET, Deletion, Item, Post


class Pipeline:
    """A `delivery.Sink`. Posts that name no dataset, and all rejects, go to `dataset`."""

    def __init__(self, store: Store, scorer: Scorer, dataset: str = DEFAULT_DATASET) -> None:
        self._alerts = AlertWatcher(store)
        self._writer = Writer(store)
        self._scorer = scorer
        self._dataset = dataset
        self._models = [
            scorer.models[lang].name if lang in scorer.models else "" for lang in LANGUAGES
        ]

    def send(self, batch: Sequence[Item]) -> None:
        """Safe to repeat after a failure. The aggregates follow at the next `flush`."""
        posts: defaultdict[str, list[Post]] = defaultdict(list)
        deleted: defaultdict[str, list[str]] = defaultdict(list)
        rejects: list[Reject] = []
        for item in batch:
            if isinstance(item, Post):
                posts[item.dataset or self._dataset].append(item)
            elif isinstance(item, Deletion):
                deleted[item.dataset or self._dataset].append(item.id)
            else:
                rejects.append(item)
        for dataset, group in posts.items():
            self._writer.write_posts(dataset, _proposed_zone(group), self._score(group))
        for dataset, ids in deleted.items():
            self._writer.delete_posts(dataset, ids)
        if rejects:
            self._writer.write_rejects(self._dataset, rejects)

    def flush(self) -> None:
        self._writer.commit()
        self._alerts.wake()

    def close(self) -> None:
        try:
            self._writer.close()
        finally:
            self._alerts.close()

    def _score(self, posts: list[Post]) -> ScoredPosts:
        ids, times, texts, authors, langs, _, _, reposts, metas = zip(*posts, strict=True)
        scores = self._scorer.score_columns(texts, declared=langs)
        return ScoredPosts(
            ids, times, authors, reposts, langs, texts, metas, **vars(scores), models=self._models
        )


def _proposed_zone(posts: list[Post]) -> str:
    """The zone for a new dataset: the one that its first post names or carries, else UTC."""
    first = posts[0]
    carried = zone_of(first.created_at) if isinstance(first.created_at, datetime) else None
    return first.timezone or carried or "UTC"
