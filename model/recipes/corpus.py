"""Reads a recipe's files, keeping everything held out away from training."""

import gzip
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import orjson

from moodwire.model.recipes.settings import Recipe
from moodwire.model.text.language import detect_language
from moodwire.model.text.parse import Parsed, parse
from moodwire.model.training.examples import LABEL_FIELDS, Examples
from moodwire.model.training.overlap import HeldOut

_SUFFIX = ".jsonl.gz"


@dataclass(frozen=True)
class Corpus:
    labelled: list[Examples]
    validation: list[Examples]
    test: list[Examples]
    unlabelled: dict[str, list[Parsed]]

    @property
    def posts(self) -> dict[str, list[Parsed]]:
        """All that may be trained on, by source."""
        return {s.name.removesuffix(".train"): s.posts for s in self.labelled} | self.unlabelled


def read_corpus(recipe: Recipe, lang: str, data: Path) -> Corpus:
    folder = data / "labelled" / lang
    validation, test = (
        [_labelled(path) for path in sorted(folder.glob(f"*.{part}{_SUFFIX}"))]
        for part in ("val", "test")
    )
    held_out = HeldOut(lang, (post for examples in validation + test for post in examples.posts))
    labelled = []
    for source in recipe.labelled:
        examples = _labelled(folder / f"{source.name}.train{_SUFFIX}", source.field)
        if source.held_out:
            held, examples = examples.split(source.held_out)
            validation.append(replace(held, name=f"{source.name}.val"))
        examples = examples.take(held_out.unrelated(examples.posts))
        labelled.append(replace(examples, weight=source.weight, own_prior=source.own_prior))
    unlabelled = {}
    for source in recipe.unlabelled:
        parsed = (
            parse(row["text"]) for row in _rows(data / "unlabelled" / f"{source.name}{_SUFFIX}")
        )
        distinct = {post.words[:80].lower(): post for post in parsed}.values()
        posts = [post for post in distinct if detect_language(post) == lang]
        unlabelled[source.name] = [posts[row] for row in held_out.unrelated(posts)]
    return Corpus(labelled, validation, test, unlabelled)


def _labelled(path: Path, field: str | None = None) -> Examples:
    name = path.name.removesuffix(_SUFFIX)
    return Examples.labelled(name, _rows(path), [field] if field else LABEL_FIELDS)


def _rows(path: Path) -> list[dict[str, Any]]:
    return [orjson.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
