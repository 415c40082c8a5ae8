"""Whether a post is in a language that an English model cannot read.

Such a post goes unmoderated, so doubt counts as English. A detector alone would not do: it takes slang, dialect and
most short posts for something else. Here it only proposes a language, and the words have to bear it out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import regex
import wordfreq
from anyascii import anyascii
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from modstream.text import lexicon

_PICTURES = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\u20e3]")
_DETECTOR_READS = 2000  # characters
_TELLING_RATIO = 10  # a word tells for a language if it is this many times commoner there
_WORDFREQ_CODES = {"no": "nb", "nn": "nb", "tl": "fil", "hr": "sh", "bs": "sh", "sr": "sh", "gl": "pt"}


def is_foreign(text: str, normalised: str, normalise: Callable[[str], str]) -> bool:
    if "<emoji>" in normalised:
        normalised = normalise(_PICTURES.sub(" ", text))  # the names of emoji are English in any post
    words = [word for word in normalised.split() if not word.startswith("<")]
    english = [word for word in words if lexicon.is_common(word)]
    other_script = "".join(word for word in words if not word.isascii())
    if len(set(other_script)) < 2:  # one letter, however often it comes, is a drawing such as (ツ)
        words, other_script = [word for word in words if word.isascii()], ""
    if not other_script and len(english) >= 0.75 * len(words):
        return False

    code, confidence = language_detector().classify(text[:_DETECTOR_READS].lower())
    language = _vocabulary(code)
    telling = {word for word in english if len(word) > 2 and word not in language.shared_with_english}
    if len(other_script) > sum(len(word) for word in words if word.isascii()):
        return not telling
    if code == "en" or len(telling) >= min(2, len(words) / 4):
        return False
    if language.own:
        if any(len(word) > 3 for word in telling):
            return False
        return sum(word in language.own for word in words) >= max(2, len(words) / 3)
    unknown = sum(lexicon.frequency(word) < lexicon.COMMON / 10 for word in words)
    return bool(confidence >= 0.8) and unknown >= max(3, len(words) / 2)


@cache
def language_detector() -> Any:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@dataclass(frozen=True)
class _Vocabulary:
    own: frozenset[str] = frozenset()  # common there, and far rarer in English
    shared_with_english: frozenset[str] = frozenset()  # no sign of English in that language: "die", "was", "weekend"


@cache
def _vocabulary(code: str) -> _Vocabulary:
    """Empty for a language that has no word list."""
    path = wordfreq.available_languages("small").get(_WORDFREQ_CODES.get(code, code))
    if code == "en" or path is None:
        return _Vocabulary()
    own, shared = set(), set()
    # Read directly, since the library would keep each whole list in memory for good.
    for centibels, bucket in enumerate(wordfreq.read_cBpack(path)):
        frequency = wordfreq.cB_to_freq(-centibels)
        for word in bucket:
            plain = anyascii(word) if word[0] < "\u0250" or "\u1e00" <= word[0] < "\u1f00" else word
            in_english = lexicon.frequency(plain)
            if frequency >= _TELLING_RATIO * max(in_english, lexicon.COMMON / 2):
                own.add(plain)
            if lexicon.COMMON <= in_english < _TELLING_RATIO * frequency:
                shared.add(plain)
    return _Vocabulary(frozenset(own), frozenset(shared))
