"""Replays a dump the size of the case study's: real posts, with new ids and times.

Run as `python -m benchmarks.scale DATA STORE`. The store stays, for timing the pages on it.
"""

import subprocess
import time
from datetime import datetime, timedelta
from pathlib import Path

import click
import orjson
import psutil

from benchmarks.harness import MOODWIRE, Bench

_START = datetime.fromisoformat("2019-12-01T00:00:00+08:00")
_DAYS = 111
_AUTHORS = 2_239_472
_REPORT_SECONDS = 120


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("store", type=click.Path(path_type=Path))
@click.option("--posts", default=38_183_194, show_default=True)
def main(data: Path, store: Path, posts: int) -> None:
    dump = store.with_suffix(".jsonl")
    if not dump.exists():
        _write_dump(Bench(data, store.parent, 1, (0, 0)), dump, posts)
    started = reported = time.monotonic()
    peak, position = 0, 0
    with dump.open("rb", buffering=0) as source:
        replay = subprocess.Popen([*MOODWIRE, "replay", "-", "--store", str(store)], stdin=source)
        while replay.poll() is None:
            time.sleep(2)
            peak = max(peak, _memory(replay.pid))
            if time.monotonic() - reported >= _REPORT_SECONDS:
                # The file's position is shared with the command that reads it.
                done = (source.tell() - position) / dump.stat().st_size * posts
                print(
                    f"{done / (time.monotonic() - reported):,.0f} posts/s, {peak / 2**30:.2f} GiB",
                    flush=True,
                )
                reported, position = time.monotonic(), source.tell()
    if replay.returncode:
        raise SystemExit("the replay failed")
    seconds = time.monotonic() - started
    disk = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    print(
        f"{posts:,} posts in {seconds / 60:.1f} min, {posts / seconds:,.0f} posts/s; "
        f"{peak / 2**30:.2f} GiB of memory at most, over all processes; {disk / 1e9:.2f} GB on disk"
    )


def _write_dump(bench: Bench, dump: Path, posts: int) -> None:
    texts = [post["text"] for post in bench.posts("zh", 35_000)]
    step = timedelta(days=_DAYS) / posts
    with dump.open("wb") as file:
        for number in range(posts):
            post = {
                "id": f"w{number}",
                "created_at": (_START + number * step).replace(microsecond=0),
                "author": f"a{number * 7919 % _AUTHORS}",
                "text": f"{texts[number % len(texts)]} {number // len(texts)}",
            }
            file.write(orjson.dumps(post, option=orjson.OPT_APPEND_NEWLINE))


def _memory(pid: int) -> int:
    """Proportional set size: a library that two processes share counts once."""
    try:
        parent = psutil.Process(pid)
        return sum(p.memory_full_info().pss for p in [parent, *parent.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0


if __name__ == "__main__":
    main()
