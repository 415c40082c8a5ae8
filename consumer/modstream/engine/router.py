"""Gives each post to the model of its language."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from modstream.engine.doubt import strictness, without_words_of
from modstream.engine.route import LanguageRoute, LazyModel
from modstream.inference.cache import ReadingCache
from modstream.inference.classifier import TOO_LONG, Classifier
from modstream.inference.job import current_job
from modstream.inference.reading import Observer, Reading
from modstream.text import SOCIAL, Normaliser
from modstream.text.languages import possible_languages_of
from modstream.verdict import Classification

Hints = Sequence[str | None]
_Post = str | tuple[str, str]  # a text, with its hint if it has one
_GROUP_CHARACTERS = 16_000  # so much text is prepared between two chances to give the work up


class Part(NamedTuple):
    """What one model reads of a post."""

    language: str
    text: str
    words: str  # the text after the teller's normaliser. Another model's may have word lists to load, so it waits


class LanguageTeller:
    def __init__(self, enabled: Sequence[str], normaliser: Normaliser, turns_away: bool) -> None:
        """`enabled` starts with the main language, and `normaliser` is its model's."""
        self.enabled = tuple(enabled)
        self.normaliser = normaliser if normaliser.tells_language else SOCIAL
        self._turns_away = turns_away

    def hint(self, claimed: str | None) -> str | None:
        """From a tag such as pt-BR. Anything else that an author may have set is no hint."""
        code = claimed[:4].lower().replace("_", "-").partition("-")[0] if claimed else None
        return code if code in self.enabled else None

    def languages(self, text: str, words: str, hint: str | None = None) -> tuple[str, ...]:
        """The likeliest first; none for a post that is turned away. `words` is the text after `normaliser`."""
        return self.languages_of([text], [words], [hint])[0]

    def languages_of(self, texts: Sequence[str], words: Sequence[str], hints: Hints) -> list[tuple[str, ...]]:
        told = []
        for found, each, hint in zip(possible_languages_of(texts, words, self.enabled), words, hints, strict=True):
            if not self.normaliser.has_content(each):
                told.append(self.enabled[:1])
            elif not found:  # a claim alone must not get a post allowed by a model that cannot read it
                told.append(() if self._turns_away else self.enabled[:1])
            else:
                told.append((*found, hint) if hint and hint in self.enabled and hint not in found else found)
        return told

    def likeliest(self, text: str) -> str | None:
        return next(iter(self.languages(text, self.normaliser.normalise(text))), None)


