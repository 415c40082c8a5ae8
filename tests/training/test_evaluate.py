import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from modstream.bundle.folder import open_bundle
from modstream_training.evaluation.measures import recall_at_precisions
from tests.support.corpora import write_corpora, write_table
from tests.support.tiny_model import modstream, succeeds, write_posts


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def evaluate(data, bundle, out, *flags):
    succeeds("evaluate", "--data", data, "--model", bundle, "--out", out, *flags)
    return json.loads((out / "evaluation.json").read_text()), Page(out / "report.html")


def test_recall_at_a_precision_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    scores = np.sort(random.random(800).round(2))[::-1]
    truths, weights = random.random(800) < scores, random.integers(1, 4, 800).astype(float)
    precision, recall, _ = precision_recall_curve(truths, scores, sample_weight=weights)
    for target, found in recall_at_precisions(scores, truths, weights).items():
        assert found.value == pytest.approx(recall[precision >= float(target)].max())
        assert found.low < found.value < found.high


def test_a_labelled_file_gives_the_figures_that_its_rows_imply(tmp_path, keyword_bundle):
    script = "<script>alert(1)</script> vermin"
    rows = [("vermin", "hate")] * 3 + [(script, "neither"), ("quiet words", "hate"), ("http://a.b", "hate")]
    rows += [("idiot", "offensive")] * 2 + [("hello", "neither")] * 2
    data = write_posts(tmp_path / "ours.jsonl", [{"text": text, "label": label} for text, label in rows])

    result, page = evaluate(data, keyword_bundle, tmp_path / "plain")
    found = result["sets"]["ours.jsonl"]
    assert (found["labels"]["hate"]["policy_precision"], found["labels"]["hate"]["policy_recall"]) == (3 / 4, 3 / 5)
    assert found["labels"]["offensive"]["policy_recall"] == pytest.approx(5 / 7)
    assert found["top_class"]["confusion"] == [[3, 0, 2], [0, 2, 0], [1, 0, 2]]
    assert found["unread"] == 1
    assert "vermin" not in page.text + json.dumps(result)
    assert len(page.addresses) == 3
    assert all(address.startswith("data:image/") for address in page.addresses)

    _, page = evaluate(data, keyword_bundle, tmp_path / "errors", "--errors", 5)
    assert script in page.text
    assert "script" not in page.tags


def test_the_corpora_give_hatecheck_dialect_and_false_alarm_figures(tmp_path, keyword_bundle):
    write_corpora(tmp_path)
    cases = [("a_h", "they are vermin", "hateful"), ("a_h", "go home", "hateful"), ("b_nh", "hello", "non-hateful")]
    write_table(
        tmp_path / "hatecheck/test_suite_cases.csv",
        [
            {"case_id": i, "functionality": kind, "test_case": text, "label_gold": gold, "target_ident": "women"}
            for i, (kind, text, gold) in enumerate(cases)
        ],
    )
    published = ["perspective", "siftninja", "BERT_davidson2017_weighted", "BERT_founta2018_weighted"]
    write_table(
        tmp_path / "hatecheck/published_predictions.csv",
        [
            {"case_id": i, "label_gold": case[2]} | {f"pred_{name}": "hateful" for name in published}
            for i, case in enumerate(cases)
        ],
    )
    tweets = [{"text": "you \\u0069diot \\ud83d\\ude02", "demographic": "AA"}, {"text": "hello", "demographic": "AA"}]
    write_table(tmp_path / "twitteraae/sample.tsv", tweets, delimiter="\t")
    (tmp_path / "tweeteval").mkdir()
    (tmp_path / "tweeteval/ordinary_tweets.txt").write_text("vermin\n" * 50 + "hello\n" * 9990 + "idiot\n" * 10)

    result, page = evaluate(tmp_path, keyword_bundle, tmp_path / "out")

    assert list(result["sets"]["dynahate"]["labels"]) == ["hate"]
    assert result["hatecheck"]["by_functionality"]["a_h"]["this model"] == 0.5
    assert result["hatecheck"]["overall"]["non-hateful"]["Perspective"] == 0
    assert result["flag_rates"]["African-American English tweets"]["labelled"]["offensive"]["value"] == 0.5
    ordinary = result["flag_rates"]["ordinary tweets"]
    assert (ordinary["posts"], ordinary["flagged"]["value"], ordinary["labelled"]["hate"]["value"]) == (
        10_000,
        0.001,
        0,
    )
    assert "HateCheck by target group" in page.text


def test_the_card_is_written_from_the_evaluation_and_the_bundle_stays_whole(tmp_path, tiny_bundle, tiny_data):
    bundle = shutil.copytree(tiny_bundle, tmp_path / "bundle")
    result, _ = evaluate(tiny_data, bundle, tmp_path / "out", "--card")
    assert open_bundle(bundle).name == open_bundle(tiny_bundle).name
    f1 = result["sets"]["posts.jsonl"]["top_class"]["weighted_f1"]
    assert f"| {f1:.3f} |" in (bundle / "MODEL_CARD.md").read_text()


def test_an_unknown_label_names_its_row(tmp_path, keyword_bundle):
    data = write_posts(tmp_path / "ours.jsonl", [{"text": "a", "label": "hate"}, {"text": "b", "label": "spam"}])
    result = modstream("evaluate", "--data", data, "--model", keyword_bundle, "--out", tmp_path)
    assert result.status == 2
    assert "row 2" in result.err
