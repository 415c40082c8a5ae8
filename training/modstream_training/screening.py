"""Distils a bundle's model into its screen (see modstream.inference.screen), and adds that to the bundle."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from modstream.bundle.folder import Bundle, seal
from modstream.bundle.manifest import SCREEN, SCREENED_CALIBRATION
from modstream.config.model import ModelSettings
from modstream.config.policy import PolicySettings
from modstream.errors import UserError
from modstream.inference.classifier import Classifier
from modstream.inference.screen import Screen
from modstream.policy.resolve import resolve_policy
from modstream_training.bundle_weights import bundle_description
from modstream_training.calibrate import calibrate
from modstream_training.checkpoint import Checkpoint
from modstream_training.data.corpora import corpora_in, read_corpora
from modstream_training.data.examples import stable_fraction
from modstream_training.evaluation.judged import read_all

log = logging.getLogger(__name__)

_HELD_OUT_SHARE = 0.2
_FEWEST_HELD_OUT_FLAGS = 100
_MOST_FROM_A_CORPUS = 8000
_STEPS = 250
_OWN_WEIGHT_PENALTY = 2e-6


@dataclass(frozen=True)
class _Lesson:
    """A post, and what the model made of it."""

    ids: list[int]
    suspect: bool  # the model did not simply allow it, or was not far from that
    flagged: bool


@dataclass(frozen=True)
class Distilled:
    screen: Screen
    cleared: dict[str, float]  # the share of each source's held-out posts
    flags_lost: dict[str, tuple[int, int]]  # lost, and of how many


def corpus_posts(data: Path) -> dict[str, list[str]]:
    """Training texts only, so that the test splits can still judge the screen."""
    posts = defaultdict(list)
    for example in read_corpora(data, corpora_in(data)):
        if example.split == "train":
            posts[example.source].append(example.text)
    # Labelled corpora show what to suspect, and a sample of each does that. Everyday talk is what it must clear.
    return {
        source: texts if source == "ordinary_tweets" else sorted(texts, key=stable_fraction)[:_MOST_FROM_A_CORPUS]
        for source, texts in posts.items()
    }


def add_screen(bundle: Bundle, checkpoint: Checkpoint, posts: Mapping[str, Sequence[str]], lose: float) -> Distilled:
    """`lose` is the share of the model's flags that the screen may clear, in any one source."""
    if checkpoint.description.history != bundle_description(bundle).history:
        raise UserError(f"The bundle {bundle.folder} was not exported from that checkpoint.")
    settings = ModelSettings(device="cpu")
    result = _distil(Classifier(bundle, settings), checkpoint, posts, lose)
    result.screen.save(bundle.folder / SCREEN)
    screened = replace(seal(bundle.folder, bundle.manifest, SCREEN), screened=True)
    calibration = calibrate(Classifier(screened, settings), checkpoint.held_out)
    screened.calibration_file.write_text(calibration.model_dump_json(), encoding="utf-8")
    seal(bundle.folder, screened.manifest, SCREENED_CALIBRATION)
    return result


def _distil(
    classifier: Classifier, checkpoint: Checkpoint, posts: Mapping[str, Sequence[str]], lose: float
) -> Distilled:
    policy = resolve_policy(PolicySettings(), classifier.bundle)
    training: list[_Lesson] = []
    held_out: dict[str, list[_Lesson]] = defaultdict(list)
    for source, texts in posts.items():
        log.info("Scoring %s posts from %s", f"{len(texts):,}", source)
        for reading in read_all(classifier, texts):
            if reading.scores:
                verdict, text = policy.decide(reading), reading.normalised
                suspect = verdict.action != "allow" or max(reading.scores.values()) >= 0.5
                lesson = _Lesson(sorted(set(classifier.tokenizer.ids(text))), suspect, bool(verdict.labels))
                (held_out[source] if stable_fraction(f"screen {text}") < _HELD_OUT_SHARE else training).append(lesson)
    flags = {source: [lesson for lesson in lessons if lesson.flagged] for source, lessons in held_out.items()}
    if (found := sum(map(len, flags.values()))) < _FEWEST_HELD_OUT_FLAGS or all(x.suspect for x in training):
        raise UserError(
            f"A screen needs harmless posts, and about {_FEWEST_HELD_OUT_FLAGS / _HELD_OUT_SHARE:.0f} that the model "
            f"flags. These hold about {found / _HELD_OUT_SHARE:.0f} flagged ones. Give it more."
        )

    embeddings = checkpoint.model.encoder.get_input_embeddings().weight.detach()
    unlimited = Screen(_fit(training, embeddings).tolist(), limit=0.0)
    totals = {source: [unlimited.total(lesson.ids) for lesson in lessons] for source, lessons in flags.items()}
    # A source with few flags cannot show a loss of a percent by itself, so it counts only in the pool.
    groups = [[total for group in totals.values() for total in group]]
    groups += [group for group in totals.values() if len(group) >= _FEWEST_HELD_OUT_FLAGS]
    screen = Screen(unlimited.suspicion, min(sorted(group)[int(lose * len(group))] for group in groups))
    return Distilled(
        screen,
        cleared={source: float(np.mean([screen.clears(x.ids) for x in held])) for source, held in held_out.items()},
        flags_lost={source: (sum(screen.clears(x.ids) for x in held), len(held)) for source, held in flags.items()},
    )


def _fit(lessons: Sequence[_Lesson], embeddings: Tensor) -> Tensor:
    """A logistic regression whose weights cannot be negative.

    Part of each weight is read from the token's embedding, so a slur that the lessons lack is suspected like its kin.
    """
    ids = torch.tensor([token for lesson in lessons for token in lesson.ids])
    offsets = torch.tensor([0, *accumulate(len(lesson.ids) for lesson in lessons[:-1])])
    suspect = torch.tensor([float(lesson.suspect) for lesson in lessons])
    balance = (1 - suspect).sum() / suspect.sum()
    features = functional.normalize(embeddings - embeddings.mean(dim=0), dim=1)
    direction = torch.zeros(features.shape[1], requires_grad=True)
    own = torch.zeros(len(features), requires_grad=True)
    level, bias = torch.tensor(-2.0, requires_grad=True), torch.tensor(-3.0, requires_grad=True)

    def suspicion() -> Tensor:
        return functional.softplus(features @ direction + own + level)

    optimiser = torch.optim.Adam([direction, own, level, bias], lr=0.15)
    for _ in range(_STEPS):
        totals = functional.embedding_bag(ids, suspicion()[:, None], offsets, mode="sum")[:, 0]
        loss = functional.binary_cross_entropy_with_logits(totals + bias, suspect, pos_weight=balance)
        optimiser.zero_grad()
        (loss + _OWN_WEIGHT_PENALTY * own.square().sum()).backward()
        optimiser.step()
    return suspicion().detach()
