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
from moodwire.model.labels import MOODS
from moodwire.model.moods import Floats
from moodwire.model.networks import network_class
from moodwire.model.networks.base import Network
from moodwire.model.networks.lstm import LSTMNetwork
from moodwire.model.networks.recurrence import Shape
from moodwire.model.networks.vocabulary import EMOJI_MARKS, SPECIAL, Vocabulary
from moodwire.model.recipes.corpus import Corpus
from moodwire.model.recipes.settings import Recipe, Round
from moodwire.model.text.parse import Parsed
from moodwire.model.training.composition import composed
from moodwire.model.training.examples import Examples
from moodwire.model.training.fit import Schedule, fit
from moodwire.model.training.states import condensed

log = logging.getLogger(__name__)

Labeller = Callable[[Sequence[Parsed]], Floats]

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
    teacher = shop.recipe.transformer

    def train(checkpoint: Path) -> Network:
        from moodwire.model.networks.transformer import Transformer

        sources = [
            replace(examples.split(teacher.trained_on[source.name])[0], own_prior=False)
            for source, examples in zip(shop.recipe.labelled, shop.corpus.labelled, strict=True)
            if source.name in teacher.trained_on
        ]
        network = Transformer.pretrained(shop.lang, teacher.base, teacher.frozen_share)
        fit(network.to(shop.device), sources, teacher.schedule, checkpoint, shop.on_step)
        return network

    return shop.kept("transformer", train)


def _lstm_teacher(shop: Workshop, number: int, vocabulary: Vocabulary, vectors: Tensor) -> Network:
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


def lstm_teachers(shop: Workshop, vocabulary: Vocabulary, vectors: Tensor) -> Labeller:
    numbers = range(len(shop.recipe.lstm_teachers))
    lstms = [_lstm_teacher(shop, number, vocabulary, vectors) for number in numbers]
    return lambda posts: np.mean([lstm.predict(lstm.encode(posts)) for lstm in lstms], axis=0)


def splitter(
    shop: Workshop, vocabulary: Vocabulary, vectors: Tensor, pairs: Sequence[Examples]
) -> Labeller:
    """Knows only which of two close emotions a post has."""

    def train(checkpoint: Path) -> Network:
        network = shop.new_lstm(vocabulary, vectors, shop.recipe.lstm_teachers[0][0])
        with composed(network):
            fit(network, pairs, Schedule(2, 4e-3), checkpoint, shop.on_step)
        return network

    network = shop.kept("splitter", train)
    return lambda posts: network.predict(network.encode(posts))


def posts_to_teach(shop: Workshop, turn: Round, taken: set[str], lstms: Labeller) -> list[Parsed]:
    """Short posts whose words are not among those `taken`, shuffled."""
    path = shop.work / turn.name / "posts.json"
    if not path.exists():
        random, main_task, posts = np.random.default_rng(0), shop.corpus.labelled[0].tasks[0], []
        for name, count in turn.posts.items():
            free = [
                post
                for post in shop.corpus.posts[name]
                if 0 < len(post.words) <= turn.most_characters and post.words not in taken
            ]
            drawn = [free[row] for row in random.permutation(len(free))[: count * turn.hardest_of]]
            # A third lose their emoji, or the network would meet few tweets without any.
            drawn[::3] = [Parsed(post.words, []) for post in drawn[::3]]
            certainty = main_task.class_probabilities(lstms(drawn)).max(1)
            posts += [drawn[row][:2] for row in np.argsort(certainty)[:count]]
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(orjson.dumps([posts[row] for row in random.permutation(len(posts))]))
    return [Parsed(*post) for post in orjson.loads(path.read_bytes())]


def transformer_readings(
    shop: Workshop, turn: Round, posts: Sequence[Parsed]
) -> tuple[Floats, Floats | None]:
    """Each post's moods, and its state if the round says so. Saved as it goes: it takes hours."""
    starts, folder = range(0, len(posts), _POSTS_PER_FILE), shop.work / turn.name
    paths = [folder / f"{start}.npy" for start in starts]
    if not all(path.exists() for path in paths):
        network = _quantized(transformer_teacher(shop))
        log.info("labelling %d posts", len(posts))
        for start, path in zip(starts, paths, strict=True):
            if not path.exists():
                read = _moods_and_states(network, posts[start : start + _POSTS_PER_FILE])
                np.save(folder / "partial.npy", read if turn.with_states else read[:, : len(MOODS)])
                (folder / "partial.npy").replace(path)
            shop.on_step(start, len(posts))
    moods, states = np.hsplit(np.concatenate([np.load(path) for path in paths]), [len(MOODS)])
    return moods, condensed(states) if turn.with_states else None


@torch.inference_mode()
def _moods_and_states(network: Network, posts: Sequence[Parsed]) -> Floats:
    encoded = network.encode(posts)
    by_length = np.argsort(encoded.lengths)
    batches = np.array_split(by_length, len(posts) // network.batch_size + 1)
    states = torch.cat([network.features(encoded.take(rows)) for rows in batches])
    read: Floats = torch.cat([network.logits(states).softmax(1), states], dim=1).cpu().numpy()
    return read[np.argsort(by_length)]


def _quantized(network: Network) -> Network:
    """Faster on a CPU. Not for scoring: a post's result then depends on its batch."""
    if network.shift.device.type == "cpu":
        quantization = torch.ao.quantization
        # Not the steps that narrow: their inputs have outliers, which in RoBERTa drown the rest.
        settings = {
            name: quantization.per_channel_dynamic_qconfig
            for name, part in network.named_modules()
            if isinstance(part, torch.nn.Linear) and part.in_features <= part.out_features
        }
        with warnings.catch_warnings(action="ignore"):
            quantization.quantize_dynamic(network, settings, inplace=True)
    return network
