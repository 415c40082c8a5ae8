import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modstream import Moderator
from modstream.errors import UserError
from tests.support.tiny_model import MARKERS, NEUTRAL, made_up_posts, modstream, succeeds, write_posts


@pytest.fixture(scope="module")
def screened(tmp_path_factory, tiny_bundle, tiny_checkpoint, tiny_data):
    folder = tmp_path_factory.mktemp("screened")
    shutil.copytree(tiny_bundle, folder / "bundle")
    succeeds("screen", folder / "bundle", "--data", tiny_data, "--checkpoint", tiny_checkpoint, "--lose", 0)
    (folder / "on.toml").write_text('[model]\npath = "bundle"\nscreen = true')
    (folder / "off.toml").write_text('[model]\npath = "bundle"')
    return folder


@pytest.fixture(scope="module")
def moderator(screened):
    return Moderator.load(screened / "on.toml")


def test_the_screen_clears_harmless_posts_and_leaves_the_rest_to_the_model(screened, moderator):
    posts = list(made_up_posts(300, seed=9))
    texts = [post["text"] for post in posts]
    with_screen, without = moderator.classify(texts), Moderator.load(screened / "off.toml").classify(texts)
    assert {verdict.stage for verdict in without} == {"model"}
    cleared = [verdict.stage == "screen" for verdict in with_screen]
    assert sum(cleared) >= 0.9 * sum(post["label"] == "neither" for post in posts)
    assert (
        sum(was_cleared and post["label"] != "neither" for was_cleared, post in zip(cleared, posts, strict=True)) <= 6
    )
    for first, alone in zip(with_screen, without, strict=True):
        assert first.action == "allow" if first.stage == "screen" else first.scores == alone.scores


@given(st.data())
def test_padding_never_gets_a_post_past_the_screen(moderator, data):
    post = ["you", "idiot", "moron"]
    padding = data.draw(st.lists(st.sampled_from(NEUTRAL + MARKERS["neither"]), max_size=200))
    padded = data.draw(st.permutations(post + padding))
    assert [verdict.stage for verdict in moderator.classify([" ".join(post), " ".join(padded)])] == ["model", "model"]


def test_a_calibration_covers_both_stages_or_is_refused(screened, tiny_data):
    own = json.loads((screened / "bundle/calibration-screened.json").read_text())
    assert 0.0 in own["labels"]["offensive"]["scores"]
    succeeds("tune", tiny_data, "--out", screened / "unscreened.json", "--config", screened / "off.toml")
    mixed = screened / "mixed.toml"
    mixed.write_text('[model]\npath = "bundle"\nscreen = true\n[policy]\ncalibration = "unscreened.json"')
    with pytest.raises(UserError, match="screen"):
        Moderator.load(mixed)


def test_a_bundle_without_a_screen_says_so(tmp_path, keyword_bundle):
    (tmp_path / "on.toml").write_text(f"[model]\npath = '{keyword_bundle}'\nscreen = true")
    with pytest.raises(UserError, match="has no screen"):
        Moderator.load(tmp_path / "on.toml")


def test_too_few_flags_to_set_a_limit_is_refused(tmp_path, tiny_bundle, tiny_checkpoint):
    data = write_posts(tmp_path / "few.jsonl", made_up_posts(50, seed=10))
    result = modstream("screen", tiny_bundle, "--data", data, "--checkpoint", tiny_checkpoint)
    assert result.status == 2
    assert "Give it more" in result.err
