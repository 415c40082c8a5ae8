"""Texts in, scores out."""

import gc
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from modstream.bundle.folder import Bundle
from modstream.bundle.manifest import SCREEN, TOKENIZER, Device
from modstream.config.model import ModelSettings
from modstream.inference.batching import padded, plan_batches
from modstream.inference.cache import ReadingCache
from modstream.inference.cpus import usable_cpus
from modstream.inference.job import current_job
from modstream.inference.pool import FairPool
from modstream.inference.reading import Observer, Reading
from modstream.inference.runtime import open_runtime
from modstream.inference.screen import load_screen
from modstream.inference.windows import WindowTokenizer, discounted
from modstream.text import SOCIAL
from modstream.text.language import is_foreign, language_detector, load_word_lists

SCORE_DECIMALS = 6  # rounded once, so that the score in a verdict is the very one that met the threshold
_BATCH_TOKENS = {"cpu": 256, "cuda": 16_384}  # a larger batch outgrows a core's cache
# In tokens: past this, one more run of the graph is cheaper. On a GPU it never is.
_MOST_PADDING = {"cpu": 48, "cuda": math.inf}
_FEWEST_SHARED_TOKENS = 96
_GPU_WIDTH_STEP = 16
# At Python's default, collections walk the chunks in flight again and again, and find nothing.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000
TOO_LONG = Reading("error", reason="text_too_long")


