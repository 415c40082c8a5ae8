"""A Hugging Face encoder with a classification head."""

from typing import Any

from torch import Tensor, nn

from modstream_training.heads import make_head
from modstream_training.recipe import Recipe


class PostClassifier(nn.Module):
    def __init__(self, encoder: Any, recipe: Recipe, classes: int) -> None:
        super().__init__()
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None  # no head reads it
        self.encoder = encoder
        self.head = make_head(recipe, encoder.config.num_hidden_layers, encoder.config.hidden_size, classes)

    @property
    def pad_id(self) -> int:
        return int(self.encoder.config.pad_token_id or 0)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        encoded = self.encoder(input_ids=input_ids, attention_mask=attention_mask, output_hidden_states=True)
        logits: Tensor = self.head(encoded.hidden_states[1:], attention_mask)
        return logits
