"""Distils a bundle's model into its screen (see modstream.inference.screen), and chooses the screen's limit."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit
from torch import Tensor

from modstream.config.policy import PolicySettings
from modstream.errors import UserError
from modstream.inference.classifier import Classifier
from modstream.inference.screen import PhraseScreen
from modstream.policy.resolve import resolve_policy
from modstream_training.data.augment.epoch import misspelled
from modstream_training.distil.screen_network import ScreenNetwork, fit
from modstream_training.distil.screen_posts import HELD_OUT_SHARE, ScreenPost

log = logging.getLogger(__name__)

_FEWEST_CAUGHT = 100
_LONGEST_LEARNT = 56  # tokens: a longer post costs more, and says less of which phrase is to blame
_MOST_TOKENS, _MOST_EPOCHS = 48_000_000, 8
_NEAR_MISS = 1.0  # in log-odds: a post so far under a threshold is as well passed on as cleared
_SUREST = 1e-4  # the nearest to 0 or 1 that a score is taken to be
_WRITTEN_REPEATS = 2  # they hold the abuse that has no rude word in it
_MISSPELT_SHARE = 0.1
_CHUNK = 2048


@dataclass(frozen=True)
class Distilled:
    screen: PhraseScreen
    cleared: dict[str, float]  # the share of each source's held-out posts
    flags_lost: dict[str, tuple[int, int]]  # reviews included, and of how many


def caught_by_model(model: Classifier, held_out: Sequence[ScreenPost]) -> NDArray[np.bool_]:
    """Whether the model alone flags or reviews each post. One that is labelled harmless is no loss to clear."""
    acted_on = _margins(model, held_out, _log_odds(model, held_out)) >= 0
    caught: NDArray[np.bool_] = acted_on & np.array([post.abusive is not False for post in held_out], bool)
    if caught.sum() < _FEWEST_CAUGHT or caught.all():
        raise UserError(
            f"A screen needs harmless posts, and about {_FEWEST_CAUGHT / HELD_OUT_SHARE:.0f} that the model flags or "
            f"reviews. These hold about {caught.sum() / HELD_OUT_SHARE:.0f} such posts. Give it more."
        )
    return caught


def distil_network(model: Classifier, embeddings: Tensor, posts: Sequence[ScreenPost]) -> ScreenNetwork:
    """It learns what the model makes of each post, and nothing from labels."""
    random, tokenizer = Random(0), model.tokenizer
    tokenised = [(post, tokenizer.body(tokenizer.ids(post.text))) for post in posts]
    # A file of long posts may have little else to learn from.
    longest = max(_LONGEST_LEARNT, int(np.median([len(row) for _, row in tokenised])))
    posts, rows = zip(*((post, row) for post, row in tokenised if len(row) <= longest), strict=True)
    log_odds = _log_odds(model, posts)
    margins = _margins(model, posts, log_odds)
    copies = [index for index, post in enumerate(posts) for _ in range(_WRITTEN_REPEATS if post.is_written else 1)]
    lessons = [rows[index] for index in copies]
    for index in np.flatnonzero(margins >= 0).tolist():
        if random.random() < _MISSPELT_SHARE:
            copies.append(index)
            lessons.append(tokenizer.body(tokenizer.ids(misspelled(posts[index].text, random))))

    log.info("Learning the scores of %s posts", f"{len(posts):,}")
    torch.manual_seed(0)
    network, tokens = ScreenNetwork(embeddings), min(_MOST_TOKENS, _MOST_EPOCHS * sum(map(len, lessons)))
    fit(network, lessons, _costs(posts, margins)[copies], log_odds[copies].astype(np.float32), tokens, random)
    return network


def with_a_limit(
    screen: PhraseScreen, model: Classifier, held_out: Sequence[ScreenPost], caught: NDArray[np.bool_], lose: float
) -> Distilled:
    """The highest that clears no more than the share `lose` of those `caught`, in any source and in any language."""
    suspicions = screen.suspicions([model.tokenizer.ids(post.text) for post in held_out])
    sources, languages = _groups([post.source for post in held_out]), _groups([str(p.language) for p in held_out])
    groups = [np.sort(suspicions[each & caught]) for each in (caught, *sources.values(), *languages.values())]
    # A source with few such posts cannot show a loss of a percent by itself, so it counts only with others.
    limit = min(float(group[int(lose * len(group))]) for group in groups if len(group) >= _FEWEST_CAUGHT)
    cleared = suspicions < limit
    return Distilled(
        replace(screen, limit=limit),
        cleared={source: float(cleared[own].mean()) for source, own in sources.items()},
        flags_lost={
            source: (int(cleared[own & caught].sum()), int(caught[own].sum())) for source, own in sources.items()
        },
    )


def _costs(posts: Sequence[ScreenPost], margins: NDArray[np.float64]) -> NDArray[np.float32]:
    """Of clearing each post, and of passing it on. The two count alike in total.

    The harmless posts of an abusive source are near misses, which the screen may as well pass on.
    """
    targets, everyday = expit(margins + _NEAR_MISS), np.empty_like(margins)
    for own in _groups([post.source for post in posts]).values():
        everyday[own] = (margins[own] < 0).mean() ** 6
    costs = np.stack([targets, everyday * (1 - targets)], axis=1)
    return np.asarray(costs / (2 * costs.mean(axis=0)), np.float32)


def _groups(names: Sequence[str]) -> dict[str, NDArray[np.bool_]]:
    groups: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(len(names), bool))
    for index, name in enumerate(names):
        groups[name][index] = True
    return dict(sorted(groups.items()))


def _margins(model: Classifier, posts: Sequence[ScreenPost], log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far each post is past the nearest threshold of the bundle's own policy for its language."""
    starts = {}
    for language in {post.language for post in posts}:
        policy = resolve_policy(PolicySettings(), replace(model.bundle, language=language))
        # Review starts lower. A label that does neither is never reached.
        lowest = {**dict.fromkeys(policy.labels, 1.0), **policy.thresholds, **policy.review_thresholds}
        starts[language] = [_logit(lowest[name]) if lowest[name] < 1 else np.inf for name in policy.labels]
    thresholds = np.reshape([starts[post.language] for post in posts], log_odds.shape)
    return np.asarray((log_odds - thresholds).max(axis=1))


def _log_odds(model: Classifier, posts: Sequence[ScreenPost]) -> NDArray[np.float64]:
    """For each post and label. A post that the model will not read must not be cleared either."""
    log.info("Scoring %s posts", f"{len(posts):,}")
    scores = np.ones((len(posts), len(model.bundle.manifest.scheme.labels)))
    for start in range(0, len(posts), _CHUNK):
        readings = model.score_normalised([post.text for post in posts[start : start + _CHUNK]])
        for place, reading in enumerate(readings, start):
            if reading.scores:
                scores[place] = list(reading.scores.values())
    return _logit(scores)


def _logit(scores: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(logit(np.clip(scores, _SUREST, 1 - _SUREST)))
