"""An encoder with the CNN head of Mozafari et al. (2019), which reads every token of every layer."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from modstream_training.recipe import Recipe

_WINDOW = 3


class CnnHead(nn.Module):
    def __init__(self, layers: int, width: int, filters: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.filters = filters
        # Each convolution is one matrix product and three shifted slices: that quantises, and needs no cuDNN.
        self.convolutions = nn.ModuleList(nn.Linear(width, _WINDOW * filters, bias=False) for _ in range(layers))
        self.biases = nn.Parameter(torch.zeros(layers, filters))
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(layers * filters, classes)

    def forward(self, hidden_states: Sequence[Tensor], attention_mask: Tensor) -> Tensor:
        mask = attention_mask.unsqueeze(-1).to(hidden_states[0].dtype)
        pooled, size = [], self.filters
        for layer, (hidden, convolution) in enumerate(zip(hidden_states, self.convolutions, strict=True)):
            # Masking first makes padding read as the zeros beyond a post's end, whatever its length.
            taps = functional.pad(convolution(hidden * mask), (0, 0, 1, 1))
            windows = taps[:, :-2, :size] + taps[:, 1:-1, size : 2 * size] + taps[:, 2:, 2 * size :]
            pooled.append((functional.relu(windows + self.biases[layer]) * mask).amax(dim=1))
        logits: Tensor = self.output(self.dropout(torch.cat(pooled, dim=-1)))
        return logits


class PostClassifier(nn.Module):
    def __init__(self, encoder: Any, recipe: Recipe, classes: int) -> None:
        super().__init__()
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None  # the head never reads it
        self.encoder = encoder
        config = encoder.config
        self.head = CnnHead(config.num_hidden_layers, config.hidden_size, recipe.filters, classes, recipe.dropout)

    @property
    def pad_id(self) -> int:
        return int(self.encoder.config.pad_token_id or 0)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        encoded = self.encoder(input_ids=input_ids, attention_mask=attention_mask, output_hidden_states=True)
        logits: Tensor = self.head(encoded.hidden_states[1:], attention_mask)
        return logits
