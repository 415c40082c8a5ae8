"""How rare a word is in each language that is written in the Latin alphabet and has a `wordfreq` list.

A rarity is a power of ten: 3 is once in a thousand words, and 6 once in a million. As dictionaries the lists would
take over 100 MB. Here each entry is one 64-bit number in a sorted array: the word's hash, its language's column and
its rarity. A word's entries are therefore side by side.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from zlib import adler32, crc32

import numpy as np
import wordfreq
from anyascii import anyascii
from numpy.typing import NDArray

from modstream.text.cached import Arrays, cached_arrays
from modstream.text.memo import Memo
from modstream.text.multilingual.vocabulary import LANGUAGES

FORMAT_VERSION = 1
LONG_LISTS = LANGUAGES
OTHER = "other"  # any language in another alphabet, or with no list
_SHORT_LISTS = "ca cs da fi hr hu id is lt lv ms nl no pl ro sk sl sv tl tr vi"
COLUMNS = (*LONG_LISTS, *_SHORT_LISTS.split(), OTHER)
ENGLISH, OTHER_COLUMN = COLUMNS.index("en"), COLUMNS.index(OTHER)

STEPS = 20  # to a power of ten, so that a rarity fits in a byte
ABSENT = 255
UNLISTED = bytes([ABSENT]) * len(COLUMNS)
RAREST = 7  # that is kept of a long list. A short one ends at 6
_SHELF_SHIFT = 47
_WORDFREQ_CODES = {"no": "nb", "tl": "fil", "hr": "sh"}
_BORROWERS = ("ru", "ar", "ko")  # their lists have the brands and loan words that any language writes in Latin letters
_ACCENTED = re.compile("[\x80-\u024f\u1e00-\u1eff]")


def _rarities(word: str) -> bytes:
    """Of a lower-case word in each column, in steps."""
    entries, key = load(), word_key(word.replace("ß", "ss"))  # the lists have no ß
    starts, shelf = _shelves(), key >> _SHELF_SHIFT
    at = bisect_left(entries, key, starts[shelf], last := starts[shelf + 1])
    if entries[at] - key > 0xFFFF:
        return UNLISTED
    row = bytearray(UNLISTED)
    # Backwards, so that of a column's entries the commonest stays.
    for entry in reversed(entries[at : bisect_left(entries, key + 0x10000, at, last)].tolist()):
        row[entry >> 8 & 0xFF] = entry & 0xFF
    return bytes(row)


rarities = Memo(_rarities, 40_000).__getitem__


@cache
def load() -> memoryview:
    """A memoryview gives plain integers, several times faster than an array gives its own."""
    return cached_arrays(cache_name("words", FORMAT_VERSION), ["entries"], _made)[0].data


@cache
def _shelves() -> memoryview:
    """Where each value of the hash's top bits starts. Most steps of a whole search would miss the CPU's cache."""
    entries, firsts = np.asarray(load()), np.arange(1 << 63 - _SHELF_SHIFT) << _SHELF_SHIFT
    return np.append(entries.searchsorted(firsts), len(entries) - 1).astype(np.int32).data


def cache_name(kind: str, format_version: int) -> str:
    return f"wordfreq-{version('wordfreq')}-{kind}-v{format_version}"


def listed_words(code: str) -> Iterator[tuple[float, list[str]]]:
    """Each rarity, with its words. They are read directly, since the library would keep each list for good."""
    path = wordfreq.available_languages("large" if code in LONG_LISTS else "small")[_WORDFREQ_CODES.get(code, code)]
    for hundredths, words in enumerate(wordfreq.read_cBpack(path)[: RAREST * 100]):
        yield hundredths / 100, words


def with_bare_spellings(words: list[str]) -> list[str]:
    """People leave accents out, and so does the English normaliser."""
    accented = " ".join([word for word in words if not word.isascii()])
    for letter in set(_ACCENTED.findall(accented)):  # several times faster than `translate`
        accented = accented.replace(letter, anyascii(letter))
    return words + accented.split()


def word_key(word: str) -> int:
    """47 bits that are the same in every process, above the 16 of a column and a rarity."""
    letters = word.encode(errors="replace")
    return crc32(letters) << 31 | (adler32(letters) & 0x7FFF_0000)


def _made() -> Arrays:
    entries = np.concatenate([*_entries(), [np.iinfo(np.int64).max]])  # the last ends every search
    entries.sort()
    return [entries]


def _entries() -> Iterator[NDArray[np.int64]]:
    for column, language in enumerate(COLUMNS):
        for code in _BORROWERS if language == OTHER else [language]:
            for rarity, words in listed_words(code):
                spellings = list(filter(str.isascii, words)) if language == OTHER else with_bare_spellings(words)
                yield np.fromiter(map(word_key, spellings), np.int64) | column << 8 | round(rarity * STEPS)
