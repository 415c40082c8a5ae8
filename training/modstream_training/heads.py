"""The four heads of Mozafari et al. (2019). Each gives the same result at any padding, and ends in `output`."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from modstream_training.recipe import Recipe

_WINDOW = 3
_MLP_WIDTH = 768


class Head(nn.Module):
    """Takes the output of every encoder layer, and the attention mask."""

    def __init__(self, features: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(features, classes)

    def features(self, hidden_states: Sequence[Tensor], attention_mask: Tensor) -> Tensor:
        """By itself, this is the `linear` head: the last layer's first token."""
        return hidden_states[-1][:, 0]

    def forward(self, hidden_states: Sequence[Tensor], attention_mask: Tensor) -> Tensor:
        logits: Tensor = self.output(self.dropout(self.features(hidden_states, attention_mask)))
        return logits


class MlpHead(Head):
    def __init__(self, width: int, classes: int, dropout: float) -> None:
        super().__init__(_MLP_WIDTH, classes, dropout)
        first, second = nn.Linear(width, _MLP_WIDTH), nn.Linear(_MLP_WIDTH, _MLP_WIDTH)
        self.hidden = nn.Sequential(first, nn.LeakyReLU(0.01), nn.Dropout(dropout), second, nn.LeakyReLU(0.01))

    def features(self, hidden_states: Sequence[Tensor], attention_mask: Tensor) -> Tensor:
        # Kept as a sequence of one token, so that its layers export as the products that int8 knows.
        features: Tensor = self.hidden(hidden_states[-1][:, :1])
        return features[:, 0]


class BiLstmHead(Head):
    def __init__(self, width: int, classes: int, dropout: float) -> None:
        super().__init__(width // 2 * 2, classes, dropout)
        # A direction each, since ONNX cannot take the packed sequences that a bidirectional layer would need.
        self.forwards, self.backwards = (nn.LSTM(width, width // 2, batch_first=True) for _ in range(2))

    def features(self, hidden_states: Sequence[Tensor], attention_mask: Tensor) -> Tensor:
        tokens = hidden_states[-1]
        # For each place, how many of the post's tokens come after it: the index of its mirror image.
        following = attention_mask.sum(dim=1, keepdim=True) - attention_mask.cumsum(dim=1)
        mirrored = tokens.gather(1, following.unsqueeze(-1).expand_as(tokens))
        states = torch.cat([self.forwards(tokens)[0], self.backwards(mirrored)[0]], dim=-1)
        is_last = (following == 0).to(states.dtype) * attention_mask.to(states.dtype)
        return (states * is_last.unsqueeze(-1)).sum(dim=1)


class CnnHead(Head):
    def __init__(self, layers: int, width: int, filters: int, classes: int, dropout: float) -> None:
        # Each convolution is one matrix product and three shifted slices: that quantises, and needs no cuDNN.
        convolutions = nn.ModuleList(nn.Linear(width, _WINDOW * filters, bias=False) for _ in range(layers))
        super().__init__(layers * filters, classes, dropout)
        self.convolutions = convolutions
        self.biases = nn.Parameter(torch.zeros(layers, filters))
        self.filters = filters

    def features(self, hidden_states: Sequence[Tensor], attention_mask: Tensor) -> Tensor:
        mask = attention_mask.unsqueeze(-1).to(hidden_states[0].dtype)
        pooled, size = [], self.filters
        for layer, (hidden, convolution) in enumerate(zip(hidden_states, self.convolutions, strict=True)):
            # Masking first makes padding read as the zeros beyond a post's end, whatever its length.
            taps = functional.pad(convolution(hidden * mask), (0, 0, 1, 1))
            windows = taps[:, :-2, :size] + taps[:, 1:-1, size : 2 * size] + taps[:, 2:, 2 * size :]
            pooled.append((functional.relu(windows + self.biases[layer]) * mask).amax(dim=1))
        return torch.cat(pooled, dim=-1)


def make_head(recipe: Recipe, layers: int, width: int, classes: int) -> Head:
    if recipe.head == "cnn":
        return CnnHead(layers, width, recipe.filters, classes, recipe.dropout)
    return {"linear": Head, "mlp": MlpHead, "bilstm": BiLstmHead}[recipe.head](width, classes, recipe.dropout)
