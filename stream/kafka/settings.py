"""Where Kafka is, how to log in, and what the topics are called."""

import os
import re
import ssl
from typing import Any

from moodwire.stream.errors import StreamError

_SERVER = re.compile(r"(?:[\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})")
_NAME = re.compile(r"[\w.-]{1,200}", re.ASCII)
_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
# Divides evenly among 1, 2, 3, 4, 6, 8, 12 or 24 workers.
DEFAULT_PARTITIONS = 24


class Settings:
    """All but the address come from the variables MOODWIRE_KAFKA_*, so no secret is an argument."""

    def __init__(self, address: str | None) -> None:
        if not address:
            raise StreamError("say where Kafka is, with --kafka HOST:PORT or MOODWIRE_KAFKA")
        servers = [server.strip() for server in address.split(",")]
        if not all(m and 0 < int(m[1]) < 65536 for m in map(_SERVER.fullmatch, servers)):
            # The address is not repeated, in case a password was written into it.
            raise StreamError("write Kafka's address as HOST:PORT, with commas between several")
        self.address = address
        prefix = _variable("PREFIX") or "moodwire"
        if not _NAME.fullmatch(prefix):
            raise StreamError("MOODWIRE_KAFKA_PREFIX may hold only letters, digits and . _ -")
        self.posts_topic = f"{prefix}.posts"
        self.dead_letter_topic = f"{prefix}.dead-letters"
        self.group = _variable("GROUP") or prefix
        self.partitions = _count("PARTITIONS") or DEFAULT_PARTITIONS
        self.retention_hours = _count("RETENTION_HOURS")
        # kafka-python and aiokafka take the same keywords.
        self.connection: dict[str, Any] = {"bootstrap_servers": servers, **_security()}


def _variable(name: str) -> str | None:
    return os.environ.get(f"MOODWIRE_KAFKA_{name}") or None


def _count(name: str) -> int | None:
    value = _variable(name)
    if value and not (value.isdecimal() and int(value)):
        raise StreamError(f"MOODWIRE_KAFKA_{name} must be a whole number above 0, not {value!r}")
    return int(value) if value else None


def _choice(name: str, choices: tuple[str, ...], default: str) -> str:
    value = (_variable(name) or default).upper()
    if value not in choices:
        raise StreamError(f"MOODWIRE_KAFKA_{name} must be one of {', '.join(choices)}")
    return value


def _security() -> dict[str, Any]:
    user, password = _variable("USER"), _variable("PASSWORD")
    # A password goes over TLS unless the protocol says otherwise.
    certified = _variable("CA_FILE") or _variable("CERT_FILE")
    implied = "SASL_SSL" if user or password else "SSL" if certified else "PLAINTEXT"
    protocol = _choice("PROTOCOL", _PROTOCOLS, implied)
    security: dict[str, Any] = {"security_protocol": protocol}
    if protocol.endswith("SSL"):
        security["ssl_context"] = _tls_context()
    if protocol.startswith("SASL"):
        if not (user and password):
            raise StreamError("set both MOODWIRE_KAFKA_USER and MOODWIRE_KAFKA_PASSWORD")
        security["sasl_mechanism"] = _choice("MECHANISM", _MECHANISMS, "PLAIN")
        security["sasl_plain_username"] = user
        security["sasl_plain_password"] = password
    return security


def _tls_context() -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=_variable("CA_FILE"))
        if certificate := _variable("CERT_FILE"):
            # An empty passphrase fails at once, where none would prompt.
            context.load_cert_chain(certificate, _variable("KEY_FILE"), password="")
    except OSError as error:
        raise StreamError(
            f"cannot load Kafka's TLS files ({error.strerror}); MOODWIRE_KAFKA_CA_FILE, _CERT_FILE "
            "and _KEY_FILE must name PEM files, the key without a passphrase"
        ) from None
    return context
