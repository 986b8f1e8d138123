"""English word boundaries, for text as people post it."""

import re

_CAMEL_EDGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_STRETCHED = re.compile(r"(.)\1{2,}")
_TOKEN = re.compile(
    r"""[:;=]-?[()]|[:;]-?[dp/|*](?![a-z0-9])|:'[()]|</?3|-_-|\^_?\^"""
    r"""|[^\W\d_]+(?:(?:'|\*+)[^\W\d_]+)*|\d+(?:[.,:]\d+)*|!+|\?+|\.\.+|[.,:&$"#]"""
)


def split_chunk(chunk: str) -> list[str]:
    """The tokens in a run of text without spaces: `#SoHappy!!!` is `# so happy !!`."""
    if chunk.isalpha() and not _STRETCHED.search(lowered := chunk.lower()):
        return [lowered]
    if chunk.startswith("#"):
        chunk = _CAMEL_EDGE.sub(" ", chunk)
    tokens = _TOKEN.findall(_STRETCHED.sub(r"\1\1", chunk.lower()))
    return ["0" if token[0].isdigit() else token for token in tokens]
