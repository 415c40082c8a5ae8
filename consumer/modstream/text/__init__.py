"""The normalisers that training and serving share. A bundle names the one that it was trained with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from modstream.errors import UserError
from modstream.storage import read_versioned, write_atomically
from modstream.text import lemmas, social
from modstream.text.lemmas import Lemmatiser, WordLists

WORDS = "words.json"


class NormaliserId(BaseModel):
    model_config = ConfigDict(frozen=True)

    profile: str = "social"
    version: int = 1

    def __str__(self) -> str:
        return f"{self.profile} v{self.version}"


@dataclass(frozen=True)
class Normaliser:
    normalise: Callable[[str], str]
    has_content: Callable[[str], bool]
    placeholders: tuple[str, ...] = ()  # each gets a token of its own
    words: WordLists | None = None

    def save(self, folder: Path) -> None:
        if self.words:
            write_atomically(folder / WORDS, self.words.model_dump_json().encode())


SOCIAL_ID, NLTK_ID = NormaliserId(profile="social", version=1), NormaliserId(profile="nltk", version=1)
SOCIAL = Normaliser(social.normalise, social.has_content, social.PLACEHOLDERS)


def lemmatising(words: WordLists) -> Normaliser:
    return Normaliser(Lemmatiser(words).normalise, bool, words=words)


def load_normaliser(name: NormaliserId, folder: Path) -> Normaliser:
    """`folder` is the model's bundle or checkpoint."""
    if name == SOCIAL_ID:
        return SOCIAL
    if name == NLTK_ID:
        return lemmatising(read_versioned(folder / WORDS, WordLists, lemmas.FORMAT_VERSION))
    raise UserError(
        f"The model needs the normaliser {name}, and this release has {SOCIAL_ID} and {NLTK_ID}. Upgrade modstream."
    )
