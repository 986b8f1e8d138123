"""The models that label unlabelled posts for a shipped one. Each result is kept in `work`."""

import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import orjson
import torch
from torch import Tensor

from moodwire.model import files
from moodwire.model.moods import Floats
from moodwire.model.networks import network_class
from moodwire.model.networks.base import Network
from moodwire.model.networks.lstm import LSTMNetwork
from moodwire.model.networks.recurrence import Shape
from moodwire.model.networks.vocabulary import EMOJI_MARKS, SPECIAL, Vocabulary
from moodwire.model.recipes.corpus import Corpus
from moodwire.model.recipes.settings import Recipe
from moodwire.model.text.parse import Parsed
from moodwire.model.training.composition import composed
from moodwire.model.training.fit import Schedule, fit

log = logging.getLogger(__name__)

_POSTS_PER_FILE = 2000


@dataclass(frozen=True)
class Workshop:
    recipe: Recipe
    lang: str
    corpus: Corpus
    work: Path
    device: torch.device
    on_step: Callable[[int, int], None]

    def new_lstm(self, vocabulary: Vocabulary, vectors: Tensor, shape: Shape) -> LSTMNetwork:
        kind = network_class(self.recipe.network)
        assert issubclass(kind, LSTMNetwork)
        return kind(vocabulary, shape).start_from(vectors).to(self.device)

    def kept(self, name: str, train: Callable[[Path], Network]) -> Network:
        """The model of that name; `train` makes it if need be, given a checkpoint's path."""
        folder = self.work / name
        if not (folder / files.MANIFEST).exists():
            log.info("training %s", name)
            torch.manual_seed(0)
            files.save(train(self.work / f"{name}.checkpoint"), folder)
        network = files.SavedModel.at(folder).load()
        network.freeze(self.device)
        return network


def transformer_teacher(shop: Workshop) -> Network:
    def train(checkpoint: Path) -> Network:
        from moodwire.model.networks.transformer import Transformer

        recipe = shop.recipe
        sources = [
            replace(examples.split(source.for_transformer)[0], own_prior=False)
            for source, examples in zip(recipe.labelled, shop.corpus.labelled, strict=True)
            if source.for_transformer
        ]
        network = Transformer.pretrained(
            shop.lang, recipe.transformer_base, recipe.transformer_frozen_share
        )
        fit(network.to(shop.device), sources, recipe.transformer_schedule, checkpoint, shop.on_step)
        return network

    return shop.kept("transformer", train)


def lstm_teacher(shop: Workshop, number: int, vocabulary: Vocabulary, vectors: Tensor) -> Network:
    """Trained on every labelled set, and then on the cleanest alone."""
    shape, by_character = shop.recipe.lstm_teachers[number]

    def train(checkpoint: Path) -> Network:
        rows = [
            row
            for row, entry in enumerate(vocabulary.entries)
            if not by_character
            or len(entry) == 1
            or entry.isascii()
            or entry.startswith(SPECIAL + EMOJI_MARKS)
        ]
        own = Vocabulary(shop.lang, [vocabulary.entries[row] for row in rows])
        network = shop.new_lstm(own, vectors[rows], shape)
        labelled = shop.corpus.labelled
        with composed(network):
            fit(network, labelled, Schedule(2, 4e-3, seed=number), on_step=shop.on_step)
            if len(clean := [source for source in labelled if source.weight == 1]) < len(labelled):
                fit(network, clean, Schedule(2, 2e-3, 64, number), on_step=shop.on_step)
        return network

    return shop.kept(f"lstm-{number}", train)


def posts_to_teach(shop: Workshop) -> list[Parsed]:
    """Short posts from every source, shuffled: a transformer's time goes by length."""
    path = shop.work / "posts.json"
    if not path.exists():
        recipe, random = shop.recipe, np.random.default_rng(0)
        posts = []
        for group in (*(s.posts for s in shop.corpus.labelled), *shop.corpus.unlabelled.values()):
            short = [post for post in group if 0 < len(post.words) <= recipe.taught_characters]
            posts += [
                short[row]
                for row in random.permutation(len(short))[: recipe.taught_from_one_source]
            ]
        # A third lose their emoji, or the network would meet few tweets without any.
        chosen = [
            (posts[row].words, posts[row].emojis if row % 3 else [])
            for row in random.permutation(len(posts))
        ]
        path.write_bytes(orjson.dumps(chosen))
    return [Parsed(*post) for post in orjson.loads(path.read_bytes())][: shop.recipe.taught_posts]


def transformer_moods(shop: Workshop, posts: Sequence[Parsed]) -> Floats:
    """Hours of work on a CPU, so it is saved as it goes."""
    starts = range(0, len(posts), _POSTS_PER_FILE)
    paths = [shop.work / f"moods-{start}.npy" for start in starts]
    if not all(path.exists() for path in paths):
        teacher = _quantized(transformer_teacher(shop))
        for start, path in zip(starts, paths, strict=True):
            if not path.exists():
                moods = teacher.predict(teacher.encode(posts[start : start + _POSTS_PER_FILE]))
                np.save(shop.work / "partial.npy", moods)
                (shop.work / "partial.npy").replace(path)
            shop.on_step(start, len(posts))
    return np.concatenate([np.load(path) for path in paths])


def _quantized(network: Network) -> Network:
    """Twice as fast on a CPU. Not for scoring: a post's result then depends on its batch."""
    if network.shift.device.type == "cpu":
        with warnings.catch_warnings(action="ignore"):
            quantization = torch.ao.quantization
            settings = {torch.nn.Linear: quantization.per_channel_dynamic_qconfig}
            quantization.quantize_dynamic(network.body, settings, inplace=True)
    return network
