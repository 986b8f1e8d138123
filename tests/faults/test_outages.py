import json
import sys
import time
from random import Random

from support.services import free_port
from support.storing import assert_aggregates_match_posts, make_posts
from support.workers import fetch, metric, produce, publish, status, wait_until

from moodwire.store import Store

MEBIBYTE = 1 << 20


def health(port):
    return fetch(port, "/health")[0]


def bulky_posts(count):
    """A tenth of a mebibyte each, in a field that is neither scored nor stored."""
    random = Random(0)
    for n in range(count):
        post = {"id": f"bulky{n}", "created_at": "2020-01-20", "text": "so good"}
        yield json.dumps(post | {"padding": random.randbytes(MEBIBYTE // 20).hex()}).encode()


def test_a_worker_waits_for_its_store_in_bounded_memory_and_then_goes_on(
    kafka, own_clickhouse, workers
):
    port, location = free_port(), own_clickhouse.address
    worker = workers.start(kafka, location, "--metrics-port", port, "--stuck-after", 4)
    produce(kafka, make_posts(60))
    worker.wait_for("joined the group")
    wait_until(lambda: not status(kafka, location)["lag_messages"], "it has caught up")
    wait_until(lambda: health(port) == 200, "it is healthy")
    memory = metric(port, "process_resident_memory_bytes")

    own_clickhouse.stop()
    publish(kafka, bulky_posts(1000))
    wait_until(lambda: health(port) == 503, "it reports that it is stuck")
    wait_until(lambda: metric(port, "moodwire_lag_messages") == 1000, "it reports the whole lag")
    assert "cannot reach ClickHouse" in worker.wait_for("waiting to try again")[0]["cause"]
    if sys.platform == "linux":  # The metric comes from /proc.
        assert 0 < metric(port, "process_resident_memory_bytes") < memory + 40 * MEBIBYTE

    own_clickhouse.start()
    wait_until(lambda: not status(kafka, location)["lag_messages"], "it has caught up again")
    wait_until(lambda: health(port) == 200, "it is healthy again")
    with Store(location) as store:
        assert store.column("SELECT count() FROM posts") == [1060]
        assert_aggregates_match_posts(store)


def test_a_worker_stopped_during_an_outage_acks_nothing_unwritten(kafka, own_clickhouse, workers):
    worker = workers.start(kafka, own_clickhouse.address)
    worker.wait_for("joined the group")
    own_clickhouse.stop()
    produce(kafka, make_posts(60))
    worker.wait_for("waiting to try again")
    worker.process.terminate()
    assert worker.wait() == 1
    assert "Traceback" not in worker.log
    own_clickhouse.start()
    assert status(kafka, own_clickhouse.address)["lag_messages"] == 1


def test_health_fails_while_kafka_is_silent_but_not_while_the_topic_is(
    kafka, kafka_service, server_location, workers
):
    port = free_port()
    worker = workers.start(kafka, server_location, "--metrics-port", port, "--stuck-after", 4)
    worker.wait_for("joined the group")
    time.sleep(4)
    wait_until(lambda: health(port) == 200, "an idle worker is healthy")
    with kafka_service.frozen():
        wait_until(lambda: health(port) == 503, "it reports that it is stuck")
    wait_until(lambda: health(port) == 200, "it is healthy again")
    worker.stop()
