"""The bi-sense paper's Figure 4: emoji senses laid out by t-SNE."""

from pathlib import Path

import numpy as np
from emoji import demojize
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from torch import Tensor

from moodwire.model.networks.vocabulary import Vocabulary

_POSITIVE, _NEGATIVE, _DIFFERENCE = "#0072B2", "#D55E00", "#666666"
_MOST_EMOJI = 40


def draw_senses(vocabulary: Vocabulary, vectors: Tensor, emojis: list[str], path: Path) -> None:
    """Points are labelled by name: matplotlib cannot count on a font with emoji."""
    emojis = [emoji for emoji in emojis if vocabulary.emoji_ids(emoji)][:_MOST_EMOJI]
    rows = np.array([vocabulary.emoji_ids(emoji)[0] for emoji in emojis])
    names = [demojize(emoji, ("", "")).replace("_", " ")[:24] for emoji in emojis]
    positive, negative = vectors[rows + 1].numpy(), vectors[rows + 2].numpy()
    panels = {
        "Both senses (blue positive, orange negative)": [
            (positive, _POSITIVE),
            (negative, _NEGATIVE),
        ],
        "Positive sense": [(positive, _POSITIVE)],
        "Negative sense": [(negative, _NEGATIVE)],
        "Positive − negative": [(positive - negative, _DIFFERENCE)],
    }
    figure = Figure(figsize=(14, 11), layout="constrained")
    for axes, (title, groups) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        points = np.concatenate([group for group, _ in groups])
        if len(points) > 2:
            layout = TSNE(perplexity=min(10, len(points) - 1), metric="cosine", random_state=0)
            points = layout.fit_transform(points)
        for placed, (_, colour) in zip(np.split(points[:, :2], len(groups)), groups, strict=True):
            axes.scatter(*placed.T, color=colour, s=18)
            for name, place in zip(names, placed, strict=True):
                axes.annotate(name, place, (3, 3), textcoords="offset points", fontsize=6.5)
        axes.margins(0.12)
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(path, dpi=90)
