"""Real servers that demand TLS and a password."""

import shutil
import socket
import subprocess
from urllib.parse import quote

import pytest
from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ResourcePattern,
    ResourceType,
    UserScramCredentialUpsertion,
)
from support.needs import missing
from support.services import Service, free_port
from support.storing import make_posts
from support.workers import POISON, dead_letters, invoke, produce, publish, wait_until

from moodwire.store import Store
from moodwire.store.errors import StoreError, StoreUnavailableError
from moodwire.stream.errors import StreamError
from moodwire.stream.kafka import clients
from moodwire.stream.kafka.settings import Settings

PASSWORD = "c0rrect/horse#battery"
LOGIN_MODULE = "org.apache.kafka.common.security"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    if not shutil.which("openssl"):
        missing("openssl is not installed; run: apt-get install openssl")
    folder = tmp_path_factory.mktemp("keys")
    request = (
        "req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem "
        "-subj /CN=moodwire-test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(["openssl", *request.split()], cwd=folder, check=True, capture_output=True)
    both = (folder / "key.pem").read_text() + (folder / "cert.pem").read_text()
    (folder / "both.pem").write_text(both)
    return folder


@pytest.fixture(scope="module")
def secure_kafka(keys, tmp_path_factory):
    service = Service("kafka", tmp_path_factory.mktemp("secure"))
    service.folder.mkdir()
    (service.folder / "local.properties").write_text(f"""
listener.security.protocol.map=CLIENT:SASL_SSL,BROKER:PLAINTEXT,CONTROLLER:PLAINTEXT
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS
group.min.session.timeout.ms=3000
ssl.keystore.type=PEM
ssl.keystore.location={keys}/both.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.client.plain.sasl.jaas.config=\
{LOGIN_MODULE}.plain.PlainLoginModule required user_reader="{PASSWORD}";
listener.name.client.scram-sha-512.sasl.jaas.config={LOGIN_MODULE}.scram.ScramLoginModule required;
""")
    with service.running():
        yield service.address


@pytest.fixture(scope="module")
def secure_clickhouse(keys, tmp_path_factory):
    """The part of the URL after the login."""
    service, port = Service("clickhouse", tmp_path_factory.mktemp("secure")), free_port()
    for name, settings in {
        "config.d": f"""<tcp_port_secure>{port}</tcp_port_secure><openSSL><server>
            <certificateFile>{keys}/cert.pem</certificateFile>
            <privateKeyFile>{keys}/key.pem</privateKeyFile>
            <verificationMode>none</verificationMode></server></openSSL>""",
        "users.d": f"""<users><reader><password>{PASSWORD}</password>
            <networks><ip>127.0.0.1</ip></networks>
            <profile>default</profile><quota>default</quota></reader></users>""",
    }.items():
        (service.folder / name).mkdir(parents=True)
        (service.folder / name / "secure.xml").write_text(f"<yandex>{settings}</yandex>")
    with service.running():
        yield f"127.0.0.1:{port}/secure?ca_certs={keys}/cert.pem"


@pytest.fixture
def logged_in(keys, monkeypatch):
    monkeypatch.setenv("MOODWIRE_KAFKA_USER", "reader")
    monkeypatch.setenv("MOODWIRE_KAFKA_PASSWORD", PASSWORD)
    monkeypatch.setenv("MOODWIRE_KAFKA_CA_FILE", str(keys / "cert.pem"))
    monkeypatch.setenv("MOODWIRE_KAFKA_PARTITIONS", "2")


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
@pytest.mark.usefixtures("logged_in")
def test_posts_flow_over_tls_with_passwords_that_no_output_shows(
    secure_kafka, secure_clickhouse, mechanism, workers, monkeypatch
):
    with KafkaAdminClient(**Settings(secure_kafka).connection) as admin:
        login = UserScramCredentialUpsertion("reader", "SCRAM-SHA-512", PASSWORD)
        admin.alter_user_scram_credentials([login])
    monkeypatch.setenv("MOODWIRE_KAFKA_MECHANISM", mechanism)
    monkeypatch.setenv("MOODWIRE_KAFKA_PREFIX", mechanism)
    location = f"clickhouses://reader:{quote(PASSWORD, safe='')}@{secure_clickhouse}"
    produce(secure_kafka, make_posts(30), mechanism)
    publish(secure_kafka, [POISON["not JSON"]])
    worker = workers.drain(secure_kafka, location)
    with Store(location) as store:
        assert store.column(f"SELECT count() FROM posts WHERE dataset = '{mechanism}'") == [30]
    assert len(dead_letters(secure_kafka)) == 1
    shown = invoke("status", "--kafka", secure_kafka, "--store", location).output
    assert mechanism in shown
    assert "horse" not in worker.log + shown


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("PASSWORD", "wrong-horse", "MOODWIRE_KAFKA_USER.* _PASSWORD"),
        ("CA_FILE", "", "certificate verify failed"),
        ("PROTOCOL", "PLAINTEXT", "if it uses TLS or a login"),
    ],
)
@pytest.mark.usefixtures("logged_in")
def test_a_failed_kafka_login_names_its_cause(secure_kafka, variable, value, message, monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 3)
    monkeypatch.setenv(f"MOODWIRE_KAFKA_{variable}", value)
    with pytest.raises(StreamError, match=message) as refusal:
        produce(secure_kafka, [])
    assert "horse" not in str(refusal.value)


