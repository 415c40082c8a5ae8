"""The normalisers that training and serving share. A bundle names the one that it was trained with."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from modstream.errors import UserError
from modstream.text import social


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
    placeholders: tuple[str, ...]  # each gets a token of its own


_NORMALISERS = {
    NormaliserId(profile="social", version=1): Normaliser(social.normalise, social.has_content, social.PLACEHOLDERS),
}


def get_normaliser(name: NormaliserId) -> Normaliser:
    if name not in _NORMALISERS:
        known = ", ".join(map(str, _NORMALISERS))
        raise UserError(f"The model needs the normaliser {name}, and this release has {known}. Upgrade modstream.")
    return _NORMALISERS[name]
