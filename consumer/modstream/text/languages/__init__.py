"""Which languages a post may be in, by how common its words are in each. Odds are in powers of ten throughout."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import compress, count

import numpy as np
from numpy.typing import NDArray

from modstream.text.detector import language_detector
from modstream.text.languages import shapes, table
from modstream.text.languages.evidence import SIX, Evidence, Post, evidence
from modstream.text.languages.passages import FAMILIAR, has_a_passage
from modstream.text.languages.plain_english import is_plain_english
from modstream.text.languages.table import COLUMNS, ENGLISH, OTHER, OTHER_COLUMN
from modstream.text.lexicon import word_set
from modstream.text.multilingual import vocabulary

__all__ = ["KNOWN_LANGUAGES", "possible_languages", "possible_languages_of", "preload", "word_frequency"]

# `py3langid` tells these apart.
_OTHER_ALPHABETS = word_set(
    "am ar be bg bn el fa gu he hi hy ja ka kk km kn ko lo mk ml mr ne pa ru si sr ta te th uk ur zh"
)
KNOWN_LANGUAGES = _OTHER_ALPHABETS | set(COLUMNS) - {OTHER}
# It takes slang and dialect in the six languages for these.
_KIN = word_set("an ext gcf gcr gl la lb lij oc pcm vec wa zxx")

_ENGLISH_HEAD_START = 1.5  # its slang, names and typing mistakes are words somewhere else
_LONGER_HEAD_START = 1.0  # more, where there is room for a quoted word or two
_HANDICAP = 2.0  # of a language that is not enabled, since its posts go unread
_DOUBT = 1.0  # a language so near the likeliest may apply too
_DOUBT_OF_ENGLISH = 0.6
_PLACE_WEIGHT = 0.4
_FEW = 3  # words
_COMMON = 5.0  # a rarity in English

_DETECTOR_READS = 2000  # characters
_CONFIDENT, _CONCEIVABLE = 0.9, 0.1  # the detector's probabilities


def possible_languages(text: str, normalised: str, enabled: Sequence[str], hint: str | None = None) -> tuple[str, ...]:
    """The enabled languages that may apply to a post, the likeliest first. `normalised` is a `social` profile's output.

    An author may have chosen the `hint`, so it only ever adds its language, after those that the words point to.
    """
    (languages,) = possible_languages_of([text], [normalised], tuple(enabled))
    return (*languages, hint) if hint and hint in enabled and hint not in languages else languages


def possible_languages_of(
    texts: Sequence[str], normalised: Sequence[str], enabled: tuple[str, ...]
) -> list[tuple[str, ...]]:
    """For each post, without hints. Together they cost less than one at a time."""
    if "en" in enabled:
        languages: list[tuple[str, ...]] = [("en",)] * len(texts)
        doubtful = [place for place, plain in enumerate(map(is_plain_english, texts, normalised)) if not plain]
    else:  # a post that looks English may be as much at home in an enabled language: "no", "ok", an emoji
        languages, doubtful = [enabled[:1]] * len(texts), list(range(len(texts)))
    if worded := {place: post for place in doubtful if (post := Post(texts[place])).words}:
        for place, found in zip(worded, _languages(evidence(list(worded.values())), enabled), strict=True):
            languages[place] = found
    return languages


def word_frequency(word: str, language: str) -> float:
    """A lower-case word's share of running text, or 0 if it is unknown. Only languages in Latin letters have lists."""
    rarity = table.rarities(word)[COLUMNS.index(language)] if language in COLUMNS else table.ABSENT
    return 0.0 if rarity == table.ABSENT else float(10 ** (-rarity / table.STEPS))


def preload(enabled: Collection[str]) -> None:
    """Loads what would hold up the first posts."""
    table.rarities("")
    shapes.load()
    vocabulary.frequency("")
    language_detector()


