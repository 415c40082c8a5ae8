import json
import random
import time
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modstream.audit import AuditSampler, FeedbackTally
from modstream.config.audit import AuditSettings
from modstream.events.post import Post
from modstream.verdict import build_verdict
from tests.policy.examples import check_schema, fixed, verdict

EVERYTHING = AuditSampler(AuditSettings(flag_rate=1, review_rate=1, allow_rate=1))


@pytest.fixture
def policy(policy_with):
    return policy_with(labels=fixed())


def feedback(policy, number, true_label, hate=0.95, **changes):
    record = EVERYTHING.sample(verdict(policy, number, hate, 0.99))
    return json.dumps({**record, "true_label": true_label, **changes}).encode()


def tally_of(bundle, records, **settings):
    tally = FeedbackTally(AuditSettings(**settings), bundle, "default")
    for record in records:
        assert tally.add(record) == "accepted"
    return tally


def test_the_weights_of_a_sample_add_up_to_the_traffic(policy):
    sampler = AuditSampler(AuditSettings(flag_rate=0.5, review_rate=0.25, allow_rate=0.05))
    scores = [0.9] * 2000 + [0.6] * 4000 + [0.1] * 14_000
    totals = Counter()
    for number, score in enumerate(scores):
        if record := sampler.sample(verdict(policy, number, 0, score)):
            totals[record["stratum"]] += record["weight"]
    assert totals == pytest.approx({"flag": 2000, "review": 4000, "allow": 14_000}, rel=0.1)


def test_the_draw_is_the_same_under_another_policy_and_whatever_a_rule_did(policy, policy_with):
    holding = policy_with(labels=fixed(), rules=[{"name": "all", "effect": "hold", "terms": ["words"]}])
    settings = AuditSettings(flag_rate=0.3, review_rate=1)

    def drawn(policy):
        return [number for number in range(200) if AuditSampler(settings).sample(verdict(policy, number, 1, 1))]

    assert drawn(policy) == drawn(holding)
    assert 30 < len(drawn(policy)) < 90


def test_records_fit_their_schemas_and_unread_posts_are_not_drawn(policy):
    check_schema("audit", EVERYTHING.sample(verdict(policy, 1, 0.1, 0.1)))
    check_schema("feedback", json.loads(feedback(policy, 1, "hate")))
    assert EVERYTHING.sample(build_verdict(policy.unread("empty"), Post("1", ""), None)) is None


def test_live_precision_is_the_same_in_any_order_and_with_repeats(bundle, policy):
    records = [feedback(policy, n, "HATE" if n < 80 else "offensive" if n < 95 else "neither") for n in range(100)]
    result = tally_of(bundle, records).precision(policy)
    assert (result["hate"].estimate, result["offensive"].estimate, result["hate"].records) == (0.8, 0.95, 100)
    assert (result["hate"].low, result["hate"].high) == pytest.approx((0.7082, 0.8733), abs=1e-4)
    assert tally_of(bundle, random.Random(0).sample(records * 3, 300)).precision(policy) == result


def test_records_count_by_their_weights(bundle, policy):
    records = [feedback(policy, 1, "hate", weight=1), feedback(policy, 2, "not hate", weight=3)]
    assert tally_of(bundle, records).precision(policy)["hate"].estimate == 0.25


def test_a_later_correction_wins_whenever_it_is_read(bundle, policy):
    records = [(feedback(policy, 1, "neither"), 1000), (feedback(policy, 1, "hate"), 2000)]
    for order in (records, records[::-1]):
        tally = tally_of(bundle, [])
        for value, timestamp in order:
            tally.add(value, timestamp)
        assert tally.precision(policy)["hate"].estimate == 1


def test_the_figure_is_for_the_thresholds_in_force(bundle, policy, policy_with):
    tally = tally_of(bundle, [feedback(policy, 1, "hate", hate=0.98), feedback(policy, 2, "neither", hate=0.91)])
    assert tally.precision(policy)["hate"].estimate == 0.5
    assert tally.precision(policy_with(labels=fixed(hate=0.95)))["hate"].estimate == 1
    assert "hate" not in tally.precision(policy_with(labels=fixed(hate=0.6)))


def test_the_window_bounds_memory_and_keeps_the_newest(bundle, policy):
    def at(number):
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_800_000_000 + number))

    records = [feedback(policy, n, "hate" if n >= 290 else "neither", decided_at=at(n)) for n in range(300)]
    tally = tally_of(bundle, random.Random(0).sample(records, 300), window_records=10, window_days=1)
    assert len(tally) < 20
    assert tally.precision(policy, now=1_800_000_400)["hate"].estimate == 1
    assert tally.precision(policy, now=1_800_100_000) == {}


@pytest.mark.parametrize(
    ("changes", "outcome"),
    [
        ({"model": "other-12345678/cpu-int8"}, "other_model"),
        ({"deployment": "elsewhere"}, "other_deployment"),
        ({"true_label": "spam"}, "unknown_label"),
        ({"true_label": None}, "invalid"),
        ({"weight": -1}, "invalid"),
        ({"weight": float("nan")}, "invalid"),
        ({"scores": {"rude": 1}}, "invalid"),
        ({"schema_version": 2}, "invalid"),
    ],
)
def test_feedback_that_does_not_fit_is_named_and_not_counted(bundle, policy, changes, outcome):
    tally = tally_of(bundle, [])
    assert tally.add(feedback(policy, 1, **{"true_label": "hate", **changes})) == outcome
    assert tally.precision(policy) == {}


@given(st.none() | st.binary(max_size=50) | st.just(b"[" * 100_000))
def test_any_bytes_are_only_invalid(bundle, value):
    assert tally_of(bundle, []).add(value) == "invalid"
