"""Finds runs of words that are in another language than the post around them."""

import numpy as np
from numpy.typing import NDArray

from modstream.text.languages.evidence import SIX, Evidence
from modstream.text.languages.table import ENGLISH, OTHER_COLUMN, RAREST

FAMILIAR = 5.8  # a rarity in English

# A passage is in another language if its words, less an allowance for each, favour that language by enough.
_ALLOWANCE, _ENOUGH = 0.7, 1.3
_ENGLISH_ALLOWANCE, _ENOUGH_FOR_ENGLISH = 0.4, 0.2
_MOST_FOR_A_LOOK_ALIKE, _MOST_FOR_A_NAME = 0.6, 0.4

_STEPS = 10_000  # to a power of ten. Sums of whole steps are exact, so no post's depend on those before it
_DROP = 2**40  # between two posts: more steps than any run can make up


def has_a_passage(found: Evidence, first: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each post and column, whether some run of words is in its language and not in `first`, the post's own."""
    best = _best_runs(found, _gains(found, np.repeat(first, found.counts)))
    has_one: NDArray[np.bool_] = best > _ENOUGH
    has_one[:, ENGLISH] = best[:, ENGLISH] >= _ENOUGH_FOR_ENGLISH
    has_one[:, OTHER_COLUMN] = np.logical_or.reduceat(found.in_other_alphabet, found.starts)
    return has_one


def _gains(found: Evidence, own: NDArray[np.intp]) -> NDArray[np.float32]:
    """How far each word favours each column over its post's own."""
    gains = (found.against[np.arange(len(own)), own] - _ALLOWANCE * found.weight)[:, None] - found.against
    gains[:, ENGLISH] += (_ALLOWANCE - _ENGLISH_ALLOWANCE) * found.weight
    most, rarity, is_short = np.full(len(own), np.inf, np.float32), found.english_rarity, found.length < 4
    # "die", "meme" and "Las Rocas" are at home in English posts, so it takes several such words.
    in_english = own == ENGLISH
    most[in_english & ((rarity <= FAMILIAR) | is_short) & ~found.in_other_alphabet] = _MOST_FOR_A_LOOK_ALIKE
    most[in_english & found.is_capitalised & (rarity <= RAREST)] = _MOST_FOR_A_NAME
    most[(own >= SIX) & is_short] = 0  # its list is short or missing, and lacks many of its own short words
    return np.asarray(np.minimum(gains, most[:, None]))


def _best_runs(found: Evidence, gains: NDArray[np.float32]) -> NDArray[np.float64]:
    """For each post and column, the most that words in a row gain together."""
    lengths = np.array([len(post.order) for post in found.posts])
    rows = np.concatenate([post.order for post in found.posts]) + np.repeat(found.starts, lengths)
    steps = np.rint(gains * _STEPS).astype(np.int64)[rows]
    totals = steps.cumsum(axis=0) - np.repeat(np.arange(len(lengths)) * _DROP, lengths)[:, None]
    ending_here = totals - np.minimum.accumulate(totals - steps)
    return np.asarray(np.maximum.reduceat(ending_here, lengths.cumsum() - lengths) / _STEPS)
