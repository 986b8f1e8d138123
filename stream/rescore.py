"""Sends a dataset's stored posts through the pipeline again, with another model."""

from collections.abc import Callable
from contextlib import closing

from moodwire.model import Scorer
from moodwire.model.helpers import Helpers
from moodwire.store import Store
from moodwire.store.datasets import generation
from moodwire.store.stored_posts import stored_posts
from moodwire.store.upkeep import require_dataset
from moodwire.stream.delivery import Summary, deliver
from moodwire.stream.pipeline import Pipeline
from moodwire.stream.post import Post


def rescore(
    store: Store,
    dataset: str,
    scorer: Scorer,
    on_flush: Callable[[Summary], None],
    helpers: Helpers | None = None,
) -> int:
    """Returns the number of posts. Counts stay whole throughout; if interrupted, run it again."""
    require_dataset(store, dataset)
    generation(store, dataset, [model.name for model in scorer.models.values()], renew=True)
    posts = (
        Post(p.id, p.created_at, p.text, p.author, p.lang, is_repost=p.is_repost, meta=p.meta)
        for p in stored_posts(store, dataset)
    )
    with closing(Pipeline(store, scorer, dataset, helpers)) as pipeline:
        return deliver(posts, pipeline, on_flush).posts
