"""The text that a reader of some HTML sees."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

# HTML parsers take quadratic time on deep nesting and on a tag with many attributes. Parsing in pieces keeps the time
# linear with no limit for an author to step over.
_TAGS_IN_A_PIECE = 64
_LONGEST_PIECE = 16_384
_UP_TO_THE_TAG_LIMIT = re.compile(f"[^<]*(?:<[^<]*){{0,{_TAGS_IN_A_PIECE}}}")

_BREAKS = (
    "address,article,aside,blockquote,br,caption,dd,details,div,dl,dt,figcaption,figure,footer,h1,h2,h3,h4,h5,h6,"
    "header,hr,li,main,nav,ol,p,pre,section,summary,table,td,th,tr,ul"
)


def html_to_text(html: str) -> str:
    """Inline elements join with no space, as the spans of a Mastodon link must. Blocks and breaks are spaces."""
    if "<" in html or "&" in html:
        html = "".join(map(_text_of, _pieces(html)))
    return " ".join(html.split())


def _pieces(html: str) -> Iterator[str]:
    start = 0
    while start < len(html):
        limit = start + _LONGEST_PIECE
        end = next(_UP_TO_THE_TAG_LIMIT.finditer(html, start, limit)).end()
        if end == limit < len(html):  # cut before a tag, else before a space, so as not to split a tag or an entity
            end = next((cut for mark in "< " if (cut := html.rfind(mark, start, end)) > start), end)
        yield html[start:end]
        start = end


def _text_of(piece: str) -> str:
    # Outside a body, the parser would drop leading space. Scripts stay: a platform may well show them as text.
    tree = LexborHTMLParser("<body>" + piece)
    for image in tree.css("img[alt]"):
        image.insert_after(f" {image.attributes['alt'] or ''} ")
    for element in tree.css(_BREAKS):
        element.insert_before(" ")
        element.insert_after(" ")
    return tree.body.text() if tree.body else ""
