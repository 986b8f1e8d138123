"""File formats, known by their content."""

from collections.abc import Iterator

from moodwire.stream.readers.decoding import Content
from moodwire.stream.readers.files import NotPostsError, naming_damage
from moodwire.stream.readers.formats import delimited, json, parquet, sheets
from moodwire.stream.readers.rows import Chunk

# The first that fits is used, so binary formats come first.
FORMATS = {
    "Parquet": (parquet.fits, parquet.read),
    "workbook": (sheets.fits, sheets.read),
    "JSON Lines": (json.fits_lines, json.read_lines),
    "JSON": (json.fits, json.read),
    "CSV": (delimited.fits, delimited.read),
    "text": (delimited.fits_text, delimited.read_text),
}


def format_of(content: Content) -> str:
    """Raises NotPostsError if the content is in none of the formats."""
    for name, (fits, _) in FORMATS.items():
        if fits(content):
            return name
    raise NotPostsError(
        f"{content.source.name} is not in a format that can be read; save it as CSV, xlsx, "
        "Parquet or JSON, or name its --encoding"
    )


def read_chunks(content: Content) -> Iterator[Chunk]:
    """None is empty. Sets the content's `format`."""
    with naming_damage(content.source.name):
        content.format = format_of(content)
        yield from filter(len, FORMATS[content.format][1](content))
