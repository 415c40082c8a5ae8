"""TLS, SASL and ACLs, against a real broker."""

import asyncio
import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from confluent_kafka.admin import AclBinding, AclOperation, AclPermissionType, ResourcePatternType, ResourceType

from benchmarks.workload import posts
from modstream.config.kafka import KafkaSettings
from modstream.errors import UserError
from modstream.stream.cluster import Cluster
from tests.service.conftest import PASSWORD
from tests.service.helpers import ids, only_error, wait_for_commit
from tools.kafka_broker import HOST, admin_client


@pytest.fixture
def listener(own_broker, certificates):
    """The `[kafka]` settings for one of the broker's listeners."""

    def settings(name, tls=None, **sasl):
        return {
            "bootstrap_servers": f"{HOST}:{own_broker.ports[name]}",
            "security_protocol": "SASL_SSL" if sasl else "SSL",
            "tls": {key: certificates / file for key, file in ({"ca_file": "ca.pem"} | (tls or {})).items()},
            "sasl": sasl,
        }

    return settings


def connect(settings):
    async def broker_count():
        async with Cluster.connect(KafkaSettings(**{"startup_timeout_seconds": 60} | settings)) as cluster:
            await cluster.ping()
            return len(cluster.brokers)

    return asyncio.run(broker_count())


def grant(deployment, *rules):
    allowed = [
        AclBinding(kind, name, ResourcePatternType.LITERAL, "User:modstream", "*", operation, AclPermissionType.ALLOW)
        for kind, name, operation in rules
    ]
    admin = admin_client(deployment.kafka.bootstrap_servers)
    for creation in admin.create_acls(allowed).values():
        creation.result()


def documented_acls(deployment):
    return [
        (ResourceType.TOPIC, deployment.posts, AclOperation.READ),
        (ResourceType.TOPIC, deployment.verdicts, AclOperation.WRITE),
        (ResourceType.TOPIC, deployment.dead_letters, AclOperation.WRITE),
        (ResourceType.GROUP, deployment.group, AclOperation.READ),
    ]


def token(subject="modstream"):
    """An unsigned JWT, which Kafka's default validator accepts."""
    parts = [{"alg": "none"}, {"sub": subject, "iat": int(time.time()) - 60, "exp": int(time.time()) + 3600}]
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


@pytest.mark.parametrize("way", ["tls", "mutual tls", "scram"])
def test_posts_get_verdicts_with_only_the_documented_acls(own_deployment, listener, tmp_path, way):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    settings = {
        "tls": listener("TLS"),
        "mutual tls": listener("MUTUAL", {"cert_file": "client.pem", "key_file": "client.key"}),
        "scram": listener("LOGIN", username="modstream", password_file=tmp_path / "password"),
    }[way]
    grant(own_deployment, *documented_acls(own_deployment))
    own_deployment.kafka.produce(own_deployment.posts, [*posts(20), b"broken"])
    service = own_deployment.start(kafka=settings, log={"level": "debug"})
    wait_for_commit(own_deployment, 21)
    assert ids(own_deployment.kafka.read(own_deployment.verdicts)) == list(range(20))
    assert service.metric("modstream_broker_up") == 1
    assert service.stop() == 0
    assert PASSWORD not in service.log


def test_a_secret_from_the_environment_works_and_is_never_shown(own_deployment, listener, monkeypatch):
    settings = listener("LOGIN", username="modstream")
    monkeypatch.setenv("MODSTREAM_KAFKA__SASL__PASSWORD", "not-the-" + PASSWORD)
    refused = own_deployment.command("check", kafka=settings)
    assert "refused the login" in only_error(refused)

    monkeypatch.setenv("MODSTREAM_KAFKA__SASL__PASSWORD", PASSWORD)
    *topics, group = documented_acls(own_deployment)
    grant(own_deployment, *topics)
    denied = own_deployment.command("check", kafka=settings)
    assert own_deployment.group in only_error(denied)
    assert "ACLs" in denied.stderr

    grant(own_deployment, group)
    accepted = own_deployment.command("check", kafka=settings)
    assert accepted.returncode == 0
    assert not any(PASSWORD in result.stdout + result.stderr for result in (refused, denied, accepted))


def test_plain(listener):
    assert connect(listener("LOGIN", mechanism="PLAIN", username="modstream", password=PASSWORD)) == 1
    with pytest.raises(UserError, match="refused the login"):
        connect(listener("LOGIN", mechanism="PLAIN", username="modstream", password="wrong"))


def test_a_token_from_a_file(listener, tmp_path):
    settings = listener("LOGIN", mechanism="OAUTHBEARER", token_file=tmp_path / "token")
    with pytest.raises(UserError, match=r"Cannot read kafka\.sasl\.token_file"):
        connect(settings)
    (tmp_path / "token").write_text(token() + "\n")
    assert connect(settings) == 1
    (tmp_path / "token").write_text("not-a-token")
    with pytest.raises(UserError, match="refused the login"):
        connect(settings)


def test_a_token_from_an_identity_provider(listener):
    class Provider(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            known = self.headers["Authorization"] == "Basic " + base64.b64encode(b"client:secret").decode()
            self.send_response(200 if known and form == b"grant_type=client_credentials&scope=kafka" else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": token(), "expires_in": 3600}).encode())

    with HTTPServer((HOST, 0), Provider) as provider:
        threading.Thread(target=provider.serve_forever, args=(0.01,), daemon=True).start()
        sasl = {"mechanism": "OAUTHBEARER", "token_url": f"http://{HOST}:{provider.server_port}", "scope": "kafka"}
        try:
            assert connect(listener("LOGIN", username="client", password="secret", **sasl)) == 1
            with pytest.raises(UserError, match="token_url gave no token: HTTP Error 401"):
                connect(listener("LOGIN", username="client", password="wrong", **sasl))
        finally:
            provider.shutdown()


def test_each_mistake_names_its_setting(listener):
    briefly = {"startup_timeout_seconds": 2}
    login = {"username": "modstream", "password": PASSWORD}
    mistakes = [
        (listener("TLS", {"ca_file": "other-ca.pem"}), "not trusted.*kafka.tls.ca_file"),
        (listener("TLS", {"ca_file": "absent.pem"}), "Cannot load kafka.tls.ca_file"),
        (listener("MUTUAL", {"cert_file": "client.pem"}), "Cannot load the client certificate"),
        (listener("LOGIN", mechanism="SCRAM-SHA-256", **login), "kafka.sasl.mechanism"),
        (listener("MUTUAL") | briefly, "kafka.security_protocol"),
        (listener("LOGIN") | briefly, "kafka.security_protocol"),
        ({"bootstrap_servers": listener("TLS")["bootstrap_servers"]} | briefly, "kafka.security_protocol"),
    ]
    for settings, expected in mistakes:
        with pytest.raises(UserError, match=expected):
            connect(settings)
