import json

from modstream.bundle.folder import open_bundle
from modstream.config.model import ModelSettings
from modstream.inference.classifier import Classifier
from tests.support.keyword_bundle import WORDS, build_keyword_bundle
from tests.support.tiny_model import made_up_posts, modstream, succeeds, write_posts
from tools import gpu_check
from tools.kafka_broker import admin_client


def test_bench_measures_distinct_posts_and_leaves_no_topic_behind(tmp_path, kafka, keyword_bundle, monkeypatch):
    monkeypatch.setenv("MODSTREAM_KAFKA__BOOTSTRAP_SERVERS", kafka.bootstrap_servers)
    posts = write_posts(tmp_path / "posts.jsonl", [{"text": f"post number {n}"} for n in range(200)] * 3)

    result = json.loads(succeeds("bench", posts, "--model", keyword_bundle, "--kafka", "--rate", 200, "--json").out)

    assert result["posts"] == 160
    assert result["classifier"]["tokens_per_post"] == 5
    assert set(result["stage_microseconds"]) == {"decode", "normalise", "language", "tokenise", "model", "decide"}
    assert min(result["kafka"].values()) > 0
    assert 0 < result["latency"]["median_ms"] <= result["latency"]["p99_ms"]
    admin = admin_client(kafka.bootstrap_servers)
    assert not [topic for topic in admin.list_topics(timeout=30).topics if topic.startswith("modstream-bench")]


def test_bench_refuses_a_file_of_repeats(tmp_path, keyword_bundle):
    result = modstream("bench", write_posts(tmp_path / "same.jsonl", [{"text": "hi"}] * 500), "--model", keyword_bundle)
    assert result.status == 2
    assert "different posts" in result.err


def test_the_gpu_check_fails_a_cpu_session_and_scores_that_stray(tmp_path, keyword_bundle):
    other = build_keyword_bundle(tmp_path / "other", words=WORDS | {"idiot": (0.01, 0.01, 0.98)})
    reference, tried = (Classifier(open_bundle(b), ModelSettings(device="cpu")) for b in (keyword_bundle, other))
    texts = gpu_check.sample_posts()[:100] + [post["text"] for post in made_up_posts(100, seed=12)]
    assert "its scores stray from the CPU's" not in gpu_check.problems(reference, reference, texts)
    assert gpu_check.problems(reference, tried, texts)[:2] == [
        "the provider is not CUDA",
        "its scores stray from the CPU's",
    ]
