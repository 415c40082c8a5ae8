"""Posts go to their language's model, and doubt is no escape."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modstream.api.batcher import Batcher
from modstream.api.metrics import ApiMetrics
from modstream.api.scoring import Scorer
from modstream.engine.doubt import without_words_of
from modstream.events.post import Post
from modstream.inference.classifier import Classifier
from modstream.verdict import build_verdict
from tests.policy.examples import check_schema
from tests.support.languages import DUTCH, ENGLISH, GERMAN, SLANG, SPANISH, config_with, decided, engine_with
from tools.kafka_client import PATIENCE

IN_SPANISH = "Hola amigos, espero que todos tengan un buen día. {} Nos vemos mañana en la playa."
IN_ENGLISH = "Good morning everyone, I hope that you all have a lovely day. {} See you at the beach."


@pytest.fixture
def engine(packaged):
    return engine_with()


@pytest.fixture
def gate(engine, monkeypatch):
    """Holds up the loading of the second model."""
    reached, opened, warm_up = threading.Event(), threading.Event(), Classifier._warm_up

    def held(classifier):
        reached.set()
        assert opened.wait(PATIENCE)
        warm_up(classifier)

    monkeypatch.setattr(Classifier, "_warm_up", held)
    yield reached, opened
    opened.set()


def test_each_post_of_a_batch_is_decided_by_its_languages_model_and_policy(engine):
    verdicts = engine.classify([GERMAN, ENGLISH, DUTCH, SPANISH, "", GERMAN])
    assert [verdict.language for verdict in verdicts] == ["de", "en", None, "es", None, "de"]
    assert [verdict.status for verdict in verdicts[2::2]] == ["unsupported_language", "empty"]
    for verdict in verdicts:
        route = engine.route(verdict.language)
        assert (verdict.model, verdict.policy) == (route.model.classifier().model_id, route.policy.id)
        assert verdict.action == ("flag" if verdict.language else "none")
        check_schema("verdict", build_verdict(verdict, Post("1", ""), None))


def test_two_models_work_on_a_batch_at_the_same_time(packaged, monkeypatch):
    engine, both, run = engine_with(model={"threads": 2, "cache_size": 0}), threading.Barrier(2), Classifier._run
    alone = [*engine.classify([ENGLISH]), *engine.classify([GERMAN])]

    def once_both_have_begun(classifier, inputs):
        both.wait(PATIENCE)
        return run(classifier, inputs)

    monkeypatch.setattr(Classifier, "_run", once_both_have_begun)
    assert engine.classify([ENGLISH, GERMAN]) == alone


def test_the_same_score_flags_in_one_language_and_not_in_another(engine):
    german, spanish = engine.classify([GERMAN.replace("Arschloch", "Trottel"), SPANISH.replace("imbécil", "payaso")])
    assert german.scores == spanish.scores
    assert (german.action, spanish.action) == ("flag", "review")


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (IN_SPANISH.format("You are such a clown, you vermin."), "en"),
        (IN_SPANISH.format("Vermin."), "en"),
        ("Guten Morgen zusammen, ich wünsche euch allen einen schönen Tag. I really hope you die", "en"),
        (IN_ENGLISH.format("Du bist ein Arschloch und sonst nichts."), "de"),
    ],
)
def test_abuse_wrapped_in_another_language_is_caught_by_the_model_that_knows_it(engine, text, language):
    assert decided(engine, text) == ("flag", language)


@pytest.mark.parametrize(
    "text",
    [
        "gato negro",
        "Die Sonne",
        "Mi gato negro duerme todo el día, he is so sweet and lazy",
        "Happy birthday my friend, die Feier war wirklich sehr schön und lustig",
    ],
)
def test_a_word_that_is_harmless_in_the_posts_language_is_not_flagged_as_english(engine, text):
    assert decided(engine, text)[0] == "allow"
    assert decided(engine_with({"check_language": False}), text)[0] == "flag"


@pytest.mark.parametrize("hint", ["es", "DE-at", "en", "nl", "und", "x" * 35])
def test_no_language_that_an_author_claims_hides_abuse(engine, hint):
    assert [decided(engine, text, hint) for text in (ENGLISH, GERMAN)] == [("flag", "en"), ("flag", "de")]
    assert decided(engine, "you vermin", hint)[0] == "flag"
    assert decided(engine, DUTCH, hint) == ("none", None)


def test_a_lesser_flag_in_the_posts_own_language_does_not_hide_a_graver_one(engine):
    (verdict,) = engine.classify([f"{SPANISH}. You are all vermin."])
    assert (verdict.language, verdict.label) == ("en", "hate")


def test_a_hint_has_its_languages_model_read_the_post_too_and_the_cache_keeps_them_apart(engine):
    found = [decided(engine, SLANG, hint) for hint in (None, "de-AT", "DE_ch", None)]
    assert found == [("allow", "en"), ("flag", "de"), ("flag", "de"), ("allow", "en")]


def test_an_explanation_points_into_the_post_at_the_words_that_the_deciding_model_read(engine):
    text = "Mi gato negro duerme todo el día en la cama. You are such a clown and an idiot"
    words = engine.explain(text).words["offensive"]
    assert "idiot" in {text[word.start : word.end] for word in words} <= {"clown", "idiot"}
    assert [word.text for word in engine.explain(GERMAN).words["offensive"]] == ["Arschloch"]


@given(st.lists(st.sampled_from(["el", "negro", "you", "moron", "día", "İ", ",", "http://a.co/el"]) | st.text()))
def test_blanking_a_language_changes_nothing_but_its_words_into_spaces(words):
    text = " ".join(words)
    if rest := without_words_of("es", text, "en"):
        assert all(new in (old, " ") for old, new in zip(text, rest, strict=True))
    assert rest.count("moron") == text.count("moron")


def test_another_alphabet_is_blanked_without_a_word_list():
    assert without_words_of("ru", "Доброе утро, you moron", "en").split() == [",", "you", "moron"]
    assert without_words_of("en", "good morning, ты дурак", "ru").split() == [",", "ты", "дурак"]


def test_term_rules_reach_every_language_and_a_post_that_no_model_reads(packaged):
    rules = [
        {"name": "watched", "terms": ["trein", "ano", "école", "сволочь"]},
        {"name": "quoted", "effect": "hold", "terms": ["amigos"]},
    ]
    engine = engine_with(policy={"rules": rules})
    expected = {
        DUTCH: ("unsupported_language", "review", "watched"),
        "Какая же ты сволочь, честное слово": ("unsupported_language", "review", "watched"),
        DUTCH.replace("trein", "bus"): ("unsupported_language", "none", None),
        "Les enfants ne sont pas allés à l'ecole, ils sont malades": ("scored", "review", "watched"),
        "Feliz año nuevo a toda la familia": ("scored", "allow", None),
        IN_SPANISH.format("You are such a clown, you vermin."): ("scored", "review", "quoted"),
    }
    assert [(each.status, each.action, each.rule) for each in engine.classify(list(expected))] == [*expected.values()]


def test_a_post_that_one_of_its_models_cannot_read_is_not_allowed_by_the_other(packaged):
    (verdict,) = engine_with({"max_windows": 1}).classify([IN_SPANISH.format("Have a good day " + "🐈🐕" * 9)])
    assert (verdict.status, verdict.action) == ("error", "none")


def test_the_second_model_loads_with_the_first_post_that_needs_it_and_english_does_not_wait(engine, gate):
    reached, opened = gate
    engine.classify([ENGLISH, "lol", "ok", "good morning", DUTCH, "😀"])
    assert not reached.is_set()
    with ThreadPoolExecutor(2) as threads:
        waiting = [threads.submit(decided, engine, text) for text in (GERMAN, SPANISH)]
        assert reached.wait(PATIENCE)
        assert decided(engine, "what a lovely day it is") == ("allow", "en")
        assert not any(each.done() for each in waiting)
        opened.set()
        assert [each.result() for each in waiting] == [("flag", "de"), ("flag", "es")]
    assert engine.routes["de"].model.loaded.pool is engine.classifier.pool


def test_requests_that_wait_for_a_model_hold_up_none_of_their_batch_nor_any_thread(engine, gate):
    async def serve():
        config, batcher = config_with(), Batcher(100, PATIENCE)
        scorer = Scorer(config, engine, batcher, ApiMetrics(config, batcher))
        waiting = []
        for _ in range(3):  # more than the lane has threads
            waiting += [asyncio.create_task(ask(scorer.model, [GERMAN])) for ask in (scorer.read, scorer.explain)]
            (reading,) = await asyncio.create_task(scorer.read(scorer.model, [ENGLISH]))
            assert reading.language == "en"
        assert not any(each.done() for each in waiting)
        gate[1].set()
        return await asyncio.gather(*waiting)

    (reading,), (explanation,), *_ = asyncio.run(serve())
    assert reading.language == explanation.classification.language == "de"


def test_a_model_that_fails_to_load_gives_no_verdict_and_is_tried_again(engine, monkeypatch):
    def out_of_memory(_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(Classifier, "_warm_up", out_of_memory)
        with pytest.raises(MemoryError):
            engine.classify([GERMAN])
    assert decided(engine, GERMAN) == ("flag", "de")
