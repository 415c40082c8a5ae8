from datetime import UTC, datetime

import numpy as np
import pytest

from modstream.errors import UserError
from modstream.events.post import Post
from modstream.inference.reading import Reading
from modstream.text.social import normalise
from modstream.verdict import STATUSES, Source, build_verdict
from tests.policy.examples import check_schema, fixed, reading, write_calibration


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ((0.1, 0.49), ("allow", "neither", (), None)),
        ((0.1, 0.5), ("review", "neither", (), "offensive")),
        ((0.6, 0.7), ("review", "neither", (), "hate")),
        ((0.1, 0.8), ("flag", "offensive", ("offensive",), None)),
        ((0.6, 0.98), ("flag", "offensive", ("offensive",), "hate")),
        ((0.9, 0.99), ("flag", "hate", ("hate", "offensive"), None)),
    ],
)
def test_scores_give_labels_and_an_action(policy_with, scores, expected):
    decided = policy_with(labels=fixed()).decide(reading(*scores))
    assert (decided.action, decided.label, decided.labels, decided.review_for) == expected


def test_the_screen_never_flags_but_term_rules_still_apply(policy_with):
    policy = policy_with(labels=fixed(), rules=[{"name": "new", "terms": ["gribble"]}])
    decided = policy.decide(reading(1, 1, stage="screen"))
    assert (decided.action, decided.labels, decided.review_for, decided.stage) == ("allow", (), None, "screen")
    assert policy.decide(reading(0, 0, "a gribble", stage="screen")).action == "review"


@pytest.mark.parametrize("status", [status for status in STATUSES if status != "scored"])
def test_a_post_that_was_not_read_is_never_allowed(policy_with, status):
    policy = policy_with(status_actions={"unsupported_language": "review"})
    verdict = build_verdict(policy.unread(status), Post("1", ""), Source("posts", 0, 0))
    assert verdict["action"] == ("review" if status == "unsupported_language" else "none")
    check_schema("verdict", verdict)


def test_a_verdict_fits_its_schema_and_holds_no_text(policy_with):
    policy = policy_with(labels=fixed(), rules=[{"name": "quotes", "effect": "hold", "terms": ["secret"]}])
    post = Post("1", "secret words", 3, datetime(2026, 1, 2, 3, 4, 5, 678_999, UTC), context={"author": "u1"})
    verdict = build_verdict(policy.decide(reading(0.95, 0.99, post.text)), post, Source("posts", 3, 812))
    check_schema("verdict", verdict)
    assert "secret" not in str(verdict)
    assert (verdict["event_time"], verdict["rule"]) == ("2026-01-02T03:04:05.678Z", "quotes")
    too_long = build_verdict(policy.decide(Reading("error", reason="text_too_long")), post, None)
    check_schema("verdict", too_long)
    assert too_long["reason"] == "text_too_long"


def test_a_verdict_id_repeats_only_for_a_redelivery(policy_with):
    def verdict_id(policy, offset=7, status="empty"):
        return build_verdict(policy.unread(status), Post("1", ""), Source("posts", 0, offset))["verdict_id"]

    policy = policy_with()
    assert verdict_id(policy) == verdict_id(policy_with())
    others = verdict_id(policy, offset=8), verdict_id(policy, status="error"), verdict_id(policy_with(labels=fixed()))
    assert len({verdict_id(policy), *others}) == 4


def test_a_higher_target_or_a_rarer_label_raises_the_threshold(policy_with):
    def threshold(**settings):
        return policy_with(labels={"hate": settings}).thresholds["hate"]

    assert threshold(target_precision=0.75) < threshold(target_precision=0.8) < threshold(target_precision=0.9)
    assert threshold(target_precision=0.8) < threshold(target_precision=0.8, prevalence=0.3)


def test_a_description_names_the_data_and_the_prevalence(policy_with, bundle, tmp_path):
    own = "\n".join(policy_with(labels={"hate": {"prevalence": 0.4}}).describe())
    assert "simulated posts (4,000 posts, 50.4% hate), restated for 40% hate" in own
    assert "hate and offensive is the bundle's own" in own
    path = write_calibration(tmp_path / "c.json", bundle, [0.9] * 99 + [0.1], [True] * 99 + [False], ["hate"])
    assert "for offensive is the bundle's own" in policy_with(calibration=path).warnings[0]


