"""Questions and orders for the broker itself: topics, offsets and the group."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from kafka import IsolationLevel, KafkaAdminClient, OffsetSpec, TopicPartition, errors

from moodwire.stream.errors import StreamError
from moodwire.stream.kafka.settings import Settings

CONNECT_SECONDS = 8


class BrokerUnavailableError(StreamError):
    """Kafka did not answer in time. Trying again is safe."""


class Backlog(NamedTuple):
    """A partition's first kept offset, the group's next one, and its end."""

    start: int
    committed: int | None
    end: int

    @property
    def waiting(self) -> int:
        return max(0, self.end - max(self.start, self.committed or 0))

    @property
    def expired(self) -> int:
        """Messages that Kafka's retention removed before a worker read them."""
        return 0 if self.committed is None else max(0, self.start - self.committed)


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        with explained(settings):
            self._admin = KafkaAdminClient(
                **settings.connection,
                bootstrap_timeout_ms=CONNECT_SECONDS * 1000,
                request_timeout_ms=15_000,
                reconnect_backoff_max_ms=1000,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._admin.close()

    def create_topics(self) -> None:
        """A topic that exists is left as it is."""
        settings = self._settings
        # Kafka's default of a week would drop posts that no worker has read.
        retention = settings.retention_hours * 3_600_000 if settings.retention_hours else -1
        wanted = {
            settings.posts_topic: (settings.partitions, retention),
            settings.dead_letter_topic: (1, -1),
        }
        with explained(settings):
            for topic in wanted.keys() - self._admin.list_topics():
                partitions, kept = wanted[topic]
                layout = {"num_partitions": partitions, "configs": {"retention.ms": str(kept)}}
                try:
                    self._admin.create_topics({topic: layout})
                except errors.TopicAlreadyExistsError:
                    continue
            self._admin.wait_for_topics(list(wanted))

    def backlogs(self) -> dict[TopicPartition, Backlog]:
        """Both topics' partitions, or none before they are created."""
        settings, admin = self._settings, self._admin
        with explained(settings):
            topics = {settings.posts_topic, settings.dead_letter_topic} & {*admin.list_topics()}
            if not topics:
                return {}
            partitions = [
                TopicPartition(topic["name"], partition["partition_index"])
                for topic in admin.describe_topics(list(topics))
                for partition in topic["partitions"]
            ]
            # Before the ends: a worker sends its dead letters and then commits, so none is missed.
            committed = _patiently(lambda: admin.list_group_offsets(settings.group))[settings.group]
            starts, ends = (
                admin.list_partition_offsets(
                    dict.fromkeys(partitions, edge), IsolationLevel.READ_COMMITTED
                )
                for edge in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return {
            p: Backlog(
                starts[p].offset, committed[p].offset if p in committed else None, ends[p].offset
            )
            for p in partitions
        }

    def status(self) -> dict[str, int]:
        settings, backlogs = self._settings, self.backlogs()
        posts = [backlog for p, backlog in backlogs.items() if p.topic == settings.posts_topic]
        letters = [backlog for p, backlog in backlogs.items() if p.topic != settings.posts_topic]
        with explained(settings):
            group = _patiently(lambda: self._admin.describe_groups([settings.group]))
        return {
            "workers": len(group[settings.group]["members"]),
            "partitions": len(posts),
            "lag_messages": sum(backlog.waiting for backlog in backlogs.values()),
            "expired_messages": sum(backlog.expired for backlog in posts),
            "dead_letters": sum(backlog.end - backlog.start for backlog in letters),
        }


def _patiently(ask: Callable[[], Any]) -> Any:
    """A broker that has just started, or has never seen a group, needs a moment to find it."""
    deadline = time.monotonic() + CONNECT_SECONDS
    while True:
        try:
            return ask()
        except errors.BrokerResponseError as error:
            if not error.retriable or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _is_timeout(error: BaseException) -> bool:
    return isinstance(error, errors.KafkaTimeoutError)


class _LastComplaint(logging.Handler):
    """kafka-python raises a bare timeout for any failed connection, and only logs the cause."""

    cause: BaseException | None = None

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            if isinstance(argument, BaseException) and not _is_timeout(argument):
                self.cause = argument


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    """Turns kafka-python's failures into a message with the cause and the remedy."""
    log, complaint = logging.getLogger("kafka"), _LastComplaint(logging.WARNING)
    log.addHandler(complaint)
    try:
        yield
    except errors.KafkaError as error:
        cause = complaint.cause if _is_timeout(error) and complaint.cause else error
        where = f"Kafka at {settings.address}"
        if isinstance(cause, errors.SaslAuthenticationFailedError):
            raise StreamError(
                f"{where} refused the login; check MOODWIRE_KAFKA_USER, _PASSWORD and _MECHANISM"
            ) from None
        if not error.retriable:
            raise StreamError(f"{where} refused a request: {cause}") from None
        # A broker hangs up on a wrong login, and kafka-python may lose its last words.
        login = (
            "that MOODWIRE_KAFKA_USER and _PASSWORD are right"
            if "sasl_mechanism" in settings.connection
            else "if it uses TLS or a login, the MOODWIRE_KAFKA_* variables"
        )
        raise BrokerUnavailableError(
            f"cannot reach {where} ({cause}); check that it is running, that --kafka names it, "
            f"and {login}"
        ) from None
    finally:
        log.removeHandler(complaint)
