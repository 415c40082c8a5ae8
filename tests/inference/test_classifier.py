import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modstream.bundle.folder import open_bundle
from modstream.bundle.manifest import MANIFEST, TOKENIZER
from modstream.config.model import ModelSettings
from modstream.errors import UserError
from modstream.inference import runtime
from modstream.inference.batching import plan_batches
from modstream.inference.classifier import Classifier
from modstream.inference.cpus import usable_cpus
from modstream.inference.job import Abandoned, Job
from modstream.inference.pool import FairPool
from modstream.inference.reading import Observer
from modstream.inference.windows import WindowTokenizer
from modstream.packaged import STARTERS
from tests.support.keyword_bundle import build_keyword_bundle
from tools.kafka_client import PATIENCE, wait_until


class RowCounter(Observer):
    rows = 0

    def batch(self, rows, tokens):
        self.rows += rows


def load(bundle, observer=None, **settings):
    return Classifier(open_bundle(bundle), ModelSettings(**{"device": "cpu", "threads": 1} | settings), observer)


@pytest.fixture(scope="module")
def classifier(keyword_bundle):
    return load(keyword_bundle)


def test_each_text_gets_its_own_reading_in_order(classifier):
    readings = classifier.score(["hello", "", "you idiot", "Привет, как дела?", "vermin " * 3, "hello"])
    assert [(reading.status, reading.scores) for reading in readings] == [
        ("scored", {"hate": 0.01, "offensive": 0.03}),
        ("empty", None),
        ("scored", {"hate": 0.04, "offensive": 0.98}),
        ("unsupported_language", None),
        ("scored", {"hate": 0.98, "offensive": 0.99}),
        ("scored", {"hate": 0.01, "offensive": 0.03}),
    ]


@given(st.integers(0, 150), st.integers(0, 150))
def test_every_word_of_a_long_post_is_read(classifier, before, after):
    (reading,) = classifier.score(["word " * before + "vermin" + " word" * after])
    assert reading.scores["hate"] == 0.98
    assert reading.probabilities[0] == pytest.approx(0.98)


@pytest.mark.parametrize(("words", "windows", "odds"), [(0, 1, 49), (80, 4, 24.5), (350, 16, 12.25), (700, 32, 12.25)])
def test_a_discount_lowers_a_long_posts_odds_and_more_padding_gains_nothing(tmp_path, words, windows, odds):
    classifier = load(build_keyword_bundle(tmp_path, window_discount=0.5))
    text = "vermin" + " word" * words
    assert len(classifier.tokenizer.windows(classifier.tokenizer.ids(text))) == windows
    assert classifier.score([text])[0].scores["hate"] == pytest.approx(odds / (1 + odds), abs=1e-6)


def test_a_discount_changes_the_fingerprint(classifier):
    manifest = classifier.bundle.manifest
    assert len({manifest.model_copy(update={"window_discount": each}).fingerprint for each in (0, 0.25, 0.5)}) == 3


@given(st.lists(st.text(st.characters()), max_size=8))
def test_no_text_makes_it_raise(classifier, texts):
    readings = classifier.score(texts)
    assert len(readings) == len(texts)
    assert all((reading.scores is not None) == (reading.status == "scored") for reading in readings)


@pytest.mark.parametrize("limit", [{"max_characters": 400}, {"max_windows": 2}])
def test_a_post_past_a_limit_is_an_error_and_not_cut_short(keyword_bundle, limit):
    too_long, beside_it = load(keyword_bundle, **limit).score(["word " * 100, "idiot"])
    assert (too_long.status, too_long.reason, beside_it.status) == ("error", "text_too_long", "scored")


@given(st.integers(0, 200), st.integers(1, 8))
def test_a_post_is_refused_exactly_when_its_windows_are_too_many(classifier, words, most):
    ids = classifier.tokenizer.ids("word " * words)
    assert (len(ids) > classifier.tokenizer.capacity(most)) == (len(classifier.tokenizer.windows(ids)) > most)


def test_tokenising_stops_at_the_limit_and_not_before():
    tokenizer = WindowTokenizer(STARTERS["starter-1"] / TOKENIZER, 96)
    text = " ".join(f"zq{number}" for number in range(2000))
    whole = tokenizer.ids(text)
    assert tokenizer.capacity(2) < len(tokenizer.ids(text, 2)) < 200
    assert tokenizer.ids(text, len(tokenizer.windows(whole))) == whole


