"""A second broker, for the tests that must stop it or log in to it."""

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from tests.support.kafka import Deployment, require_java
from tools.kafka_broker import HOST, LocalBroker
from tools.kafka_client import Cluster

PASSWORD = "correct-horse-battery"
_LOGIN = "org.apache.kafka.common.security.{} required{};"


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    client = authority.issue_cert("client.example", common_name="modstream")
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    client.private_key_pem.write_to_path(folder / "client.key")
    _write_for_java(authority.issue_cert(HOST), folder / "broker.pem")
    return folder


@pytest.fixture(scope="session")
def own_broker(tmp_path_factory, certificates):
    """Anonymous clients may do anything. Every login is the principal `modstream`, which has only the ACLs given it."""
    require_java()
    sasl = "listener.name.login"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates / "ca.pem",
        "ssl.principal.mapping.rules": "RULE:^.*CN=([^,]+).*$/$1/",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        f"{sasl}.plain.sasl.jaas.config": _LOGIN.format("plain.PlainLoginModule", f' user_modstream="{PASSWORD}"'),
        f"{sasl}.scram-sha-512.sasl.jaas.config": _LOGIN.format("scram.ScramLoginModule", ""),
        f"{sasl}.oauthbearer.sasl.jaas.config": _LOGIN.format(
            "oauthbearer.OAuthBearerLoginModule", ' unsecuredLoginStringClaim_sub="broker"'
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with LocalBroker(
        tmp_path_factory.mktemp("own-kafka"),
        listeners={"TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_SSL"},
        properties=properties,
        format_arguments=["--add-scram", f"SCRAM-SHA-512=[name=modstream,password={PASSWORD}]"],
    ) as broker:
        yield broker


@pytest.fixture
def own_deployment(own_broker, keyword_bundle, tmp_path):
    deployment = Deployment(Cluster(own_broker.bootstrap_servers), keyword_bundle, tmp_path)
    yield deployment
    deployment.close()


def _write_for_java(certificate, path):
    """Kafka reads only PKCS #8 keys."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(pem + certificate.cert_chain_pems[0].bytes())
