"""Sends messages with kafka-python, and checks that each one arrived."""

import random
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaTimeoutError

from moodwire.stream.kafka.broker import Broker
from moodwire.stream.kafka.clients import connect, explained
from moodwire.stream.kafka.settings import Settings

# How long a broker may be away before a send fails.
DELIVERY_SECONDS = 120
# kafka-python would buffer without limit.
_BYTES_IN_FLIGHT = 32 << 20
_MESSAGES_IN_FLIGHT = 10_000


class Publisher:
    """Creates the topics if they are missing. After a failure, make a new one and send again."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        with Broker(settings) as broker:
            broker.create_topics()
        self._producer = connect(
            KafkaProducer,
            settings,
            acks="all",
            # A repeated message changes no count, so retries need no sequence numbers.
            enable_idempotence=False,
            compression_type="zstd",
            allow_auto_create_topics=False,
            delivery_timeout_ms=DELIVERY_SECONDS * 1000,
            request_timeout_ms=DELIVERY_SECONDS * 1000 // 4,
        )
        # Starts anywhere, so that many short runs also spread evenly.
        self._turns = count(random.randrange(1 << 16))
        self._in_flight: deque[tuple[Any, int]] = deque()
        self._bytes_in_flight = 0

    def send(self, topic: str, value: bytes, headers: Sequence[tuple[str, bytes]] = ()) -> None:
        """To each of the topic's partitions in turn."""
        while (
            self._bytes_in_flight > _BYTES_IN_FLIGHT or len(self._in_flight) > _MESSAGES_IN_FLIGHT
        ):
            self._confirm_oldest()
        with explained(self.settings):
            partition = next(self._turns) % len(self._producer.partitions_for(topic))
            receipt = self._producer.send(topic, value, headers=list(headers), partition=partition)
        self._in_flight.append((receipt, len(value)))
        self._bytes_in_flight += len(value)

    def flush(self) -> None:
        """Returns once every replica in step has everything that was sent."""
        while self._in_flight:
            self._confirm_oldest()

    def close(self) -> None:
        """Gives up whatever `flush` has not confirmed."""
        # `close` alone flushes first, and if that times out it leaves the sender running.
        self._producer._sender.force_close()
        with suppress(KafkaTimeoutError):
            self._producer.close(timeout=1)

    def _confirm_oldest(self) -> None:
        receipt, size = self._in_flight[0]
        with explained(self.settings):
            receipt.get(timeout=DELIVERY_SECONDS)
        self._in_flight.popleft()
        self._bytes_in_flight -= size
