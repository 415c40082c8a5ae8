import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modstream.errors import UserError
from modstream.text import lemmatising
from modstream.text.lemmas import WordLists
from modstream_training.data.profiles import nltk_word_lists

normalise = lemmatising(WordLists(stop_words=["the", "are", "don't"], lemmas={"geese": "goose"})).normalise


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The GEESE are loud!!!", "goose loud"),
        ("don’t go, it's 5pm", "go its pm"),
        ("@someone see https://example.org/a?b=c www.example.org #ThisNow", "see thisnow"),
        ("<p>fish &amp; chips</p> [deleted]", "fish chips"),
        ("café\u00a0open 😂", "caf open"),
    ],
)
def test_the_papers_steps(text, expected):
    assert normalise(text) == expected


@given(st.text(st.characters()))
def test_any_string_gives_plain_words(text):
    assert re.fullmatch(r"([a-z]+( [a-z]+)*)?", normalise(text))


def test_the_table_gives_nltks_own_lemma_for_every_common_word():
    from nltk.stem import WordNetLemmatizer
    from wordfreq import top_n_list

    try:
        lemmas = nltk_word_lists().lemmas
    except UserError as missing:
        pytest.skip(str(missing))
    words = [word for word in top_n_list("en", 100_000) if word.isalpha()]
    assert [lemmas.get(word, word) for word in words] == list(map(WordNetLemmatizer().lemmatize, words))
