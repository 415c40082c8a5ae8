"""The screen's network, and how it is fitted. See modstream.inference.screen."""

import math
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from modstream.inference.batching import padded, plan_batches

GAPS = (1, 1, 2, 3)  # each layer joins two phrases this far apart, so the layers read 2, 3, 5 and 8 tokens
LONGEST_PHRASE = 1 + sum(GAPS)
_WIDTH, _WORD_WIDTH, _JOINT_FEATURES = 64, 128, 32
_BATCH_TOKENS, _FEWEST_STEPS = 3072, 150
_RATE, _OWN_RATE, _WARM_UP = 6e-3, 0.04, 0.05
_OWN_DROPOUT = 0.25


class ScreenNetwork(nn.Module):
    """A post's suspicion only rises with each feature, and a feature is the strongest that any phrase shows.

    No phrase reaches past the post's ends. So words put before or after a post add phrases, and take none away.
    """

    embeddings: Tensor

    def __init__(self, embeddings: Tensor) -> None:
        super().__init__()
        centred = (embeddings - embeddings.mean(dim=0)).detach()
        self.register_buffer("embeddings", functional.layer_norm(centred, centred.shape[1:]))
        # Part of a token's vector is read from the model's, so a slur that the posts lack is suspected like its kin.
        self.read = nn.Sequential(nn.Linear(centred.shape[1], _WORD_WIDTH), nn.ReLU(), nn.Linear(_WORD_WIDTH, _WIDTH))
        self.own = nn.Embedding.from_pretrained(torch.zeros(len(centred), _WIDTH), freeze=False, sparse=True)
        self.layers = nn.ModuleList(nn.Linear(2 * _WIDTH, _WIDTH) for _ in GAPS)
        for layer in self.layers:  # a phrase starts as the mean of its halves, or the longest would start as noise
            layer.get_parameter("weight").data += torch.eye(_WIDTH).repeat(1, 2) / 2
        features = _WIDTH * (1 + len(GAPS))
        self.joint = nn.Linear(features, _JOINT_FEATURES)
        self.output = nn.Linear(features + _JOINT_FEATURES, 1)
        nn.init.constant_(self.joint.bias, -3.0)
        nn.init.constant_(self.output.bias, -3.0)

    def words(self, ids: Tensor) -> Tensor:
        kept = functional.dropout(torch.ones(len(ids), 1), _OWN_DROPOUT, self.training)
        vectors: Tensor = self.read(self.embeddings[ids]) + self.own(ids) * kept
        return vectors

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.weighed(self.features(input_ids, attention_mask))

    def features(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        distinct, places = input_ids.unique(return_inverse=True)
        phrases, whole = functional.embedding(places, self.words(distinct)), attention_mask.unsqueeze(-1).float()
        strongest = [(phrases * whole).max(dim=1).values.relu()]
        for gap, layer in zip(GAPS, self.layers, strict=True):
            phrases = layer(torch.cat([phrases[:, :-gap], phrases[:, gap:]], dim=-1)).relu()
            whole = whole[:, gap:]
            strongest.append((phrases * whole).max(dim=1).values)
        return torch.cat(strongest, dim=-1)

    def weighed(self, features: Tensor) -> Tensor:
        joint = functional.linear(features, self.joint.weight.abs(), self.joint.bias).relu()
        return functional.linear(torch.cat([features, joint], dim=-1), self.output.weight.abs(), self.output.bias)[:, 0]

    @torch.no_grad()
    def suspicion(self, rows: Sequence[Sequence[int]]) -> NDArray[np.float32]:
        self.eval()
        found = np.empty(len(rows), np.float32)
        for batch in plan_batches(_widths(rows), _BATCH_TOKENS):
            found[batch] = self(*_tensors([rows[index] for index in batch])).numpy()
        return found


def fit(
    network: ScreenNetwork,
    rows: Sequence[Sequence[int]],
    costs: NDArray[np.float32],
    log_odds: NDArray[np.float32],
    tokens: int,
    random: Random,
) -> None:
    """Reads about `tokens` tokens. For each row, `costs` has that of clearing it and that of passing it on.

    A head that is then dropped learns the model's `log_odds` for each label, which tell apart even harmless posts.
    """
    batch_tokens = min(_BATCH_TOKENS, tokens // _FEWEST_STEPS)
    mimic = nn.Sequential(nn.Linear(network.joint.in_features, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, log_odds.shape[1]))
    centred = torch.from_numpy(log_odds - log_odds.mean(axis=0))
    shared = [each for each in (*network.parameters(), *mimic.parameters()) if each is not network.own.weight]
    optimisers = (
        torch.optim.AdamW(shared, _RATE, weight_decay=0.05, fused=True),
        torch.optim.Adagrad([network.own.weight], _OWN_RATE, initial_accumulator_value=1e-7),
    )
    network.train()
    read = 0
    for batch in _batches(_widths(rows), batch_tokens, random):
        ids, mask = _tensors([rows[index] for index in batch])
        if (read := read + ids.numel()) > tokens:
            return
        optimisers[0].param_groups[0]["lr"] = _RATE * min(read / tokens / _WARM_UP, 1 - read / tokens)
        features = network.features(ids, mask)
        suspicion = network.weighed(features)
        losses = functional.softplus(torch.stack([-suspicion, suspicion], dim=1)) * torch.from_numpy(costs[batch])
        errors = functional.smooth_l1_loss(mimic(features), centred[batch], reduction="none").mean(dim=1)
        network.zero_grad()
        mimic.zero_grad()
        # Not the mean, by which a long post would count for more than a short one.
        ((losses.sum() + errors.sum()) / math.sqrt(batch_tokens) / 2).backward()
        with torch.sparse.check_sparse_tensor_invariants(enable=False):
            for optimiser in optimisers:
                optimiser.step()


def _batches(widths: Sequence[int], batch_tokens: int, random: Random) -> Iterator[list[int]]:
    """Without end. Lengths are blurred, so that a batch is not all of one length and so of one source."""
    while True:
        order = random.sample(range(len(widths)), len(widths))
        batches = plan_batches([widths[index] + random.randrange(3) for index in order], batch_tokens)
        for batch in random.sample(batches, len(batches)):
            yield [order[place] for place in batch]


def _widths(rows: Sequence[Sequence[int]]) -> list[int]:
    return [max(len(row), LONGEST_PHRASE) for row in rows]


def _tensors(rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    ids, mask = padded(rows, 0, max(_widths(rows)))
    return torch.from_numpy(ids), torch.from_numpy(mask)
