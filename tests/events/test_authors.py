"""Nothing that an author types makes a post unreadable, a delete or a skip, or blames the config."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from modstream.events import Post, markup
from modstream.events.markup import html_to_text
from tests.events import samples
from tests.events.decoding import decode

typed = st.text(st.characters(exclude_categories=()))


@pytest.mark.parametrize("source", samples.NEW_POSTS)
@given(text=typed)
@example(text="\ud83d")
@example(text="")
@example(text="[deleted]")
@example(text="[removed]")
@example(text="__debezium_unavailable_value")
@example(text="[" * 2000)
@example(text='", "op": "d", "delete": "')
def test_whatever_is_typed_is_a_post(source, text):
    settings, build = samples.NEW_POSTS[source]
    post = decode(build(text), **settings)
    assert isinstance(post, Post)
    assert not post.deleted
    assert not post.partial
    assert [letter for letter in post.text if letter.isalnum()] == [letter for letter in text if letter.isalnum()]
    post.text.encode()


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (rb'"you fool \ud83d"', "you fool \ufffd"),
        (rb'"\ud83d\ude00 \ude00"', "😀 \ufffd"),
        (b'"you fool \xf0\x9f"', "you fool \ufffd"),
        (b'"you\nfool\x00"', "you\nfool\x00"),
        (b"42", "42"),
        (b"null", ""),
        (b"9" * 5000, "9" * 5000),
    ],
    ids=["half an emoji", "beside a whole one", "cut bytes", "raw controls", "number", "null", "long number"],
)
def test_what_a_careless_producer_makes_of_typing_is_still_read(raw, text):
    assert decode(b'{"id": 1, "text": ' + raw + b"}") == Post("1", text)


def test_a_badly_escaped_quotation_mark_cannot_stop_the_service():
    unreadable = decode(b'{"id": 1, "text": "say "hi""}')
    assert (unreadable.reason, unreadable.setting) == ("malformed", None)


@pytest.mark.parametrize("path", ["title || body", "post.title || post.body", "parts[].text", "[body, caption]"])
def test_an_empty_post_does_not_look_like_a_wrong_path(path):
    event = {"id": 1, "title": "", "caption": None, "post": {"title": ""}, "parts": []}
    assert decode(event, text=path) == Post("1", "")


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>one</p><p>two<br>three</p>", "one two three"),
        ('<a href="x"><span>https://</span><span>exam</span><span>ple.org</span></a>', "https://example.org"),
        ("fo<b>o</b>l &amp; &lt;b&gt; &#x1F600;", "fool & <b> 😀"),
        ("<ul><li>a<li>b</ul><table><tr><td>c<td>d", "a b c d"),
        ('a<img alt="caption" src="x">b', "a caption b"),
        ("1 < 2 <3", "1 < 2 <3"),
        ("<script>still read", "still read"),
    ],
)
def test_html_reads_as_it_is_shown(html, text):
    assert decode({"id": 1, "text": html}, html=True).text == text


def test_an_unclosed_tag_in_one_field_does_not_hide_the_next():
    assert decode({"id": 1, "a": "hi <!--", "b": "fool"}, html=True, text="[a, b]").text == "hi\nfool"


@pytest.mark.parametrize("padding", ["<div>" * 20_000, "<b a=1>" * 5000, "<i></i>" * 5000, "&nbsp; " * 9000], ids=len)
def test_no_amount_of_markup_hides_the_text_or_reaches_the_parser_at_once(padding, monkeypatch):
    pieces = []
    parser = markup.LexborHTMLParser
    monkeypatch.setattr(markup, "LexborHTMLParser", lambda piece: pieces.append(piece) or parser(piece))
    assert html_to_text(f"{padding}you fool") == "you fool"
    assert max(piece.count("<") for piece in pieces) < 100
    assert max(map(len, pieces)) < 17_000
