"""English word boundaries, for text as people post it."""

import re

_CAMEL_EDGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# Much quicker to search for than the whole run.
_THRICE = re.compile(r"(.)\1\1")
_STRETCHED = re.compile(r"(.)\1\1+")
_TOKEN = re.compile(
    r"""[:;=]-?[()]|[:;]-?[dp/|*](?![a-z0-9])|:'[()]|</?3|-_-|\^_?\^"""
    r"""|[^\W\d_]+(?:(?:'|\*+)[^\W\d_]+)*|\d+(?:[.,:]\d+)*|!+|\?+|\.\.+|[.,:&$"#]"""
)


def split_chunk(chunk: str) -> list[str]:
    """The tokens in a run of text without spaces: `#SoHappy!!!` is `# so happy !!`."""
    lowered = (_CAMEL_EDGE.sub(" ", chunk) if chunk[0] == "#" else chunk).lower()
    if _THRICE.search(lowered):
        lowered = _STRETCHED.sub(r"\1\1", lowered)
    elif chunk.isalpha():
        return [lowered]
    return ["0" if token[0].isdigit() else token for token in _TOKEN.findall(lowered)]
