"""The `nltk` profile: the preprocessing of "Model Bias in NLP". Its word lists travel with the model, so serving needs
neither NLTK nor its data."""

import html
import re

from pydantic import BaseModel

FORMAT_VERSION = 1

_DROPPED = re.compile(r"(?:https?://|www\.)\S+|<[^<>]*>|\[[^\[\]]*\]|@\w+")
_ENTITY = re.compile(r"&#?\w{1,31};")  # unescaping the whole text fails on a reference with thousands of digits
_WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")


class WordLists(BaseModel):
    format_version: int = FORMAT_VERSION
    stop_words: list[str]
    lemmas: dict[str, str]  # every word that NLTK's lemmatiser changes


class Lemmatiser:
    def __init__(self, words: WordLists) -> None:
        self._stop_words = frozenset(words.stop_words)
        self._lemmas = words.lemmas

    def normalise(self, text: str) -> str:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).lower().replace("’", "'")
        text = _DROPPED.sub(" ", " ".join(text.split())).encode("ascii", "ignore").decode()
        words = (word.replace("'", "") for word in _WORD.findall(text) if word not in self._stop_words)
        return " ".join(self._lemmas.get(word, word) for word in words)
