"""`modstream check`, and the one message that each mistake gets."""

import shutil
import socket

import pytest

from benchmarks.workload import posts
from modstream.config import load_config
from modstream.errors import UserError
from tests.service.helpers import only_error
from tools.kafka_broker import HOST
from tools.service_process import write_config

NO_METRICS = {"metrics": {"enabled": False}}


def test_check_prints_the_thresholds_and_tries_the_settings_on_real_records(kafka, deployment):
    kafka.produce(deployment.posts, posts(30))
    result = deployment.command("check", input={"text": "body"})
    assert result.returncode == 0
    for expected in ("hate: flag from 0.", "cpu (CPUExecutionProvider", "30 records waiting", "Check input.text."):
        assert expected in result.stdout
    assert (deployment.committed(), kafka.size(deployment.verdicts)) == (0, 0)


def test_a_missing_topic_is_named_with_its_setting_and_the_nearest_one(deployment):
    message = only_error(deployment.command("run", kafka={"input_topics": [deployment.posts[:-1]]}, **NO_METRICS))
    assert f"{deployment.posts[:-1]} (kafka.input_topics) does not exist. Did you mean {deployment.posts}?" in message


def test_check_creates_a_shadows_topics_when_asked(kafka, deployment):
    message = only_error(deployment.command("check", mode="shadow"))
    assert f"{deployment.verdicts}.shadow" in message
    assert "--create-topics" in message
    result = deployment.command("check", "--create-topics", mode="shadow")
    assert f"{deployment.verdicts}.shadow: 3 partitions" in result.stdout
    assert result.returncode == 0


@pytest.mark.parametrize(("listens", "cause"), [(False, "connection refused"), (True, "no answer")])
def test_an_unreachable_broker(deployment, listens, cause):
    with socket.socket() as reserved:
        reserved.bind((HOST, 0))
        if listens:
            reserved.listen()
        address = f"{HOST}:{reserved.getsockname()[1]}"
        kafka = {"bootstrap_servers": address, "startup_timeout_seconds": 1}
        message = only_error(deployment.command("run", kafka=kafka, **NO_METRICS))
    assert f"{address}: {cause}" in message
    assert "kafka.bootstrap_servers" in message


def test_a_mistyped_key(deployment):
    assert "Did you mean kafka.verdict_topic?" in only_error(deployment.command("run", kafka={"verdicts_topic": "v"}))


def test_a_damaged_bundle(deployment, keyword_bundle, tmp_path):
    damaged = shutil.copytree(keyword_bundle, tmp_path / "damaged")
    (damaged / "cpu.onnx").write_bytes(b"half")
    assert "is damaged" in only_error(deployment.command("run", model={"path": damaged}, **NO_METRICS))


def test_cuda_with_no_gpu(deployment, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert 'model.device is "cuda"' in only_error(deployment.command("run", model={"device": "cuda"}, **NO_METRICS))


def test_a_metrics_port_that_is_taken(deployment):
    with socket.create_server((HOST, 0)) as taken:
        result = deployment.command("run", metrics={"host": HOST, "port": taken.getsockname()[1]})
    assert "metrics.port" in only_error(result)


def test_shadow_mode_shares_no_group_or_output_with_the_config_that_it_copies(tmp_path):
    settings = {"kafka": {"group_id": "ours"}, "audit": {"topic": "audit", "feedback_topic": "feedback"}}
    live = load_config(write_config(tmp_path / "live.toml", settings)).route
    shadow = load_config(write_config(tmp_path / "shadow.toml", settings | {"mode": "shadow"})).route
    assert (live.group, shadow.group) == ("ours", "ours.shadow")
    assert live.topics.keys() & shadow.topics.keys() == {"posts"}


@pytest.mark.parametrize(
    ("kafka", "expected"),
    [
        ({"verdict_topic": "posts"}, "kafka.verdict_topic and kafka.input_topics both name posts"),
        ({"dead_letter_topic": "moderation.verdicts"}, "Each needs a topic of its own"),
        ({"input_topics": []}, "kafka.input_topics"),
        ({"input_topics": ["a b"]}, "a topic's name"),
        ({"bootstrap_servers": "kafka://broker:9092"}, "host:port"),
        ({"bootstrap_servers": "broker:99999"}, "host:port"),
        ({"sasl": {"username": "u", "password": "hunter2"}}, "security_protocol must be"),
        ({"tls": {"ca_file": "ca.pem"}}, "security_protocol must be"),
        ({"security_protocol": "SASL_SSL", "sasl": {"password": "hunter2"}}, "needs a username"),
        ({"security_protocol": "SASL_SSL", "sasl": {"mechanism": "OAUTHBEARER"}}, "token_file and token_url"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, kafka, expected):
    with pytest.raises(UserError, match=expected) as raised:
        load_config(write_config(tmp_path / "config.toml", {"kafka": kafka}))
    assert "hunter2" not in str(raised.value)
