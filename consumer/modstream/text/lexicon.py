"""How common an English word is, and where the spaces go in words that were run together."""

import math
from functools import cache

import wordfreq
import wordninja

COMMON = 1e-6  # once in a million words: about the 30,000 most frequent


@cache
def _frequencies() -> dict[str, float]:
    return wordfreq.get_frequency_dict("en", "large")


def frequency(word: str) -> float:
    """The word's share of running English text, or 0 if it is not a word."""
    return _frequencies().get(word, 0.0)


def is_common(word: str) -> bool:
    """Whether a reader would take this for a word. Almost any two or three letters abbreviate something."""
    if len(word) == 1:
        return word in "aiu"
    return frequency(word) >= COMMON * {2: 50, 3: 4}.get(len(word), 1)


def split_joined(letters: str) -> list[str]:
    """The likeliest words in a run of lower-case letters."""
    if frequency(letters) >= COMMON:
        return [letters]
    words = cheapest_split(letters)
    return [letters] if frequency(letters) and not all(map(is_common, words)) else words


def cheapest_split(letters: str) -> list[str]:
    """What `wordninja.split` gives, in one pass and not two. That call was most of the cost of normalising a tweet."""
    model = wordninja.DEFAULT_LANGUAGE_MODEL
    cost_of, size = model._wordcost.get, len(letters)
    totals, starts = [0.0] + [math.inf] * size, list(range(-1, size))
    for start in range(size):
        for end in range(start + 1, min(size, start + model._maxword) + 1):
            if (cost := cost_of(letters[start:end])) is not None and totals[start] + cost <= totals[end]:
                totals[end], starts[end] = totals[start] + cost, start
    words = []
    while size:
        words.append(letters[starts[size] : size])
        size = starts[size]
    return words[::-1]
