"""`moodwire score`."""

import sys
from pathlib import Path
from typing import Any

import click

from moodwire.cli import options
from moodwire.cli.terminal import show


@click.command("score")
@click.argument("file", type=options.PATH)
@options.lang
@click.option("--text-field", metavar="COLUMN", help="The column with the text.")
@click.option("--id-field", metavar="COLUMN", help="The column with the id.")
@click.option("--encoding", metavar="NAME", help="Such as gb18030.  [default: detected]")
@options.model
@options.device
def command(file: str, lang: str | None, model: Path | None, device: str, **reading: Any) -> None:
    """Print a JSON line of scores for each post, in input order.

    FILE has one post a line, or is any dump that `replay` reads; - is standard input. A post
    without an id gets its number. A record that cannot be read gets a line with an `error`.

    \b
    Example:
      echo "What a lovely morning 😊" | moodwire score -
    """
    from contextlib import closing
    from itertools import chain, compress, count, islice

    import orjson

    from moodwire.model.helpers import Helpers
    from moodwire.model.pool import ScoringPool
    from moodwire.model.scores import Score
    from moodwire.model.tuning import command_scorer
    from moodwire.stream.batching import micro_batches
    from moodwire.stream.errors import StreamError
    from moodwire.stream.post import describe
    from moodwire.stream.readers import ReadOptions
    from moodwire.stream.readers.texts import read_texts

    texts = read_texts(file, ReadOptions(**reading))
    # A mistake in a file shows before the slow import. A pipe's writer may be waiting for us.
    first = [] if file == "-" else list(islice(texts, 1))
    size = Path(file).stat().st_size if Path(file).is_file() else None
    output, unscored = sys.stdout.buffer, dict.fromkeys(Score.__annotations__)
    total, rejected, example = 0, 0, ""
    with closing(Helpers(model, device, size)) as helpers:
        pool: ScoringPool[tuple[Any, Any]] = ScoringPool(command_scorer(model, device), helpers)
        # The empty batch at the end, like one from a quiet pipe, asks for all that is under way.
        for batch in chain(micro_batches(chain(first, texts)), [[]]):
            if batch:
                ids, words, tags, rejects = zip(*batch, strict=True)
                pool.put((ids, rejects), words, lang, tags)
            for (ids, rejects), columns in pool.finished(wait=not batch):
                scores: list[Any] = columns.rows()
                for index in compress(count(), rejects):
                    scores[index] = unscored | {"error": describe(rejects[index])}
                    rejected, example = rejected + 1, example or scores[index]["error"]
                pairs = zip(ids, scores, strict=True)
                output.write(b"\n".join([*(orjson.dumps({"id": i, **s}) for i, s in pairs), b""]))
                output.flush()
                total += len(ids)
    if rejected == total > 0:
        raise StreamError(f"{file} has no usable row; {example}")
    if rejected:
        show([f"{rejected:,} of {total:,} could not be read. The first is {example}"], err=True)
