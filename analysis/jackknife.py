"""Variances that allow for posts being alike within an author and within a day."""

import numpy as np

from moodwire.store.queries.tallies import Floats

# With fewer clusters than this, their spread says nothing.
MIN_CLUSTERS = 3


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    quotient: Floats = top / np.where(bottom > 0, bottom, np.nan)
    return quotient


def moves(hits: Floats, posts: Floats) -> Floats:
    """How far the share moves when each cluster, along the last axis, is left out."""
    all_hits, all_posts = hits.sum(-1, keepdims=True), posts.sum(-1, keepdims=True)
    return ratio(all_hits - hits, all_posts - posts) - ratio(all_hits, all_posts)


def variance(shifts: Floats, clusters: Floats | int) -> Floats:
    """From `moves`, and the number of clusters that have posts."""
    result: Floats = (shifts**2).sum(-1) * (clusters - 1) / np.maximum(clusters, 1)
    return result
