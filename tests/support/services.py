"""Real servers, each started through deploy/services when a test first asks for it."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pytest

from support.needs import missing

SERVICES = [sys.executable, str(Path(__file__).parents[2] / "deploy" / "services")]
_NOT_INSTALLED = 69


class Service:
    """`name` is kafka or clickhouse. The address stays the same over restarts."""

    def __init__(self, name, root):
        self.name, self.root, self.folder = name, root, root / name
        self.address = None

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def start(self):
        self.address = self._run("start").strip().partition("=")[2]

    def stop(self):
        self._run("stop")

    @contextmanager
    def running(self):
        self.start()
        try:
            yield self
        finally:
            self.stop()

    @contextmanager
    def frozen(self):
        os.kill(self.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self.pid, signal.SIGCONT)

    def _run(self, action):
        command = [*SERVICES, action, self.root, self.name]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode == _NOT_INSTALLED:
            missing(done.stderr)
        assert done.returncode == 0, done.stderr
        return done.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="session")
def clickhouse_url(tmp_path_factory):
    if given := os.environ.get("MOODWIRE_TEST_CLICKHOUSE"):
        yield given
        return
    with Service("clickhouse", tmp_path_factory.mktemp("services")).running() as service:
        yield service.address


@pytest.fixture(scope="session")
def kafka_service(tmp_path_factory):
    with Service("kafka", tmp_path_factory.mktemp("services")).running() as service:
        yield service


@pytest.fixture(scope="session")
def kafka_address(kafka_service):
    return kafka_service.address


@pytest.fixture
def kafka(kafka_address, monkeypatch):
    """The shared broker's address, with topics and a group that belong to this test alone."""
    monkeypatch.setenv("MOODWIRE_KAFKA_PREFIX", f"test-{uuid4().hex[:8]}")
    monkeypatch.setenv("MOODWIRE_KAFKA_PARTITIONS", "6")
    return kafka_address


@pytest.fixture
def workers(tmp_path):
    from support.workers import Workers

    with Workers(tmp_path) as started:
        yield started


@pytest.fixture
def own_clickhouse(tmp_path):
    """A server that the test may stop."""
    with Service("clickhouse", tmp_path / "services").running() as service:
        yield service
