"""One language's model and policy."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Self

from modstream.bundle.folder import Bundle
from modstream.inference.classifier import Classifier
from modstream.inference.job import Abandoned, current_job
from modstream.policy.resolve import Policy

log = logging.getLogger(__name__)

_STEP_SECONDS = 0.1


class LazyModel:
    """Loads once, on a thread of its own, so only the callers that need it wait. Languages may share one."""

    def __init__(self, model_id: str, load: Callable[[], Classifier]) -> None:
        self.model_id = model_id
        self.loaded: Classifier | None = None
        self._load = load
        self._lock = threading.Lock()
        self._loading: Future[Classifier] | None = None

    @classmethod
    def of(cls, classifier: Classifier) -> Self:
        model = cls(classifier.model_id, lambda: classifier)
        model.loaded = classifier
        return model

    def loading(self) -> Future[Classifier]:
        """Starts it, if nobody has. After a failure, the next caller tries again."""
        with self._lock:
            if not self._loading or (self._loading.done() and self._loading.exception()):
                self._loading = Future()
                self._loading.set_running_or_notify_cancel()  # so one caller who gives up cannot cancel it for all
                threading.Thread(target=self._fulfil, args=(self._loading,), name="model-loader").start()
            return self._loading

    def classifier(self) -> Classifier:
        """Waits until it is loaded."""
        if self.loaded:
            return self.loaded
        loading, job = self.loading(), current_job()
        with job.aside():
            while not wait([loading], _STEP_SECONDS).done:
                if job.abandoned.is_set():
                    raise Abandoned
        return loading.result()

    def _fulfil(self, loading: Future[Classifier]) -> None:
        started = time.perf_counter()
        try:
            self.loaded = self._load()
        except BaseException as error:  # each caller raises it
            loading.set_exception(error)
        else:
            log.debug("Loaded the model %s in %.1f s.", self.model_id, time.perf_counter() - started)
            loading.set_result(self.loaded)


@dataclass(frozen=True)
class LanguageRoute:
    language: str | None  # None: it reads every post, and nothing tells their languages
    bundle: Bundle  # with this language's calibration and defaults
    model: LazyModel
    policy: Policy
