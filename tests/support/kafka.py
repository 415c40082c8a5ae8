"""Fixtures for a real Apache Kafka, and for the service running against it."""

import os
import shutil
import subprocess
import uuid

import pytest

from tools.kafka_broker import LocalBroker, missing_programs
from tools.kafka_client import PATIENCE, Cluster
from tools.service_process import MODSTREAM, ServiceProcess, merged, write_config

KAFKA_IMAGE = "confluentinc/cp-kafka:8.0.0"  # Apache Kafka 4.0


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A `Cluster` that the whole session shares, so a test takes topic names of its own."""
    if _docker_runs():
        with _container() as container:
            yield Cluster(container.get_bootstrap_server())
    else:
        require_java("Or start a Docker engine.")
        with LocalBroker(tmp_path_factory.mktemp("kafka")) as broker:
            yield Cluster(broker.bootstrap_servers)


@pytest.fixture
def deployment(kafka, keyword_bundle, tmp_path):
    deployment = Deployment(kafka, keyword_bundle, tmp_path)
    yield deployment
    deployment.close()


class Deployment:
    """Fresh topics, a fresh group, and the means to run modstream on them. Keyword arguments are config sections."""

    def __init__(self, kafka, bundle, folder, partitions=3):
        self.kafka = kafka
        self.name = f"test-{uuid.uuid4().hex[:8]}"
        self.group = f"modstream.{self.name}"
        self.posts = kafka.create_topic(f"{self.name}.posts", partitions)
        self.verdicts = kafka.create_topic(f"{self.name}.verdicts")
        self.dead_letters = kafka.create_topic(f"{self.name}.dead-letters")
        self.settings = {
            "deployment": self.name,
            "model": {"path": bundle, "device": "cpu"},
            "kafka": {
                "bootstrap_servers": kafka.bootstrap_servers,
                "input_topics": [self.posts],
                "verdict_topic": self.verdicts,
                "dead_letter_topic": self.dead_letters,
            },
        }
        self._folder = folder
        self._services = []

    def start(self, *arguments, wait=True, program=MODSTREAM, **settings):
        """`modstream run`, as a `ServiceProcess` that is killed when the test ends."""
        folder = self._folder / f"{self.name}-{len(self._services)}"
        service = ServiceProcess(folder, merged(self.settings, settings), arguments, program)
        self._services.append(service)
        if wait:
            service.wait_until_ready()
        return service

    def command(self, *arguments, **settings):
        """Runs any other command to its end."""
        config = write_config(self._folder / f"{self.name}.toml", merged(self.settings, settings))
        command = [*MODSTREAM, *arguments, "--config", config]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE)

    def committed(self):
        return self.kafka.committed(self.group, self.posts)

    def close(self):
        for service in self._services:
            service.kill()
            print(service.log)  # pytest shows it if the test failed


def require_java(alternative=""):
    """Skips on a developer's machine that cannot start a broker. In CI that is a failure."""
    if problem := missing_programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs Kafka. {problem} {alternative}")


def _docker_runs():
    if not shutil.which("docker"):
        return False
    try:
        return subprocess.run(["docker", "info"], capture_output=True, timeout=30).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def _container():
    from testcontainers.community.kafka import KafkaContainer

    return (
        KafkaContainer(KAFKA_IMAGE)
        .with_kraft()
        .with_env("KAFKA_AUTO_CREATE_TOPICS_ENABLE", "false")
        .with_env("KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS", "1000")
        .with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
        .with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
        .with_env("KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS", "1")
    )