@pytest.mark.usefixtures("logged_in")
def test_status_names_a_topic_that_the_user_may_not_see(secure_kafka, monkeypatch):
    monkeypatch.setenv("MOODWIRE_KAFKA_PREFIX", "hidden")
    produce(secure_kafka, [])
    topic = ResourcePattern(ResourceType.TOPIC, "hidden.posts")
    with KafkaAdminClient(**Settings(secure_kafka).connection) as admin:
        admin.create_acls(
            [ACL("User:reader", "*", ACLOperation.ALL, ACLPermissionType.DENY, topic)]
        )
    refusal = wait_until(lambda: invoke("status", "--kafka", secure_kafka).stderr, "it is refused")
    assert "TopicAuthorizationFailedError: hidden.posts" in refusal


@pytest.mark.usefixtures("logged_in")
def test_a_session_timeout_that_the_broker_refuses_is_named(secure_kafka, server_location, workers):
    worker = workers.start(secure_kafka, server_location, "--session-timeout", 2)
    assert worker.wait() == 1
    assert "refuses a --session-timeout of 2 s" in worker.log


def test_the_stores_password_may_come_from_a_variable(secure_clickhouse, monkeypatch):
    monkeypatch.setenv("MOODWIRE_STORE_PASSWORD", PASSWORD)
    with Store(f"clickhouses://reader@{secure_clickhouse}") as store:
        assert store.column("SELECT 1") == [1]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("clickhouses://reader:wrong-horse@{server}", "refused the login"),
        ("clickhouses://reader:horse@{address}", "certificate verify failed"),
        ("clickhouse://reader:horse@{address}", "9440 for clickhouses://"),
        ("clickhouses://reader:horse#battery@{server}", "percent-encoding"),
        ("clickhouses://reader:horse/battery@{server}", "percent-encoding"),
        ("clickhouses://reader:[horse]?@{server}", "percent-encoding"),
    ],
)
def test_a_failed_store_login_names_its_cause(secure_clickhouse, url, message):
    with pytest.raises(StoreError, match=message) as refusal:
        Store(url.format(server=secure_clickhouse, address=secure_clickhouse.partition("/")[0]))
    assert "horse" not in str(refusal.value)


def test_a_server_that_never_says_hello_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(StoreUnavailableError):
        Store(f"clickhouse://127.0.0.1:{silent.getsockname()[1]}?connect_timeout=0.2")
