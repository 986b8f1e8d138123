"""Connects kafka-python's clients, and explains their failures."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from kafka import errors
from kafka.net import KafkaNetClient

from moodwire.stream.errors import StreamError
from moodwire.stream.kafka.settings import Settings

CONNECT_SECONDS = 8


class BrokerUnavailableError(StreamError):
    """Kafka did not answer in time. Trying again is safe."""


def connect(client: Callable[..., Any], settings: Settings, **options: Any) -> Any:
    """`client` is kafka-python's admin client, producer or consumer."""
    with explained(settings), ExitStack() as undo:
        # One that fails to connect would leave its thread and sockets behind.
        def network(**config: Any) -> KafkaNetClient:
            made = KafkaNetClient(**config)
            undo.callback(made.close)
            return made

        connected = client(
            **settings.connection,
            **options,
            kafka_client=network,
            bootstrap_timeout_ms=CONNECT_SECONDS * 1000,
            reconnect_backoff_max_ms=1000,
        )
        undo.pop_all()
    return connected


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
        # A partition that is between two leaders names the broker -1.
        if not (error.retriable or isinstance(error, errors.UnknownBrokerIdError)):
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