def _languages(found: Evidence, enabled: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The arrays here have a row for each post."""
    is_enabled, prior = _priors(enabled)
    weighted = np.where(_may_be_a_place(found), _PLACE_WEIGHT, 1)[:, None] * found.against
    against = np.add.reduceat(weighted, found.starts) + prior
    is_short, rarest = found.counts <= _FEW, np.maximum.reduceat(found.english_rarity, found.starts)
    against[:, ENGLISH] -= _LONGER_HEAD_START * (is_enabled[ENGLISH] & ~is_short)
    # "go die" is not German, however common "die" is there.
    is_everyday = is_enabled[ENGLISH] & is_short & (rarest <= _COMMON)
    first = np.where(is_everyday, ENGLISH, against.argmin(axis=1))
    first[_with_no_list(found, first)] = OTHER_COLUMN

    may_apply, own = has_a_passage(found, first), against[np.arange(len(first)), first][:, None]
    is_abroad = (first != ENGLISH) & (first != OTHER_COLUMN)
    may_apply |= is_abroad[:, None] & (against <= own + _DOUBT)
    may_apply[:, ENGLISH] |= is_abroad & (rarest <= FAMILIAR)
    by_its_head_start = (first == ENGLISH) & is_short
    may_apply[:, :SIX] |= by_its_head_start[:, None] & (against[:, :SIX] <= own + _DOUBT_OF_ENGLISH)
    may_apply &= is_enabled & ~(is_everyday & (found.counts == 1))[:, None]

    for post, likeliest, applies, odds in zip(found.posts, first.tolist(), may_apply.tolist(), against, strict=True):
        others = [column for column in compress(count(), applies) if column != likeliest]
        columns = [likeliest] * bool(is_enabled[likeliest]) + sorted(others, key=odds.__getitem__)
        yield tuple(
            code
            for column in columns
            for code in (_scripts(post, enabled) if column == OTHER_COLUMN else [COLUMNS[column]])
        )


@lru_cache(maxsize=16)
def _priors(enabled: tuple[str, ...]) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    is_enabled = np.array([code in enabled for code in COLUMNS])
    is_enabled[OTHER_COLUMN] = not _OTHER_ALPHABETS.isdisjoint(enabled)
    prior = np.where(is_enabled, 0, _HANDICAP)
    prior[OTHER_COLUMN] = _HANDICAP  # its column has only loan words, so its own letters must speak for it
    prior[ENGLISH] -= _ENGLISH_HEAD_START * is_enabled[ENGLISH]
    return is_enabled, prior


def _may_be_a_place(found: Evidence) -> NDArray[np.bool_]:
    """A name such as "Corona del Mar" says little of the post around it. "Die Sonne" is no place."""
    is_place: NDArray[np.bool_] = found.is_capitalised & (found.english_rarity <= table.RAREST)
    is_place[found.starts] = False
    return is_place & np.repeat(found.counts > 2, found.counts)


def _with_no_list(found: Evidence, first: NDArray[np.intp]) -> list[int]:
    """The posts in a language such as Welsh or Swahili, which no list fits."""
    rarity = found.rarity[np.arange(len(found.rarity)), np.repeat(first, found.counts)]
    strange = np.add.reduceat(rarity > 6, found.starts, dtype=np.intp)
    suspects = np.flatnonzero((first < SIX) & (strange >= np.maximum(3, found.counts / 2)))
    return [place for place in suspects.tolist() if _is_detected_as_unknown(found.posts[place])]


def _is_detected_as_unknown(post: Post) -> bool:
    code, confidence = language_detector().classify(" ".join(post.words)[:_DETECTOR_READS])
    return bool(confidence >= _CONFIDENT) and code not in KNOWN_LANGUAGES and code not in _KIN


def _scripts(post: Post, enabled: tuple[str, ...]) -> list[str]:
    """The enabled languages that the words in other alphabets may be in."""
    words = " ".join(compress(post.words, post.other))
    ranked = language_detector().rank(words[:_DETECTOR_READS]) if words else []
    return [code for code, odds in ranked if odds >= _CONCEIVABLE and code in enabled and code in _OTHER_ALPHABETS]