class Gate(Observer):
    """Notes the width of each batch, and holds the first in the graph."""

    def __init__(self):
        self.widths, self.entered, self.opened = [], threading.Event(), threading.Event()

    def batch(self, rows, tokens):
        self.widths.append(tokens // rows)
        self.entered.set()
        assert self.opened.wait(PATIENCE)


def test_a_tweet_does_not_queue_behind_another_callers_long_post(keyword_bundle):
    gate = Gate()
    classifier = load(keyword_bundle, gate)
    with ThreadPoolExecutor(2) as callers:
        long = callers.submit(classifier.score, ["word " * 10_000 + "vermin"])
        assert gate.entered.wait(PATIENCE)
        tweet = callers.submit(classifier.score, ["you idiot"])
        wait_until(lambda: len(classifier.pool._queues) == 2, "the tweet to be queued")
        gate.opened.set()
    assert (long.result()[0].scores["hate"], tweet.result()[0].scores["offensive"]) == (0.98, 0.98)
    assert gate.widths.index(4) <= 2 < 30 < len(gate.widths)


def test_an_abandoned_job_leaves_the_rest_of_its_batches_undone():
    job, pool, ran, ended = Job(), FairPool(1), [], threading.Event()

    def batch(number):
        ran.append(number)
        job.abandoned.set()
        assert number == 0 or ended.wait(PATIENCE)

    def run(work, items):
        with pool.running(work, items) as results:
            return results()

    with pytest.raises(Abandoned):
        job.run(run, batch, range(100))
    ended.set()
    assert run(str, range(200)) == list(map(str, range(200)))
    assert ran in ([0], [0, 1])


def test_the_language_check_can_be_turned_off(keyword_bundle):
    assert load(keyword_bundle, check_language=False).score(["Привет, как дела?"])[0].status == "scored"


@pytest.mark.parametrize(("cache_size", "rows"), [(0, 6), (1, 5), (10, 3)])
def test_a_bounded_cache_spares_the_model_repeated_texts(keyword_bundle, cache_size, rows):
    counter = RowCounter()
    classifier = load(keyword_bundle, counter, cache_size=cache_size)
    assert classifier.score(["one", "two", "idiot"]) == classifier.score(["one", "two", "idiot"])
    assert counter.rows == rows


@given(st.lists(st.integers(1, 100)), st.integers(1, 500), st.integers(0, 200))
def test_batches_hold_every_row_once_within_the_budget(lengths, budget, most_padding):
    batches = plan_batches(lengths, budget, most_padding)
    assert all(sum(lengths[batch[0]] - lengths[i] for i in batch) <= most_padding for batch in batches)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[i] for i in batch) <= budget for batch in batches)


def test_cuda_never_falls_back_to_the_cpu(keyword_bundle, monkeypatch):
    monkeypatch.setattr(runtime, "_has_gpu", lambda: False)
    with pytest.raises(UserError, match="no NVIDIA GPU"):
        load(keyword_bundle, device="cuda")
    assert load(keyword_bundle, device="auto").device == "cpu"


@pytest.mark.skipif(runtime._has_gpu(), reason="needs a machine where CUDA cannot start")
def test_the_runtimes_own_silent_fallback_is_caught(keyword_bundle, monkeypatch):
    monkeypatch.setattr(runtime, "_has_gpu", lambda: True)
    with pytest.raises(UserError, match="CUDA"):
        load(keyword_bundle, device="cuda")


def test_a_gpu_that_opens_a_session_and_cannot_run_it_is_not_trusted(keyword_bundle, monkeypatch, caplog):
    class WithoutKernels(runtime.Runtime):
        def __init__(self, graph, device, *_):
            super().__init__(graph, "cpu")
            self.device, self.provider = device, f"{device.upper()}ExecutionProvider"

        def logits(self, *inputs):
            if self.device == "cuda":
                raise RuntimeError("no kernel image is available")
            return super().logits(*inputs)

    monkeypatch.setattr(runtime, "_has_gpu", lambda: True)
    monkeypatch.setattr(runtime, "Runtime", WithoutKernels)
    monkeypatch.setattr(
        "onnxruntime.get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"]
    )
    monkeypatch.setattr("onnxruntime.preload_dlls", lambda: None)
    with pytest.raises(UserError, match="no kernel image"):
        load(keyword_bundle, device="cuda")
    classifier = load(keyword_bundle, device="auto")
    assert (classifier.device, classifier.score(["vermin"])[0].scores["hate"]) == ("cpu", 0.98)
    assert [record.levelname for record in caplog.records if "no kernel image" in record.message] == ["WARNING"]


def test_a_manifest_that_promises_more_tokens_than_the_graph_takes_is_refused(tmp_path):
    folder = shutil.copytree(STARTERS["starter-1"], tmp_path / "starter")
    (folder / MANIFEST).write_text(json.dumps(json.loads((folder / MANIFEST).read_text()) | {"max_tokens": 10**9}))
    with pytest.raises(UserError, match=r"max_tokens is 1,000,000,000 .* at most 512 tokens"):
        load(folder)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_threads_follow_the_containers_quota(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert usable_cpus(tmp_path) == expected
