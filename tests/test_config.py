import pytest

from modstream.config import load_config
from modstream.errors import UserError


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "modstream.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "modstream.toml")

    return load


@pytest.mark.parametrize(
    ("text", "nearest"),
    [
        ('[kafka]\nbootstrap_server = "a"', "kafka.bootstrap_servers"),
        ('[Model]\ndevice = "cpu"', "model"),
        ('device = "cpu"', "model.device"),
        ("[policy.labels.hate]\ntarget_precison = 0.9", "policy.labels.hate.target_precision"),
        ("[policy.labels.hate]\nprecision = 0.9", "policy.labels.hate.target_precision"),
        ('[input.topics."a"]\ntxt = "body"', "input.topics.a.text"),
    ],
)
def test_an_unknown_key_suggests_the_nearest(load, text, nearest):
    with pytest.raises(UserError, match=f"is not a setting. Did you mean {nearest}\\?"):
        load(text)


def test_the_environment_wins_key_by_key(load, monkeypatch):
    monkeypatch.setenv("MODSTREAM_KAFKA__BOOTSTRAP_SERVERS", "broker:9093")
    monkeypatch.setenv("MODSTREAM_POLICY__LABELS__HATE__TARGET_PRECISION", "0.97")
    config = load('[kafka]\nbootstrap_servers = "a:1"\nverdict_topic = "ours"')
    assert (config.kafka.bootstrap_servers, config.kafka.verdict_topic) == ("broker:9093", "ours")
    assert config.policy.labels["hate"].target_precision == 0.97


def test_what_kubernetes_injects_does_no_harm(monkeypatch):
    defaults = load_config()
    for name in ("PORT", "SERVICE_HOST", "SERVICE_PORT_METRICS", "PORT_9464_TCP", "METRICS_PORT", "KAFKA_PORT"):
        monkeypatch.setenv(f"MODSTREAM_{name}", "tcp://10.0.0.1:9464")
    assert load_config() == defaults


def test_a_relative_path_starts_beside_the_config(load, tmp_path):
    assert load('[model]\npath = "bundles/ours"').model.path == tmp_path / "bundles/ours"


def test_a_byte_order_mark_is_ignored(load):
    assert load('deployment = "eu"', encoding="utf-8-sig").deployment == "eu"


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("mode = live", "utf-8", "not valid TOML.*line 1"),
        ('mode = "live"', "utf-16", "not UTF-8"),
        ('[model]\ndevice = "gpu"', "utf-8", "model.device: .*'cuda'"),
        ("version = 2", "utf-8", "version"),
    ],
)
def test_a_bad_file_gets_its_cause(load, text, encoding, cause):
    with pytest.raises(UserError, match=cause):
        load(text, encoding)
