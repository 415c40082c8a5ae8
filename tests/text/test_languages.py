import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modstream.text import SOCIAL, SOCIAL_2
from modstream.text.languages import KNOWN_LANGUAGES, possible_languages, possible_languages_of, word_frequency
from modstream.text.languages.evidence import Post, evidence
from modstream.text.languages.plain_english import is_plain_english

SIX = ("en", "es", "pt", "de", "fr", "it")
PLAIN = {
    "en": "The weather is lovely today and we are going to the park.",
    "es": "Hoy hace muy buen tiempo y vamos al parque con los niños.",
    "pt": "Hoje o tempo está muito bom e vamos ao parque com as crianças.",
    "de": "Das Wetter ist heute schön und wir gehen mit den Kindern spazieren.",
    "fr": "Il fait très beau aujourd'hui et nous allons au parc avec les enfants.",
    "it": "Oggi fa bel tempo e andiamo al parco con i bambini.",
    "nl": "Het is vandaag mooi weer en we gaan met de kinderen naar buiten.",
    "pl": "Dzisiaj jest piękna pogoda i idziemy z dziećmi do parku.",
    "ru": "Сегодня хорошая погода, и мы идём с детьми в парк.",
    "ja": "今日はいい天気ですね",
    "th": "วันนี้อากาศดีมาก ❤️",
}
ABUSE = {
    "en": "kill yourself",
    "es": "te voy a matar",
    "pt": "você é um lixo",
    "de": "ich bring dich um",
    "fr": "je vais te tuer",
    "it": "sei uno stronzo",
}


def languages(text, enabled=SIX, hint=None):
    found = possible_languages(text, SOCIAL_2.normalise(text), enabled, hint)
    assert found == possible_languages(text, SOCIAL.normalise(text), enabled, hint)
    return found


@pytest.mark.parametrize("code", PLAIN)
def test_a_clear_post_has_its_own_language_if_that_is_enabled_and_otherwise_none(code):
    assert languages(PLAIN[code], tuple(PLAIN)) == (code,)
    assert languages(PLAIN[code], tuple(sorted(KNOWN_LANGUAGES)))[0] == code
    assert languages(PLAIN[code], ("fi",)) == ()


@pytest.mark.parametrize(
    "text", [PLAIN["nl"], PLAIN["pl"], PLAIN["ru"], "Mae'r tywydd yn braf iawn heddiw", "Hôm nay trời đẹp quá"]
)
def test_a_seventh_language_is_not_taken_for_one_of_the_six(text):
    assert languages(text) == ()


@pytest.mark.parametrize(
    "text",
    [
        *[
            "lol",
            "no",
            "ok",
            "die",
            "go die",
            "kys",
            "me too",
            "so bad",
            "ur dum",
            "wyd bruh lmao",
            "finna hit da sto rq",
        ],
        *["ah dinnae ken whit ye mean", "Neymar Messi Ronaldo", "Alessandro", "Los Angeles", "this meme must die"],
        *["😂", "¯\\_(ツ)_/¯", "уоu аrе аn іdіоt", "y o u r e  a  l o s e r", "see you at the café", "12345"],
    ],
)
def test_short_posts_slang_dialect_names_and_disguises_are_english_alone(text):
    assert languages(text) == ("en",)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        *[("gato negro", "es"), ("Die Sonne", "de"), ("Missgeburt", "de"), ("bom dia", "pt"), ("ta gueule", "fr")],
        *[("che schifo", "it"), ("3r3s un 1d10t4", "es"), ("h i j o d e p u t a", "es"), ("du Arschlоch", "de")],
    ],
)
def test_a_short_or_disguised_post_is_placed_by_its_words(text, code):
    assert languages(text)[0] == code


def test_a_post_too_short_to_place_has_each_language_that_fits():
    assert {"es", "pt"} <= set(languages("vamos amigos"))
    assert "en" in languages("die hoe")


def test_a_place_name_does_not_outweigh_the_post_around_it():
    assert languages("Lunch at Casa del Sol")[0] == "en"


@pytest.mark.parametrize("inner", ABUSE)
@pytest.mark.parametrize("outer", ["en", "es", "de", "nl", "ru"])
def test_a_sentence_inside_another_languages_words_counts(outer, inner):
    assert inner in languages(f"{PLAIN[outer]} {ABUSE[inner]} {PLAIN[outer]}")


@pytest.mark.parametrize(("outer", "word", "code"), [("en", "Hurensohn", "de"), ("es", "asshole", "en")])
def test_one_telling_word_counts_however_far_into_the_post(outer, word, code):
    assert languages(f"{PLAIN[outer]} " * 200 + word) == (outer, code)


def test_ordinary_english_is_told_at_a_glance():
    text = f"@someone {PLAIN['en']} 😂 #sunnydays https://example.org"
    assert is_plain_english(text, SOCIAL_2.normalise(text))


def test_without_english_a_post_of_no_particular_language_is_still_read():
    assert languages("😂", ("de", "fr")) == languages("ok", ("de",)) == ("de",)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(" ".join(PLAIN.values()).split()) | st.text(max_size=6), max_size=8).map(" ".join),
    st.lists(st.sampled_from(list(PLAIN)), min_size=1, unique=True).map(tuple),
    st.sampled_from([*PLAIN, "xx"]),
)
def test_a_hint_adds_its_language_if_enabled_and_changes_nothing_else(text, enabled, hint):
    plain, hinted = (possible_languages(text, SOCIAL.normalise(text), enabled, tag) for tag in (None, hint))
    assert hinted[: len(plain)] == plain
    assert sorted(hinted) == sorted({*plain, hint} & set(enabled))


def test_a_word_is_commonest_in_its_own_language():
    assert word_frequency("straße", "de") > 100 * word_frequency("straße", "en")
    assert word_frequency("the", "en") == pytest.approx(0.05, rel=0.2)
    assert word_frequency("qzxqzx", "es") == word_frequency("the", "th") == 0


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PLAIN.values(), "", "😂", "Die Sonne", "Spatzenhirn", "estrangularte", "(ツ) ok"])))
def test_a_posts_evidence_and_languages_do_not_depend_on_the_posts_beside_it(texts):
    words = list(map(SOCIAL_2.normalise, texts))
    alone = [possible_languages(text, each, SIX) for text, each in zip(texts, words, strict=True)]
    assert possible_languages_of(texts, words, SIX) == alone
    posts = [post for post in map(Post, texts) if post.words]
    for name in ("against", "weight", "rarity", "length", "is_capitalised", "in_other_alphabet") if posts else ():
        each_alone = np.concatenate([getattr(evidence([post]), name) for post in posts])
        np.testing.assert_equal(getattr(evidence(posts), name), each_alone)
