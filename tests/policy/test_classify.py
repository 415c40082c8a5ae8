import json
import subprocess
import sys

import pytest

from modstream import Moderator
from tests.policy.examples import check_schema, texts, write_csv


def test_classify_gives_each_post_the_moderators_verdict_in_order(modstream, keyword_bundle, tmp_path):
    posts = [*texts("day", 600), "you\nidiot", "NA", "", "vermin"]
    write_csv(tmp_path / "posts.csv", [(f"{number:04}", text) for number, text in enumerate(posts)], ("id", "text"))
    result = modstream("classify", "posts.csv", "--model", keyword_bundle)
    verdicts = [json.loads(line) for line in result.stdout.splitlines()]
    assert [verdict["post_id"] for verdict in verdicts] == [f"{number:04}" for number in range(len(posts))]
    assert [verdict["label"] for verdict in verdicts[-4:]] == ["offensive", "neither", None, "hate"]
    expected = Moderator.load(model=keyword_bundle).classify(posts)
    for field in ("status", "action", "scores", "model", "policy"):
        assert [verdict[field] for verdict in verdicts] == [getattr(each, field) for each in expected]
    check_schema("verdict", verdicts[-1])


def test_a_bad_row_stops_classify_after_the_posts_above_it(modstream, keyword_bundle):
    result = modstream("classify", "--model", keyword_bundle, stdin='{"text": "fine"}\n{"text": "cut sho\n')
    assert (result.returncode, len(result.stdout.splitlines())) == (2, 1)
    assert "standard input, row 2: it is not JSON" in result.stderr


def test_a_moderator_rejects_what_is_not_a_list_of_texts(keyword_bundle):
    moderator = Moderator.load(model=str(keyword_bundle))
    with pytest.raises(TypeError, match="list of texts"):
        moderator.classify("one text")
    with pytest.raises(TypeError, match="Text 1 is a float"):
        moderator.classify(["fine", float("nan")])


def test_changing_a_result_does_not_change_the_next(keyword_bundle):
    moderator = Moderator.load(model=keyword_bundle)
    (first,) = moderator.classify(["idiot"])
    first.scores.clear()
    first.thresholds.clear()
    assert moderator.classify(["idiot"])[0].labels == ("offensive",)


def test_reading_files_needs_neither_a_model_runtime_nor_kafka():
    code = "import sys, modstream.files; print({'onnxruntime', 'aiokafka', 'tokenizers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
