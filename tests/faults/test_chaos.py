"""`make chaos` runs the first test at full size, by way of the CHAOS_* variables."""

import os
from itertools import cycle, islice

import pytest
from faults.chaos import FAULTS, Chaos

SEED = int(os.environ.get("CHAOS_SEED", 1))
FAULT_COUNT = int(os.environ.get("CHAOS_FAULTS", len(FAULTS)))
POST_COUNT = int(os.environ.get("CHAOS_POSTS", 15_000))


@pytest.fixture
def chaos(kafka, kafka_service, own_clickhouse, workers, tmp_path):
    yield lambda **how: Chaos(kafka_service, own_clickhouse, workers, tmp_path, SEED, **how)
    kafka_service.start()  # Other tests share it, and a failure may have left it stopped.


def test_faults_of_every_kind_leave_the_counts_of_a_clean_run(chaos, scorer):
    chaos().run(list(islice(cycle(FAULTS), FAULT_COUNT)), POST_COUNT, scorer)


def test_a_worker_that_acks_before_it_writes_fails_the_same_check(chaos, scorer):
    with pytest.raises(AssertionError, match="differs from a clean run"):
        chaos(flaw="ack_before_write").run([("kill", "before-posts")] * 2, 1000, scorer)
