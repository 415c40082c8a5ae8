"""The posts that a screen learns from, and the others that set its limit. None is a test or calibration post."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from modstream.bundle.labels import HATE_OFFENSIVE
from modstream_training.data.corpora.catalogue import CORPORA, corpora_in, read_corpora
from modstream_training.data.examples import Example, duplicate_key, normalised_apart, stable_fraction
from modstream_training.models.checkpoint import Checkpoint

HELD_OUT_SHARE = 0.2
_HELD_OUT_A_CORPUS = 1000
_MOST_OF_A_FILE = 100_000  # the model must score every one
_MOST_IN_ANOTHER_LANGUAGE = 4000  # of each English corpus, for the posts that mix English in


@dataclass(frozen=True, slots=True)
class ScreenPost:
    text: str  # normalised
    source: str
    language: str | None = None
    abusive: bool | None = None  # by its label
    is_written: bool = False


@dataclass(frozen=True)
class ScreenPosts:
    training: list[ScreenPost]
    held_out: list[ScreenPost]


def from_a_file(name: str, texts: Iterable[str], checkpoint: Checkpoint) -> ScreenPosts:
    examples = (Example(text, frozenset(), name, "train") for text in texts)
    wordings = {duplicate_key(example.text): example.text for example in _usable(examples, checkpoint)}
    posts = [ScreenPost(text, name) for text in wordings.values()][:_MOST_OF_A_FILE]
    held_out = int(HELD_OUT_SHARE * len(posts))
    return ScreenPosts(posts[held_out:], posts[:held_out])


def from_corpora(data: Path, checkpoint: Checkpoint) -> ScreenPosts:
    """A corpus with a small validation split, or none, makes it up from its training posts."""
    served = set(checkpoint.description.recipe.languages or ["en"])
    languages = served | {"en"}
    written = [name for name, corpus in CORPORA.items() if corpus.is_written and corpus.language in languages]
    names = [*corpora_in(data, languages=languages), *written]
    by_source: dict[str, list[Example]] = defaultdict(list)
    for example in _usable(read_corpora(data, names), checkpoint):
        by_source[example.source].append(example)
    training, held_out = [], []
    for source, examples in by_source.items():
        train, validation = ([each for each in examples if each.split == split] for split in ("train", "validation"))
        if CORPORA[source].language not in served:
            training += train[:_MOST_IN_ANOTHER_LANGUAGE]
        elif CORPORA[source].role != "outside":
            lacking = max(0, min(_HELD_OUT_A_CORPUS, int(HELD_OUT_SHARE * len(train))) - len(validation))
            training += train[lacking:]
            held_out += validation + train[:lacking]
    return ScreenPosts(_labelled(training), _labelled(held_out))


def _usable(examples: Iterable[Example], checkpoint: Checkpoint) -> list[Example]:
    """Normalised, in an order that is as good as random. The checkpoint's held-out posts calibrate both stages."""
    normaliser, calibrating = checkpoint.normaliser, {duplicate_key(each.text) for each in checkpoint.held_out}
    usable = (
        example
        for example in normalised_apart(examples, normaliser.normalise)
        if example.split in ("train", "validation") and normaliser.has_content(example.text)
    )
    keyed = ((duplicate_key(example.text), example) for example in usable)
    places = [(stable_fraction(f"screen {key}"), example) for key, example in keyed if key not in calibrating]
    return [example for _, example in sorted(places, key=lambda pair: pair[0])]


def _labelled(examples: Sequence[Example]) -> list[ScreenPost]:
    written = {name for name, corpus in CORPORA.items() if corpus.is_written}
    harmless = HATE_OFFENSIVE.harmless
    return [ScreenPost(e.text, e.source, e.language, harmless not in e.allowed, e.source in written) for e in examples]
