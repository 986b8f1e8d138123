"""Words to tokens in two steps, so that the second, slow in Python, can be remembered."""

from collections.abc import Callable
from typing import NamedTuple

from moodwire.model.text import chinese, english


class Tokenizer(NamedTuple):
    chunks: Callable[[str], list[str]]
    split_chunk: Callable[[str], list[str]]

    def tokens(self, words: str) -> list[str]:
        return [token for chunk in self.chunks(words) for token in self.split_chunk(chunk)]


TOKENIZERS = {
    "zh": Tokenizer(chinese.segment, chinese.split_chunk),
    "en": Tokenizer(str.split, english.split_chunk),
}
