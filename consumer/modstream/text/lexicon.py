"""How common an English word is, and where the spaces go in words that were run together."""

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
    words: list[str] = wordninja.split(letters)
    return [letters] if frequency(letters) and not all(map(is_common, words)) else words