class Router:
    """Threads may share it."""

    def __init__(self, routes: Sequence[LanguageRoute], main: Classifier, observer: Observer | None) -> None:
        self._routes = {route.language: route for route in routes if route.language}
        self._main = next(iter(self._routes))
        self._normalisers = {code: route.bundle.normaliser() for code, route in self._routes.items()}
        self.teller = LanguageTeller(list(self._routes), main.normaliser, main.settings.check_language)
        self._most_characters = main.settings.max_characters
        self._observer = observer or Observer()
        self._cache = ReadingCache(main.settings.cache_size)

    def read(self, texts: Sequence[str], hints: Hints | None = None, wait: bool = True) -> list[Reading | LazyModel]:
        """Unless it may `wait`, a text whose model is still loading gets that model in place of a reading."""
        started, job = time.perf_counter(), current_job()
        posts = self._posts(texts, hints)
        known = self._cache.known(posts)
        fresh: dict[_Post, Reading] = {}
        divided: dict[_Post, list[Part]] = {}
        unknown = {post: text for post, text in zip(posts, texts, strict=True) if post not in known}
        for group in _groups(unknown):
            job.step()
            group_hints = [None if isinstance(post, str) else post[1] for post in group]
            for post, parts in zip(group, self._parts_of(list(group.values()), group_hints), strict=True):
                if isinstance(parts, Reading):
                    fresh[post] = parts
                else:
                    divided[post] = parts
        self._observer.stage("normalise", time.perf_counter() - started)

        scored = self._score([part for parts in divided.values() for part in parts], wait)
        waiting: dict[_Post, LazyModel] = {}
        for post, parts in divided.items():
            if len(parts) == 1 and (reading := scored.get(parts[0])):
                fresh[post] = reading
            elif unread := [part for part in parts if part not in scored]:
                waiting[post] = self._routes[unread[0].language].model
            else:
                fresh[post] = self._strictest(parts, scored)
        self._cache.remember(fresh)
        results: dict[_Post, Reading | LazyModel] = {**known, **fresh, **waiting}
        return [results[post] for post in posts]

    def parts(self, text: str, hint: str | None = None) -> list[Part] | Reading:
        """One for each model that may apply, the likeliest first; or the reading of a post that none will see."""
        return self._parts_of([text], [hint])[0]

    def _parts_of(self, texts: Sequence[str], hints: Hints) -> list[list[Part] | Reading]:
        """A step at a time for all of them, which keeps each step's tables in the CPU's cache."""
        read = [text if len(text) <= self._most_characters else "" for text in texts]
        words = list(map(self.teller.normaliser.normalise, read))
        return list(map(self._divided, texts, words, self.teller.languages_of(read, words, hints)))

    def _divided(self, text: str, words: str, languages: Sequence[str]) -> list[Part] | Reading:
        if len(text) > self._most_characters:
            return TOO_LONG
        if not languages:
            return Reading("unsupported_language", normalised=self._normalised(Part(self._main, text, words)))
        whole = Part(languages[0], text, words)
        return [whole, *self._rests(text, languages)] if len(languages) > 1 else [whole]

    def _posts(self, texts: Sequence[str], hints: Hints | None) -> Sequence[_Post]:
        if not hints or not any(hints):
            return texts
        codes = {claimed: self.teller.hint(claimed) for claimed in set(hints)}
        return [(text, code) if (code := codes[hint]) else text for text, hint in zip(texts, hints, strict=True)]

    def _normalised(self, part: Part) -> str:
        normaliser = self._normalisers[part.language]
        if normaliser is self.teller.normaliser:
            return part.words
        current_job().step()
        return normaliser.normalise(part.text)

    def _rests(self, text: str, languages: Sequence[str]) -> Iterator[Part]:
        """A model reads a post once, for the likeliest of its languages."""
        asked = {self._routes[languages[0]].model}
        for language in languages[1:]:
            if (model := self._routes[language].model) not in asked:
                asked.add(model)
                if rest := without_words_of(languages[0], text, language):
                    yield Part(language, rest, self.teller.normaliser.normalise(rest))

    def _score(self, parts: Sequence[Part], wait: bool) -> dict[Part, Reading]:
        work: dict[LazyModel, list[Part]] = defaultdict(list)
        for part in parts:
            work[self._routes[part.language].model].append(part)
        loading = [model for model in work if not model.loaded]
        for model in loading:
            model.loading()  # while the others score
        # All at once. The smallest share starts first, since its one batch would leave the other cores idle at the end.
        ready = sorted((model for model in work if model not in loading), key=lambda model: len(work[model]))
        with ExitStack() as running:
            finishes = [
                self._start(model.classifier(), work[model], running) for model in [*ready, *(loading if wait else ())]
            ]
            return {part: reading for finish in finishes for part, reading in finish().items()}

    def _start(
        self, classifier: Classifier, parts: Sequence[Part], running: ExitStack
    ) -> Callable[[], dict[Part, Reading]]:
        started = time.perf_counter()
        texts = {part: self._normalised(part) for part in parts}
        if classifier.normaliser is not self.teller.normaliser:
            self._observer.stage("normalise", time.perf_counter() - started)
        legible = {part: text for part, text in texts.items() if classifier.normaliser.has_content(text)}
        readings = running.enter_context(classifier.scoring(list(legible.values())))
        empty = {part: Reading("empty", normalised=text) for part, text in texts.items() if part not in legible}
        return lambda: (
            empty
            | {part: reading.in_language(part.language) for part, reading in zip(legible, readings(), strict=True)}
        )

    def _strictest(self, parts: Sequence[Part], scored: Mapping[Part, Reading]) -> Reading:
        """Of equals, the likeliest language's."""
        readings = [scored[parts[0]]]
        for part in parts[1:]:
            if strictness(self._decide(scored[part])) > strictness(self._decide(readings[0])):
                # A term rule looks at the whole post, whichever part was scored.
                whole = self._normalised(parts[0]._replace(language=part.language))
                readings.append(replace(scored[part], normalised=whole))
        return max(readings, key=lambda reading: strictness(self._decide(reading)))

    def _decide(self, reading: Reading) -> Classification:
        return self._routes[reading.language or self._main].policy.decide(reading)


def _groups(texts: Mapping[_Post, str]) -> Iterator[dict[_Post, str]]:
    group: dict[_Post, str] = {}
    size = 0
    for post, text in texts.items():
        group[post], size = text, size + len(text)
        if size >= _GROUP_CHARACTERS:
            yield group
            group, size = {}, 0
    if group:
        yield group
