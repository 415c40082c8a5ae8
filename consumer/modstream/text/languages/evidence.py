"""What each word of a post says about its language."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, compress, groupby

import numpy as np
import regex
from numpy.typing import NDArray

from modstream.text import multilingual
from modstream.text.languages import shapes, table
from modstream.text.languages.table import COLUMNS, ENGLISH, LONG_LISTS, STEPS

SIX = len(LONG_LISTS)  # their columns come first
# The rarity taken for a word that a list lacks. A short list lacks more.
_IF_ABSENT = np.array([7.5] * SIX + [7.0] * (len(COLUMNS) - SIX - 1) + [7.5], np.float32)
EVERYDAY = 4.2  # a rarity: about the 1,500 commonest words
_MOST_FOR_A_WORD = 3.0
_INTERNATIONAL = 6.4  # a capitalised word that is no rarer than this in all six languages is a name
_NAME_ALLOWANCE = 1.0  # a name is this much commoner at home than abroad, and says nothing by it
_NAME_WEIGHT = 0.6
_SHORT_WEIGHT = 0.5  # one or two letters abbreviate something in every language

_WORD = re.compile(r"<[a-z]+>|([^\W_]+(?:'(?:[stdm]|ll|re|ve)\b)?)")
_CAPITALISED = regex.compile(r"\p{Lu}\p{Ll}+")
_OTHER_LETTER = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


class Post:
    def __init__(self, text: str) -> None:
        rows: dict[str, int] = {}
        self.order = [rows.setdefault(word, len(rows)) for word in words_of(text)]  # its rows, as the post has them
        self.words = list(rows)
        self.other = [not word.isascii() and _OTHER_LETTER.match(word) is not None for word in rows]
        if len(set("".join(compress(rows, self.other)))) == 1:
            self.other = [False] * len(rows)  # one letter, however often it comes, is a drawing such as (ツ)
        self.capitalised = set(map(str.lower, _CAPITALISED.findall(text)))


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for each distinct word of each post, since a call to NumPy costs more than a post's rows."""

    posts: list[Post]
    starts: NDArray[np.intp]  # each post's first row
    counts: NDArray[np.intp]  # and how many it has
    against: NDArray[np.float32]  # powers of ten by which the word is rarer in a column than where it is commonest
    weight: NDArray[np.float32]
    rarity: NDArray[np.float32]  # in each column
    length: NDArray[np.intp]
    is_capitalised: NDArray[np.bool_]
    in_other_alphabet: NDArray[np.bool_]

    @property
    def english_rarity(self) -> NDArray[np.float32]:
        return self.rarity[:, ENGLISH]


def words_of(text: str) -> list[str]:
    """With disguises undone, and without mentions, links, numbers and codes."""
    return [word for word in _WORD.findall(multilingual.normalise(text)) if word.replace("'", "").isalpha()]


def evidence(posts: list[Post]) -> Evidence:
    """Each post must have a word."""
    words = [word for post in posts for word in post.words]
    bounds = list(accumulate((len(post.words) for post in posts), initial=0))
    others = [is_other for post in posts for is_other in post.other]
    other = np.array(others)
    listed = [
        table.UNLISTED if is_other else table.rarities(word) for word, is_other in zip(words, others, strict=True)
    ]
    rarity = np.frombuffer(b"".join(listed), np.uint8).reshape(len(words), -1).astype(np.float32)
    rarity /= STEPS
    bounded = np.minimum(rarity, _IF_ABSENT)
    against = np.minimum(bounded - bounded.min(axis=1, keepdims=True), _MOST_FOR_A_WORD)

    against[[found == table.UNLISTED for found in listed]] = 0
    length = np.fromiter(map(len, words), np.intp)
    if guessed := np.flatnonzero((length >= shapes.SHORTEST) & (rarity[:, ENGLISH] > table.RAREST) & ~other).tolist():
        # Where a list lacks a word, its shape says whether it could have had it.
        unlike = _unlikeness(words, guessed, bounds) * (rarity[guessed, :SIX] > table.RAREST)
        against[guessed, :SIX] = np.minimum(against[guessed, :SIX] + unlike, _MOST_FOR_A_WORD)
    against[other, :-1] = 2 * _MOST_FOR_A_WORD

    is_capitalised = np.array([word in post.capitalised for post in posts for word in post.words])
    is_name = is_capitalised & (rarity[:, :SIX].max(axis=1) <= _INTERNATIONAL)
    firsts = np.array(bounds[:-1])
    is_name[firsts] &= rarity[firsts, ENGLISH] > EVERYDAY  # "Die" has its capital because it comes first
    against[is_name] = np.maximum(against[is_name] - _NAME_ALLOWANCE, 0)
    weight: NDArray[np.float32] = np.where((length > 2) | other, np.float32(1), np.float32(_SHORT_WEIGHT))
    weight[is_name] *= _NAME_WEIGHT
    against *= weight[:, None]
    return Evidence(posts, firsts, np.diff(bounds), against, weight, rarity, length, is_capitalised, other)


def _unlikeness(words: list[str], rows: list[int], bounds: list[int]) -> NDArray[np.float32]:
    """A word's last runs reach the next word's first letters, so an empty word follows each post's."""
    spaced: list[str] = []
    for _, of_a_post in groupby(rows, partial(bisect_right, bounds)):
        spaced += [*map(words.__getitem__, of_a_post), ""]
    return shapes.unlikeness(spaced)[list(map(bool, spaced))]
