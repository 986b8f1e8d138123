"""Chinese script and word boundaries."""

from opencc import OpenCC

simplify = OpenCC("t2s").convert


def segment(text: str) -> list[str]:
    """jieba's words. Its HMM is off: networks read unknown words character by character."""
    import rjieba  # Loads a dictionary, which English alone does not need.

    words: list[str] = rjieba.cut(simplify(text), False)
    return words


def split_chunk(word: str) -> list[str]:
    if word.isspace():
        return []
    return ["0" if word.isascii() and word[0].isdigit() else word.lower()]
