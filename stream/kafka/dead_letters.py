"""Reads the dead letters back, and sends them again."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice

import orjson
from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaTimeoutError
from xxhash import xxh3_128_intdigest

from moodwire.store.engines.base import Result
from moodwire.stream import wire
from moodwire.stream.delivery import Sink, deliver
from moodwire.stream.errors import BadPostError, StreamError
from moodwire.stream.kafka.clients import connect, explained
from moodwire.stream.kafka.letters import DeadLetter
from moodwire.stream.kafka.settings import Settings
from moodwire.stream.post import Item

_SILENCE_SECONDS = 30
_SHOWN_IN_BRIEF = 100


def read_letters(settings: Settings) -> Iterator[DeadLetter]:
    """Those on the topic now, oldest first. One that a crash sent twice appears once."""
    topic, seen = settings.dead_letter_topic, set[int]()
    consumer = connect(
        KafkaConsumer, settings, allow_auto_create_topics=False, auto_offset_reset="earliest"
    )
    with explained(settings), closing(consumer):
        numbers = consumer.partitions_for_topic(topic) if topic in consumer.topics() else ()
        for partition in [TopicPartition(topic, number) for number in sorted(numbers)]:
            consumer.assign([partition])
            end, heard_at = consumer.end_offsets([partition])[partition], time.monotonic()
            while consumer.position(partition) < end:
                for message in consumer.poll(timeout_ms=1000).get(partition, []):
                    letter = DeadLetter.of_message(message.value, message.headers)
                    if (key := xxh3_128_intdigest(repr(letter).encode())) not in seen:
                        seen.add(key)
                        yield letter
                    heard_at = time.monotonic()
                if time.monotonic() - heard_at > _SILENCE_SECONDS:
                    raise KafkaTimeoutError("it stopped answering")


def listing(letters: Iterator[DeadLetter], *, brief: bool) -> Iterator[Result]:
    end = _SHOWN_IN_BRIEF if brief else None
    while True:
        rows = [
            (*letter[:-1], letter.content.decode(errors="backslashreplace")[:end])
            for letter in islice(letters, 100)
        ]
        yield Result(list(DeadLetter._fields), rows)
        if not rows:
            return


def read_corrected(lines: Iterable[bytes]) -> Iterator[DeadLetter]:
    """Letters as `dead-letters --format jsonl` lists them."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                listed = orjson.loads(line.decode("utf-8-sig"))
                dataset, content = str(listed["dataset"]), listed["content"].encode()
            except (ValueError, KeyError, TypeError, AttributeError):
                raise StreamError(
                    f"line {number}: expected a JSON object with the strings `dataset` and "
                    "`content`, as `moodwire dead-letters --format jsonl` prints"
                ) from None
            yield DeadLetter(dataset, "", number, "", "", content)


def resend(letters: Iterable[DeadLetter], sink: Sink) -> tuple[int, Counter[str]]:
    """Sends those that are posts now. Returns their number, and why the others are not."""
    still_refused: Counter[str] = Counter()

    def usable() -> Iterator[Item]:
        for letter in letters:
            try:
                item = wire.decode(letter.content)
            except BadPostError as error:
                still_refused[letter.reason or error.reason] += 1
            else:
                yield item._replace(dataset=item.dataset or letter.dataset)

    summary = deliver(usable(), sink)
    return summary.posts + summary.deletions, still_refused
