"""All that the service needs apart from Kafka."""

from dataclasses import dataclass
from pathlib import Path

from modstream.bundle.folder import load_bundle
from modstream.config import Config
from modstream.events import Decoder
from modstream.inference.classifier import Classifier
from modstream.inference.reading import Observer
from modstream.monitoring.health import Health
from modstream.monitoring.metrics import Metrics, Stage
from modstream.policy.live import LivePolicy
from modstream.service.judge import Judge


class Monitors:
    """Made first, so that the endpoints answer while the model loads."""

    def __init__(self, config: Config) -> None:
        self.health = Health(config.kafka.stall_timeout_seconds)
        self.metrics = Metrics(config, self.health)


@dataclass(frozen=True)
class Parts:
    config: Config
    classifier: Classifier
    policy: LivePolicy
    judge: Judge
    health: Health
    metrics: Metrics

    def show_policy(self) -> None:
        self.metrics.show_policy(self.policy.current, self.classifier.bundle.manifest.scheme.harmless)


def load_parts(config: Config, config_path: Path | None, monitors: Monitors, threads: int | None = None) -> Parts:
    """`threads` is this process's share of the CPUs, where model.threads is not set."""
    decoder = Decoder(config.input)
    decoder.check()
    bundle = load_bundle(config.model)
    model = config.model.model_copy(update={"threads": config.model.threads or threads})
    classifier = Classifier(bundle, model, _InferenceObserver(monitors))
    policy = LivePolicy(config_path, config, bundle, classifier.model_id)
    parts = Parts(config, classifier, policy, Judge(config, decoder, classifier), monitors.health, monitors.metrics)
    parts.metrics.policy.device = classifier.device
    parts.show_policy()
    classifier.settle_in()
    return parts


class _InferenceObserver(Observer):
    def __init__(self, monitors: Monitors) -> None:
        self._health = monitors.health
        self._metrics = monitors.metrics

    def stage(self, name: Stage, seconds: float) -> None:
        self._metrics.stages[name].observe(seconds)

    def batch(self, rows: int, tokens: int) -> None:
        self._health.note_progress()  # else an author could pass for a hang by sending very long posts
        self._metrics.batch_rows.observe(rows)
        self._metrics.batch_tokens.observe(tokens)
