"""Starting vectors for words, emoji and emoji senses."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from moodwire.model.moods import Indices
from moodwire.model.networks.lstm import INITIAL_SPREAD, LSTMNetwork
from moodwire.model.networks.vocabulary import EMOJI_MARKS, SPECIAL, Vocabulary
from moodwire.model.text.parse import Parsed
from moodwire.model.training.weak_labels import frequent_emojis

log = logging.getLogger(__name__)

# fastText builds a word from its letters. Emoji rows get a private character each, or all that
# share a mark would start alike.
_PRIVATE_CHARACTERS = 0xF0000


class _Sentences:
    """Each post's words, with its emoji among them: once plain, and once in the post's sense."""

    def __init__(self, vocabulary: Vocabulary, posts: Sequence[Parsed], signs: Indices) -> None:
        self.names = np.array(
            [
                chr(_PRIVATE_CHARACTERS + row) if entry.startswith(EMOJI_MARKS + SPECIAL) else entry
                for row, entry in enumerate(vocabulary.entries)
            ],
            object,
        )
        self.two_senses = {
            row for emoji in frequent_emojis(posts, signs) for row in vocabulary.emoji_ids(emoji)
        }
        self._posts = vocabulary.encode(posts)
        self._signs = signs

    def __iter__(self) -> Iterator[list[str]]:
        words, emojis = self._posts.words, self._posts.emojis
        rows = np.column_stack([words.starts, words.lengths, emojis.starts, emojis.lengths])
        for index in np.random.default_rng(0).permutation(len(rows)):
            start, length, emoji_start, emoji_count = rows[index].tolist()
            ids = words.values[start + 1 : start + length].tolist()
            for row in emojis.values[emoji_start : emoji_start + emoji_count].tolist():
                # Apart, so that a sense is learned from the words and not from its own emoji.
                ids.append(row)
                if self._signs[index] and row in self.two_senses:
                    ids.insert(len(ids) // 2, row + (1 if self._signs[index] > 0 else 2))
            yield self.names[ids].tolist()


def fasttext_vectors(
    vocabulary: Vocabulary, posts: Sequence[Parsed], signs: Indices, size: int, epochs: int = 3
) -> Tensor:
    """Skip-gram fastText. `signs` gives each post's weak sense: 1, -1, or 0 for unknown.

    An emoji too rare in either sense starts with its plain vector for both.
    """
    from gensim.models import FastText

    log.info("training fastText on %d posts", len(posts))
    sentences = _Sentences(vocabulary, posts, signs)
    shortest, longest = (1, 1) if vocabulary.lang == "zh" else (4, 5)
    model = FastText(
        sentences, vector_size=size, sg=1, epochs=epochs, alpha=0.05, sample=1e-4, min_count=1,
        min_n=shortest, max_n=longest, bucket=200_000, workers=1, seed=0,
    )  # fmt: skip
    vectors = torch.from_numpy(np.stack([model.wv[name] for name in sentences.names]))
    for emoji in vocabulary.emojis:
        (row,) = vocabulary.emoji_ids(emoji)
        if row not in sentences.two_senses:
            vectors[row + 1 : row + 3] = vectors[row]
    return _standardized(vectors)


def transformer_vectors(vocabulary: Vocabulary, base: str, size: int) -> Tensor:
    """The mean input embedding of each entry's pieces in a pretrained model, cut down by PCA."""
    from moodwire.model.networks.transformer import Transformer

    network = Transformer.pretrained(vocabulary.lang, base)
    spelled = []
    for entry in vocabulary.entries:
        mark = next((mark for mark in EMOJI_MARKS if entry.startswith(mark)), None)
        post = Parsed("", [entry.removeprefix(mark)]) if mark else Parsed(entry, [])
        spelled.append(" " + network.spell_out(post).strip("[]"))
    pieces = network.tokenizer.encode_batch(spelled, add_special_tokens=False)
    table = network.body.get_input_embeddings().get_parameter("weight")
    vectors = torch.stack([table[piece.ids or [0]].mean(0) for piece in pieces])
    vectors -= vectors.mean(0)
    axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -size:]
    return _standardized(vectors @ axes)


def carried_over(source: LSTMNetwork, vocabulary: Vocabulary) -> Tensor:
    """The source's vectors, then for each added entry the mean of how the source reads it."""
    known = source.vectors.detach()
    added = vocabulary.entries[len(known) :]
    means = [known[source.vocabulary.token_ids(entry)].mean(0, keepdim=True) for entry in added]
    return torch.cat([known, *means])


def _standardized(vectors: Tensor) -> Tensor:
    """Centred, and each of the length that a random start would have."""
    unit = torch.nn.functional.normalize(vectors - vectors.mean(0), dim=1)
    return unit * float(INITIAL_SPREAD * vectors.shape[1] ** 0.5)
