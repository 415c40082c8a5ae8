"""Reads styled, accented and look-alike letters as plain ones, and leaves other alphabets alone."""

import unicodedata
from functools import lru_cache

import regex
from anyascii import anyascii
from confusable_homoglyphs.confusables import confusables_data

from modstream.text import lexicon

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]")
_APOSTROPHES = str.maketrans("’‘ʼ`´", "'''''")
_WORD = regex.compile(r"[\p{L}\p{M}0-9]+")
_LATIN = regex.compile(r"\p{Latin}")
_OTHER_LETTER = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_LOOSE_MARKS = regex.compile(r"(?<=^|[^\p{L}\p{M}]|\p{Latin})\p{M}+")
# Circled and squared letters, and the flag letters, are symbols that NFKD mostly leaves as they are.
_STYLED = regex.compile(r"[\p{Latin}\U0001F110-\U0001F189\U0001F1E6-\U0001F1FF--\p{ASCII}]", regex.V1)


def is_mostly_latin(text: str) -> bool:
    others = _OTHER_LETTER.findall(text)
    return not others or len(_LATIN.findall(text)) >= len(others)


def plain_letters(text: str, *, among_latin: bool) -> str:
    """`text` in plain letters. `among_latin` says that the post around it is mostly in the Latin alphabet."""
    text = _INVISIBLE.sub("", text).translate(_APOSTROPHES).replace("™", " ")
    # A character at a time: NFKD on a whole string sorts each run of marks, in quadratic time.
    text = "".join([unicodedata.normalize("NFKD", character) for character in text])
    if text.isascii():
        return text
    text = _STYLED.sub(lambda letter: anyascii(letter[0]).strip("():"), _LOOSE_MARKS.sub("", text))
    return _WORD.sub(lambda word: _unmask(word[0], among_latin), text)


def _unmask(word: str, among_latin: bool) -> str:
    if word.isascii():
        return word
    twins = [_latin_twin(character) for character in word]
    if None in twins:
        return word
    folded = "".join(filter(None, twins))
    mixes_alphabets = _LATIN.search(word)
    return folded if mixes_alphabets or (among_latin and lexicon.is_common(folded.lower())) else word


@lru_cache(maxsize=4096)
def _latin_twin(character: str) -> str | None:
    if character.isascii():
        return character
    if unicodedata.category(character).startswith("M"):
        return ""
    for form in (character, character.upper()):
        for twin in confusables_data.get(form, ()):
            if twin["c"] == "l" and form.isupper():
                return "I"  # Unicode files a capital I under the small L
            # The twin may be a small capital, whose Unicode name ends in its letter.
            plain: str = twin["c"] if twin["c"].isascii() else twin["n"].rpartition(" ")[2].lower()
            if len(plain) == 1 and plain.isalpha() and _LATIN.fullmatch(twin["c"]):
                return plain
    return None