def test_an_unreachable_target_is_refused_or_only_sends_posts_to_review(policy_with):
    labels = {"hate": {"target_precision": 0.999}}
    with pytest.raises(UserError, match=r"hate.target_precision = 0.999 .* best reachable precision is 0.9\d"):
        policy_with(labels=labels)
    policy = policy_with(labels=labels, on_unreachable="review")
    decided = policy.decide(reading(1, 1))
    assert (decided.labels, decided.review_for) == (("offensive",), "hate")
    assert "hate" not in policy.targets
    assert "hate flags nothing" in policy.warnings[-1]


def test_a_label_with_no_reachable_band_still_sends_its_surest_posts_to_review(policy_with, bundle, tmp_path):
    path = write_calibration(tmp_path / "c.json", bundle, [0.9, 0.1], [True, False])
    assert policy_with(calibration=path, on_unreachable="review").decide(reading(0.6, 0.6)).action == "review"


def test_a_label_or_its_band_can_be_turned_off(policy_with):
    policy = policy_with(labels={"hate": {"enabled": False}, "offensive": {"review": False}})
    assert policy.decide(reading(0.7, 0.7)).action == "allow"
    assert policy.decide(reading(1, 1)).labels == ("offensive",)


def test_the_expected_scores_follow_the_stated_prevalence(policy_with, bundle, tmp_path):
    path = write_calibration(tmp_path / "c.json", bundle, [0.9, 0.1], [True, False])
    labels = fixed() | {"hate": {"threshold": 0.5, "prevalence": 0.01}}
    shares = policy_with(calibration=path, labels=labels).labels["hate"].score_shares([0, 0.5, 1])
    assert np.allclose(shares, [0.99, 0.01])


def test_mistakes_in_the_policy_are_named(policy_with, bundle, tmp_path):
    with pytest.raises(UserError, match=r"policy.labels.hat is not a label .* hate, offensive"):
        policy_with(labels={"hat": {}})
    path = write_calibration(tmp_path / "c.json", bundle, [0.9], [True])
    path.write_text(path.read_text().replace(bundle.fingerprint, "0" * 64))
    with pytest.raises(UserError, match="scored by another model"):
        policy_with(calibration=path)
    path.write_text(path.read_text().replace("[0.9]", "[0.9,0.2]"))
    with pytest.raises(UserError, match=r"damaged.*equally long"):
        policy_with(calibration=path)
    with pytest.raises(UserError, match="Term 2 of the rule codes has no word"):
        policy_with(rules=[{"name": "codes", "terms": ["fine", "4711"]}])


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("those SWAMP dwellers!", True),
        ("those sw4mp   dwellers", True),
        ("#SwampDwellers", True),
        ("the gribblefolk's house", True),
        ("#gribblefolk", True),
        ("swamp and dwellers", False),
        ("gribblefolklore", False),
    ],
)
def test_a_rule_matches_whole_words_and_phrases_through_disguises(policy_with, text, matches):
    policy = policy_with(labels=fixed(), rules=[{"name": "new", "terms": ["Swamp Dwellers", "gribblefolk"]}])
    decided = policy.decide(reading(0.1, 0.1, normalise(text)))
    assert (decided.action, decided.rule) == (("review", "new") if matches else ("allow", None))


def test_a_rule_changes_the_action_and_nothing_else(policy_with):
    hold = {"name": "pests", "effect": "hold", "terms": ["pest control"], "labels": ["offensive"]}
    policy = policy_with(labels=fixed(), rules=[hold, {"name": "new", "terms": ["gribble"]}])
    held = policy.decide(reading(0.1, 0.9, "call pest control"))
    assert (held.action, held.rule, held.labels) == ("review", "pests", ("offensive",))
    assert held.scores == {"hate": 0.1, "offensive": 0.9}
    for scores, text, action in [
        ((0.95, 0.99), "call pest control", "flag"),  # the hold is not for hate
        ((0.1, 0.1), "call pest control", "allow"),
        ((0.1, 0.9), "gribble", "flag"),  # a review rule never softens a flag
    ]:
        decided = policy.decide(reading(*scores, text))
        assert (decided.action, decided.rule) == (action, None)
