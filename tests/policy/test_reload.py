import json
import logging

import pytest

from modstream.config import load_config
from modstream.policy.live import LivePolicy
from tests.policy.examples import write_calibration


def target(precision):
    return f"[policy.labels.hate]\ntarget_precision = {precision}\n"


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "modstream.toml"
    path.write_text(target(0.8))
    return path


def start(config, bundle):
    live = LivePolicy(config, load_config(config), bundle)
    assert live.refresh() == "unchanged"
    return live


def test_an_edit_takes_effect_is_logged_in_full_and_can_be_undone(config, bundle, caplog):
    live = start(config, bundle)
    first = live.current
    config.write_text(target(0.85))
    caplog.clear()
    with caplog.at_level(logging.INFO):
        assert [live.refresh(), live.refresh()] == ["changed", "unchanged"]
    logged = json.loads(caplog.messages[0].partition(": ")[2])
    assert logged["id"] == live.current.id != first.id
    assert logged["labels"]["hate"]["threshold"] == live.current.thresholds["hate"] > first.thresholds["hate"]
    config.write_text(target(0.8))
    assert live.refresh() == "changed"
    assert live.current.id == first.id


@pytest.mark.parametrize(
    "edit",
    [
        "[policy",
        target(0.9999),
        target(7),
        "[policy]\ncalibration = 'gone.json'",
        "[policy]\ncalibration = '~nobody-here/a'",
        "",
        None,
    ],
)
def test_a_bad_edit_keeps_the_old_policy_until_it_is_mended(config, bundle, caplog, edit):
    live = start(config, bundle)
    first = live.current
    config.unlink()
    if edit is not None:
        config.write_text(edit)
    assert [live.refresh(), live.refresh(), live.refresh(force=True)] == ["failed", "unchanged", "failed"]
    assert live.current is first
    assert live.error in caplog.text
    config.write_text(target(0.8))
    assert (live.refresh(), live.error) == ("unchanged", None)


def test_a_config_maps_swapped_link_is_seen(tmp_path, bundle):
    for version, precision in (("..v1", 0.8), ("..v2", 0.9)):
        (tmp_path / version).mkdir()
        (tmp_path / version / "modstream.toml").write_text(target(precision))
    (tmp_path / "..data").symlink_to("..v1")
    (tmp_path / "modstream.toml").symlink_to("..data/modstream.toml")
    live = start(tmp_path / "modstream.toml", bundle)
    (tmp_path / "..next").symlink_to("..v2")
    (tmp_path / "..next").replace(tmp_path / "..data")
    assert live.refresh() == "changed"
    assert live.current.targets["hate"] == 0.9


def test_a_calibration_is_picked_up_when_it_arrives_and_when_it_changes(config, bundle, tmp_path):
    live = start(config, bundle)
    config.write_text("[policy]\ncalibration = 'ours.json'")
    assert live.refresh() == "failed"
    for score in (0.7, 0.65):
        write_calibration(tmp_path / "ours.json", bundle, [score] * 100 + [0.1] * 100, [True] * 100 + [False] * 100)
        assert live.refresh() == "changed"
        assert live.current.thresholds["hate"] == score


def test_an_edit_outside_the_policy_is_said_to_need_a_restart(config, bundle, caplog):
    live = start(config, bundle)
    assert "restart" not in caplog.text
    config.write_text(target(0.8) + "[audit]\nflag_rate = 0.5")
    assert live.refresh() == "unchanged"
    assert "audit waits for a restart" in caplog.text
