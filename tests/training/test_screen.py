import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modstream import Moderator
from modstream.bundle.folder import open_bundle
from modstream.bundle.manifest import SCREEN
from modstream.config.model import ModelSettings
from modstream.errors import UserError
from modstream.inference.classifier import Classifier
from modstream.inference.screen import load_screen
from modstream.packaged import STARTER
from modstream_training.data.corpora.catalogue import read_corpora
from modstream_training.data.written import ENGLISH, written_posts
from modstream_training.distil.screen import caught_by_model, distil_network, with_a_limit
from modstream_training.distil.screen_posts import ScreenPost, from_corpora
from modstream_training.models.checkpoint import load_checkpoint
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
    before, after = (data.draw(st.lists(st.sampled_from(NEUTRAL + MARKERS["neither"]), max_size=200)) for _ in "ba")
    verdicts = moderator.classify([" ".join(post), " ".join(before + post + after)])
    assert [verdict.stage for verdict in verdicts] == ["model", "model"]


def test_a_screen_learns_from_no_test_or_calibration_post_and_sets_its_limit_on_others(tmp_path, tiny_checkpoint):
    checkpoint = load_checkpoint(tiny_checkpoint)
    written = read_corpora(tmp_path, ["written"])
    calibrating = [replace(each, text=checkpoint.normaliser.normalise(each.text)) for each in written[:50]]
    posts = from_corpora(tmp_path, replace(checkpoint, held_out=calibrating))
    training, held_out = ({post.text for post in part} for part in (posts.training, posts.held_out))
    barred = [each for each in written if each.split in ("test", "calibration")] + written[:50]
    assert len(training) > len(held_out) > 900
    assert not training & held_out
    assert (training | held_out).isdisjoint(checkpoint.normaliser.normalise(each.text) for each in barred)


def test_the_model_overrules_labels_that_it_disagrees_with(screened, tiny_checkpoint):
    model = Classifier(open_bundle(screened / "bundle"), ModelSettings(device="cpu"))
    texts = [post["text"] for post in made_up_posts(600, seed=3)]
    posts = [ScreenPost(text, "lenient", "en", abusive="vermin" in text or "subhuman" in text) for text in texts]
    network = distil_network(model, load_checkpoint(tiny_checkpoint).model.encoder.get_input_embeddings().weight, posts)
    rude, kind = (model.tokenizer.body(model.tokenizer.ids(f"we saw a {word} today")) for word in ("idiot", "lovely"))
    assert network.suspicion([rude]) > 0 > network.suspicion([kind])


def test_the_limit_counts_reviews_too_and_not_the_models_false_alarms():
    moderator = Moderator.load()
    texts = [text for text, _, split in written_posts(ENGLISH) if split == "train"][::40]
    verdicts = moderator.classify(texts)
    model = Classifier(open_bundle(STARTER), ModelSettings(device="cpu"))
    read = [
        (model.normaliser.normalise(t), v.action) for t, v in zip(texts, verdicts, strict=True) if v.language == "en"
    ]
    assert {action for _, action in read} == {"flag", "review", "allow"}
    posts = [ScreenPost(text, "own", abusive=abusive) for abusive in (None, True, False) for text, _ in read]
    acted_on = [action != "allow" for _, action in read]
    assert caught_by_model(model, posts).tolist() == acted_on * 2 + [False] * len(read)


def test_no_language_loses_more_than_its_share_though_its_sources_are_small(screened):
    model = Classifier(open_bundle(screened / "bundle"), ModelSettings(device="cpu"))
    plain = [ScreenPost("you idiot", "large", "es")] * 5000
    veiled = [ScreenPost("thanks", source, "de") for source in "ab"] * 5 + [ScreenPost("you idiot", "a", "de")] * 95
    screen = load_screen(screened / "bundle" / SCREEN)
    lost = with_a_limit(screen, model, plain + veiled, np.ones(5105, bool), lose=0.1).flags_lost
    assert (lost["a"], lost["b"]) == ((5, 100), (5, 5))
    assert with_a_limit(screen, model, plain + veiled, np.ones(5105, bool), lose=0.06).flags_lost["b"] == (0, 5)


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
