import shutil
import socket
import subprocess

import pytest
from support.services import SERVICES, Service
from support.storing import daily, make_posts, put

from moodwire.store import Store


def services(*arguments, **options):
    done = subprocess.run([*SERVICES, *arguments], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_starting_twice_prints_the_same_address_and_keeps_the_server(kafka_service):
    pid = kafka_service.pid
    again = services("start", kafka_service.root, "kafka")
    assert again.stdout == f"export MOODWIRE_KAFKA={kafka_service.address}\n"
    assert kafka_service.pid == pid


def test_a_stopped_server_comes_back_with_its_data_unless_its_port_is_taken(own_clickhouse):
    location = own_clickhouse.address
    with Store(location) as store:
        store.engine.execute("INSERT INTO dataset_rows SELECT 'kept', 'UTC'")
    own_clickhouse.stop()
    with socket.create_server(("127.0.0.1", int(location.rpartition(":")[2]))):
        refused = services("start", own_clickhouse.root, "clickhouse")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "another program uses port" in refused.stderr
    own_clickhouse.start()
    with Store(location) as store:
        assert store.column("SELECT dataset FROM datasets") == ["kept"]


def test_a_copy_of_a_stopped_servers_data_is_a_backup(own_clickhouse, scorer, tmp_path):
    with Store(own_clickhouse.address) as store:
        put(store, scorer, make_posts(20))
        before = daily(store)
    own_clickhouse.stop()
    backup, restored = tmp_path / "backup.tar.gz", Service("clickhouse", tmp_path / "restored")
    subprocess.run(["tar", "-czf", backup, "-C", own_clickhouse.folder / "data", "."], check=True)
    shutil.rmtree(own_clickhouse.folder)
    (restored.folder / "data").mkdir(parents=True)
    subprocess.run(["tar", "-xzf", backup, "-C", restored.folder / "data"], check=True)
    with restored.running(), Store(restored.address) as store:
        assert daily(store) == before != []
        put(store, scorer, make_posts(25))
        assert store.column("SELECT sum(posts) FROM daily_emotions") == [25]


def test_a_server_that_fails_to_start_is_reported_with_its_log(own_clickhouse):
    own_clickhouse.stop()
    (own_clickhouse.folder / "config.d").mkdir()
    (own_clickhouse.folder / "config.d" / "broken.xml").write_text("<yandex>")
    failed = services("start", own_clickhouse.root, "clickhouse")
    assert failed.returncode == 1
    assert "broken.xml" in failed.stderr


def test_stop_spares_a_process_that_has_inherited_a_stale_pid(tmp_path):
    (tmp_path / "kafka").mkdir()
    with subprocess.Popen(["sleep", "60"]) as bystander:
        (tmp_path / "kafka" / "pid").write_text(str(bystander.pid))
        assert services("stop", tmp_path).returncode == 0
        assert bystander.poll() is None
        bystander.kill()


@pytest.mark.parametrize(("java", "wanted"), [(None, "Java 17"), (11, "Java 17"), (17, "Maven")])
def test_a_missing_prerequisite_is_named_with_its_install_command(java, wanted, tmp_path):
    if java:
        (tmp_path / "java").write_text(f"#!/bin/sh\necho 'openjdk version \"{java}.0.1\"' >&2\n")
        (tmp_path / "java").chmod(0o755)
    bare = {"PATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    refused = services("start", tmp_path / "data", env=bare)
    assert wanted in refused.stderr
    assert " install " in refused.stderr
    assert not (tmp_path / "data").exists()
