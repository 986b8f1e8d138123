"""How each file would be read, for `replay --dry-run`."""

from collections.abc import Iterator, Sequence

from moodwire.store.reject import Reject
from moodwire.stream.errors import StreamError
from moodwire.stream.post import Post, describe, proposed_zone
from moodwire.stream.readers.files import find_files
from moodwire.stream.readers.notes import Notes
from moodwire.stream.readers.options import ReadOptions
from moodwire.stream.readers.posts import NEEDS_TEXT_AND_TIME, Posts
from moodwire.stream.readers.records import Records, open_records
from moodwire.stream.readers.unpacking import refuse_bombs

_POSTS_SHOWN = 5
_REJECTS_SHOWN = 3
_CHARACTERS_SHOWN = 200


def preview(paths: Sequence[str], options: ReadOptions) -> Iterator[str]:
    """Lines to print. An unusable file is reported last, so that the others are shown."""
    failures, shown = [], False
    refuse_bombs(files := find_files(paths))
    for file in files:
        skipped: list[str] = []
        try:
            for records in open_records(file, options, NEEDS_TEXT_AND_TIME, skipped):
                yield from _describe(records)
                shown = True
        except StreamError as error:
            failures.append(str(error))
        yield from (f"Skipped: {reason}" for reason in skipped)
    if failures or not shown:
        raise StreamError("\n".join(failures) or f"there are no posts in {', '.join(paths)}")


def _describe(records: Records) -> Iterator[str]:
    posts = Posts(records, notes := Notes())
    first: list[Post] = []
    rejects: list[Reject] = []
    for item in posts:
        if isinstance(item, Reject) and len(rejects) < _REJECTS_SHOWN:
            rejects.append(item)
        elif isinstance(item, Post):
            first.append(item)
            if len(first) == _POSTS_SHOWN:
                break
    encoding = records.content.encoding
    yield f"{records.name}: {records.format.NAME}" + (f", {encoding}" if encoding else "")
    if fields := posts.fields:
        repost = fields.is_repost or fields.is_original or fields.reposted
        parts = {"text": fields.text, "time": fields.time, "id": fields.id}
        parts |= {"author": fields.author, "repost": repost, "lang": fields.lang, **fields.extras}
        yield f"  {'fields':9} {', '.join(fields.keys)}"
        yield from (f"  {part:9} {field.name if field else '-'}" for part, field in parts.items())
        yield f"  {'zone':9} {proposed_zone(first[0])}, for the days of a new dataset"
    yield from (f"  Times without a zone are read in {note}." for note in sorted(notes.zones))
    for post in first:
        details = (post.author, "repost" * post.is_repost, *map("=".join, post.meta.items()))
        yield "  " + "  ".join(filter(None, (post.created_at.isoformat(), post.id, *details)))
        yield f"    {post.text[:_CHARACTERS_SHOWN]}"
    yield from (f"  Rejected: {describe(reject)}" for reject in rejects)
