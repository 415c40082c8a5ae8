import json

import pytest

from modstream.errors import UserError
from modstream.tuning.comparison import Comparison, read_verdicts
from tests.policy.examples import fixed, verdict, write_json_lines


def test_compare_counts_and_lists_what_would_change(modstream, policy_with, tmp_path):
    scores = [0.1] * 5 + [0.7] * 3 + [0.95] * 2
    for name, threshold, count in (("live", 0.8, 10), ("shadow", 0.6, 9)):
        policy = policy_with(labels=fixed(offensive=threshold))
        verdicts = [verdict(policy, number, 0, score) for number, score in enumerate(scores[:count])]
        verdicts[5]["post_id"] = "\x1b[2Jfive"
        write_json_lines(tmp_path / f"{name}.jsonl", verdicts + verdicts[:7])
    result = modstream("compare", "live.jsonl", "shadow.jsonl", "--changes", "changes.jsonl")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    for line in (
        "3 of 9 posts would change (33.3%).",
        "Not compared: 1 only before.",
        "review 3 0 0",
        "offensive 1 4 3 0",
    ):
        assert line in lines
    assert "\\x1b[2Jfive review flag (offensive)" in lines
    changes = [json.loads(line) for line in (tmp_path / "changes.jsonl").read_text().splitlines()]
    assert [(each["before"]["action"], each["after"]["action"]) for each in changes] == [("review", "flag")] * 3


@pytest.mark.parametrize(
    "newer",
    [
        {"revision": 10, "source": {"topic": "posts", "partition": 0, "offset": 1}},
        {"source": {"topic": "posts", "partition": 0, "offset": 6}, "decided_at": "2020-01-01T00:00:00Z"},
        {"source": {"topic": "posts", "partition": 1, "offset": 0}, "decided_at": "2100-01-01T00:00:00Z"},
    ],
)
def test_the_newest_verdict_for_a_post_is_the_one_compared(policy_with, tmp_path, newer):
    old = {**verdict(policy_with(), 5, 0, 0), "revision": 9}
    for order in (1, -1):
        path = write_json_lines(tmp_path / "v.jsonl", [old, {**old, "action": "flag", **newer}][::order])
        assert read_verdicts(path)["5"].action == "flag"


def test_an_edit_that_one_side_has_not_reached_is_no_difference(policy_with, tmp_path):
    policy = policy_with()
    both = [verdict(policy, number, 0, 0) for number in (1, 2)]
    edit = {**verdict(policy, 3, 1, 1), "post_id": "2"}
    live, shadow = write_json_lines(tmp_path / "a", [*both, edit]), write_json_lines(tmp_path / "b", both)
    comparison = Comparison(read_verdicts(live), read_verdicts(shadow))
    assert comparison.changed == []
    assert "Not compared: 1 at different edits." in comparison.lines()


def test_files_that_cannot_be_compared_say_why(policy_with, tmp_path):
    one, other = (write_json_lines(tmp_path / str(n), [verdict(policy_with(), n, 0, 0)]) for n in (1, 2))
    with pytest.raises(UserError, match="no post in common"):
        Comparison(read_verdicts(one), read_verdicts(other))
    with pytest.raises(UserError, match="row 1: it is not a verdict"):
        read_verdicts(write_json_lines(tmp_path / "posts", [{"id": "1", "text": "hello"}]))