class Classifier:
    """Synchronous, and safe to call from several threads: one call's host work then overlaps another's inference.

    Calls take turns in the graph, so a short one never waits for the whole of a long one. See `job.Job`.
    """

    def __init__(
        self, bundle: Bundle, settings: ModelSettings, observer: Observer | None = None, pool: FairPool | None = None
    ) -> None:
        """`pool` is another model's, so that the two share their threads."""
        manifest = bundle.manifest
        self.bundle = bundle
        self.runtime = open_runtime(bundle, settings)
        self.device = self.runtime.device
        self.model_id = model_id(bundle, self.device)
        self.settings = settings
        self._observer = Observer()
        self.normaliser = bundle.normaliser()
        self.tokenizer = WindowTokenizer(bundle.folder / TOKENIZER, manifest.max_tokens)
        self._screen = load_screen(bundle.folder / SCREEN) if bundle.screened else None
        # A screen must not clear a post by its start, so it needs every token.
        self._most_windows = math.inf if self._screen else settings.max_windows
        self._cache = ReadingCache(settings.cache_size)
        self._checks_language = settings.check_language and manifest.language is not None
        self._batch_tokens = settings.batch_tokens or _BATCH_TOKENS[self.device]
        # On a GPU the second thread hands over the next batch while the device works.
        self.threads = settings.threads or (usable_cpus() if self.device == "cpu" else 2)
        self.pool = pool if pool and pool.threads == self.threads else FairPool(self.threads)
        self._warm_up()
        self._observer = observer or self._observer

    def preload_for_serving(self) -> None:
        """For a process that serves for long: a second more at the start, and no pauses later."""
        if self._checks_language:
            load_word_lists()
        if not gc.get_freeze_count():  # once only: what is garbage at a later call would be kept for good
            gc.freeze()  # else each full collection walks the word lists, for a tenth of a second
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    def score(self, texts: Sequence[str]) -> list[Reading]:
        """A reading for each text, in order. No text can make it raise."""
        started = time.perf_counter()
        readings = self._cache.known(texts)
        # A step at a time for all of them, which keeps each step's tables in the CPU's cache.
        normalised = {text: self._normalised(text) for text in _distinct(texts) if text not in readings}
        prepared = {text: self._prepared(text, normalised[text]) for text in _distinct(normalised)}
        self._observer.stage("normalise", time.perf_counter() - started)
        scored = iter(self.score_normalised([item for item in prepared.values() if isinstance(item, str)]))
        fresh = {text: next(scored) if isinstance(item, str) else item for text, item in prepared.items()}
        self._cache.remember(fresh)
        readings |= fresh
        return [readings[text] for text in texts]

    def score_normalised(self, texts: Sequence[str]) -> list[Reading]:
        with self.scoring(texts) as readings:
            return readings()

    @contextmanager
    def scoring(self, texts: Sequence[str]) -> Iterator[Callable[[], list[Reading]]]:
        """Starts on normalised texts, and gives a function that waits for their readings."""
        started = time.perf_counter()
        readings: dict[str, Reading] = {}
        windows: dict[str, list[list[int]]] = {}
        posts = {text: self.tokenizer.ids(text, self._most_windows) for text in _distinct(texts)}
        cleared = self._screen.clears(list(posts.values())) if self._screen else [False] * len(posts)
        labels = self.bundle.manifest.scheme.labels
        for (text, ids), is_cleared in zip(posts.items(), cleared, strict=True):
            if is_cleared:
                readings[text] = Reading("scored", dict.fromkeys(labels, 0.0), text, stage="screen")
            elif len(ids) > self.tokenizer.capacity(self.settings.max_windows):
                readings[text] = TOO_LONG
            else:
                windows[text] = self.tokenizer.windows(ids)
        tokenised = time.perf_counter()
        self._observer.stage("tokenise", tokenised - started)

        def finish() -> list[Reading]:
            found = probabilities()
            self._observer.stage("infer", time.perf_counter() - tokenised)
            readings.update(self._readings({text: len(rows) for text, rows in windows.items()}, found))
            return [readings[text] for text in texts]

        with self._in_the_graph([row for rows in windows.values() for row in rows]) as probabilities:
            yield finish

    def probabilities(self, rows: Sequence[Sequence[int]]) -> NDArray[np.float64]:
        """The probability of each of the model's outputs, for each row of tokens."""
        with self._in_the_graph(rows) as probabilities:
            return probabilities()

    @contextmanager
    def _in_the_graph(self, rows: Sequence[Sequence[int]]) -> Iterator[Callable[[], NDArray[np.float64]]]:
        scheme, pad_id = self.bundle.manifest.scheme, self.bundle.manifest.pad_token_id
        widths = [self._width(len(row)) for row in rows]
        batches = plan_batches(widths, self._budget(sum(widths)), _MOST_PADDING[self.device])
        # Padded here, since a thread of the pool would wait for the interpreter again after each call to NumPy.
        inputs = [padded([rows[index] for index in batch], pad_id, widths[batch[0]]) for batch in batches]

        def finish() -> NDArray[np.float64]:
            logits = np.empty((len(rows), len(scheme.outputs)))
            for batch, output in zip(batches, outputs(), strict=True):
                logits[batch] = output
            return scheme.probabilities(logits)

        with self.pool.running(self._run, inputs) as outputs:
            yield finish

    def _normalised(self, text: str) -> str:
        return self.normaliser.normalise(text) if len(text) <= self.settings.max_characters else ""

    def _prepared(self, text: str, normalised: str) -> str | Reading:
        """The normalised text, or the reading of a post that the model will not see."""
        if len(text) > self.settings.max_characters:
            return TOO_LONG
        if self._checks_language:
            # Another profile may drop the very words and letters that tell the language.
            words = normalised if self.normaliser.tells_language else SOCIAL.normalise(text)
            if SOCIAL.has_content(words) and is_foreign(text, words, SOCIAL.normalise):
                return Reading("unsupported_language", normalised=normalised)
        return normalised if self.normaliser.has_content(normalised) else Reading("empty", normalised=normalised)

    def _budget(self, tokens: int) -> int:
        """A few posts are shared out among the cores, and do not queue on one."""
        if self.device == "cuda" or self.settings.batch_tokens:
            return self._batch_tokens
        return min(self._batch_tokens, max(_FEWEST_SHARED_TOKENS, tokens // self.threads))

    def _width(self, length: int) -> int:
        """A GPU gets few distinct widths, each of them warmed up and a size that its tensor cores like."""
        if self.device == "cpu":
            return length
        return min(-(-length // _GPU_WIDTH_STEP) * _GPU_WIDTH_STEP, self.bundle.manifest.max_tokens)

    def _run(self, inputs: tuple[NDArray[np.int64], NDArray[np.int64]]) -> NDArray[np.float32]:
        self._observer.batch(len(inputs[0]), inputs[0].size)
        return self.runtime.logits(*inputs)

    def _readings(self, window_counts: dict[str, int], probabilities: NDArray[np.float64]) -> dict[str, Reading]:
        if not window_counts:
            return {}
        scheme = self.bundle.manifest.scheme
        counts = np.array(list(window_counts.values()))
        firsts = np.cumsum(counts) - counts
        # A long post is judged by its worst window.
        window_scores = scheme.label_scores(probabilities)
        highest = np.maximum.reduceat(window_scores, firsts)
        scores = discounted(highest, counts, self.bundle.manifest.window_discount).round(SCORE_DECIMALS)
        worst = firsts.copy()
        for post in np.flatnonzero(counts > 1):
            worst[post] += window_scores[firsts[post] : firsts[post] + counts[post]].max(axis=1).argmax()
        return {
            text: Reading("scored", dict(zip(scheme.labels, row, strict=True)), text, probabilities=tuple(classes))
            for text, row, classes in zip(window_counts, scores.tolist(), probabilities[worst].tolist(), strict=True)
        }

    def _warm_up(self) -> None:
        """Loads the word lists and runs the largest batches, so that a broken device shows before the first post."""
        if self._checks_language:
            language_detector()  # else the first foreign post costs a pause and 100 MB, perhaps hours in
        longest = self.bundle.manifest.max_tokens
        row = self.tokenizer.ids(self.normaliser.normalise("W4rming uuup ☕ " * longest))
        for width in [longest] if self.device == "cpu" else range(longest, 0, -_GPU_WIDTH_STEP):
            self.probabilities([row[:width]] * max(1, self._batch_tokens // width))


def model_id(bundle: Bundle, device: Device) -> str:
    """What verdicts call the model."""
    return f"{bundle.name}/{device}-{bundle.manifest.graphs[device].precision}"


def _distinct(texts: Iterable[str]) -> Iterator[str]:
    """Each text once, for as long as the caller wants them."""
    job = current_job()
    for text in dict.fromkeys(texts):
        job.step()
        yield text
