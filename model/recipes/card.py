"""The card of a shipped model: its template in cards/, with the data and figures filled in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from string import Template

import numpy as np

from moodwire.model import files
from moodwire.model.recipes.teachers import Workshop
from moodwire.model.scorer import Scorer
from moodwire.model.training.card import figures_table, markdown_table, measure
from moodwire.model.training.examples import Examples

_TEMPLATES = Path(__file__).parent / "cards"
# The one test set of each language that tells the most emotions apart.
_BY_EMOTION = {"zh": "nlpcc2014.test", "en": "goemotions.test"}


def write_card(
    model: files.SavedModel, shop: Workshop, made: Sequence[Examples], device: str
) -> None:
    recipe, corpus, scorer = shop.recipe, shop.corpus, Scorer(model.folder, device)
    counts = [*map(len, corpus.labelled), *map(len, corpus.unlabelled.values())]
    sources = zip((*recipe.labelled, *recipe.unlabelled), counts, strict=True)
    tests = [part for examples in corpus.test for part in _reported_parts(examples)]
    (detailed,) = (examples for examples in corpus.test if examples.name == _BY_EMOTION[model.lang])
    classes = measure(scorer, detailed, None)["emotion"].per_class()
    text = Template((_TEMPLATES / f"{model.lang}.md").read_text("utf-8")).substitute(
        name=model.name,
        data=markdown_table(
            ["set", "posts used", "by", "terms"],
            [(source.name, f"{count:,}", source.credit, source.terms) for source, count in sources],
        ),
        made=markdown_table(["model-labelled", "posts"], [(s.name, f"{len(s):,}") for s in made]),
        figures=figures_table(scorer, tests, None),
        by_emotion=markdown_table(
            ["emotion", "precision", "recall", "F1", "posts"],
            [
                (name, *(f"{row[key]:.3f}" for key in ("precision", "recall", "f1")), row["posts"])
                for name, row in classes.items()
            ],
        ),
    )
    (model.folder / files.CARD).write_text(text, "utf-8")


def _reported_parts(examples: Examples) -> list[Examples]:
    if not examples.name.startswith("novak"):
        return [examples]
    with_emoji = examples.take(np.flatnonzero([bool(post.emojis) for post in examples.posts]))
    return [examples, replace(with_emoji, name=f"{examples.name}, with emoji")]
