"""Why a post got its score."""

from dataclasses import dataclass

import numpy as np
import torch

from moodwire.model.networks.base import Network
from moodwire.model.networks.bisense import (
    SENSES,
    AttentionEmojiLSTM,
    MultiLevelAttentionLSTM,
    WordGuidedAttentionLSTM,
)
from moodwire.model.networks.encoded import Encoded
from moodwire.model.networks.vocabulary import MAX_EMOJIS, MAX_WORDS
from moodwire.model.scorer import Scorer, read_posts
from moodwire.model.scores import Score
from moodwire.model.text.parse import Parsed, parse
from moodwire.model.text.tokens import TOKENIZERS
from moodwire.model.usage import lean


@dataclass(frozen=True)
class Word:
    text: str
    # P(positive) − P(negative), less what it would be without this word.
    effect: float
    # In WATT-BiE-LSTM, the weight that this word gives to the emoji's positive sense. In
    # ATT-E-LSTM and MATT-BiE-LSTM, its share of the emoji's attention. Otherwise None.
    attention: float | None


@dataclass(frozen=True)
class Emoji:
    text: str
    effect: float
    # From 0 to 1, in networks that choose between two senses. Otherwise None.
    positive_sense: float | None

    @property
    def sense(self) -> str | None:
        if self.positive_sense is None:
            return None
        return "positive" if self.positive_sense >= 0.5 else "negative"


@dataclass(frozen=True)
class Explanation:
    score: Score
    # Both are empty for a post in another language.
    words: list[Word]
    emojis: list[Emoji]


def explain(scorer: Scorer, text: str, lang: str | None = None) -> Explanation:
    (score,) = scorer.score([text], lang)
    if score["polarity"] is None:
        return Explanation(score, [], [])
    network, post = scorer.network(score["lang"]), parse(text)
    chunks = TOKENIZERS[network.lang].chunks(post.words)
    shown = [index for index, chunk in enumerate(chunks) if chunk.strip()][:MAX_WORDS]
    emojis = list(dict.fromkeys(post.emojis))[:MAX_EMOJIS]
    # A space keeps the neighbours of a missing Chinese word from joining into a new one.
    join = "".join if network.lang == "zh" else " ".join
    without = [Parsed(join([*chunks[:i], " ", *chunks[i + 1 :]]).strip(), emojis) for i in shown]
    without += [Parsed(post.words, [e for e in emojis if e != emoji]) for emoji in emojis]
    leans = lean(read_posts(network, [post, *without])[0])
    effects = (leans[0] - leans[1:]).tolist()
    words = [chunks[index] for index in shown]
    with torch.inference_mode():
        attention = _word_attention(network, post, words)
        senses = [_positive_sense(network, Parsed(post.words, [emoji])) for emoji in emojis]
    return Explanation(
        score,
        list(map(Word, words, effects, attention)),
        list(map(Emoji, emojis, effects[len(words) :], senses)),
    )


def _word_attention(network: Network, post: Parsed, words: list[str]) -> list[float | None]:
    batch = network.encode([post])
    if not batch.emojis.lengths[0]:
        return [None] * len(words)
    if isinstance(network, WordGuidedAttentionLSTM):
        weights, combine = _sense_weights(network, batch), np.mean
    elif isinstance(network, AttentionEmojiLSTM):
        weights, combine = network.word_attention(batch.words, network.post_emoji(batch)), np.sum  # type: ignore[assignment]
    else:
        return [None] * len(words)
    # A word may be several tokens, and each encoding opens with a start token.
    lengths = network.encode([Parsed(word, []) for word in words]).words.lengths - 1
    spans = np.split(weights[1:].cpu().numpy(), np.cumsum(lengths))[: len(words)]
    return [float(combine(span)) if len(span) else None for span in spans]


def _positive_sense(network: Network, post: Parsed) -> float | None:
    batch = network.encode([post])
    if not batch.emojis.lengths[0]:
        return None
    if isinstance(network, WordGuidedAttentionLSTM):
        return float(network.sense_log_odds(batch).sigmoid())
    if isinstance(network, MultiLevelAttentionLSTM):
        return float(_sense_weights(network, batch))
    return None


def _sense_weights(
    network: WordGuidedAttentionLSTM | MultiLevelAttentionLSTM, batch: Encoded
) -> torch.Tensor:
    return network.sense_attention(batch.words, network.emoji_vectors(batch.emojis, SENSES))[:, 0]
