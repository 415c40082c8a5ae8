"""From labelled posts to a checkpoint."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch

from modstream.bundle.labels import LabelScheme
from modstream.errors import UserError
from modstream_training.checkpoint import DESCRIPTION, Checkpoint, ModelDescription
from modstream_training.data.examples import Example
from modstream_training.loop import fit
from modstream_training.pretrained import load_pretrained
from modstream_training.recipe import Recipe
from modstream_training.resume import RESUME
from modstream_training.transfer import adapted, freeze, inherited_recipe, load_earlier


def train(examples: Sequence[Example], scheme: LabelScheme, recipe: Recipe, out: Path) -> ModelDescription:
    if (out / DESCRIPTION).exists() and not (out / RESUME).exists():
        raise UserError(f"{out} already holds a finished checkpoint. Choose another --out, or delete it.")
    checkpoint = untrained_checkpoint(examples, scheme, recipe)
    out.mkdir(parents=True, exist_ok=True)
    fit(checkpoint, examples, out)
    return checkpoint.description


def untrained_checkpoint(examples: Sequence[Example], scheme: LabelScheme, recipe: Recipe) -> Checkpoint:
    torch.manual_seed(recipe.seed)
    if recipe.init:
        earlier = load_earlier(recipe.init)
        recipe = inherited_recipe(recipe, earlier.description.recipe)
        model, tokenizer = adapted(earlier, recipe, scheme), earlier.tokenizer
    else:
        model, tokenizer = load_pretrained(recipe, len(scheme.classes))
    freeze(model, recipe)
    description = ModelDescription(
        recipe=recipe,
        scheme=scheme,
        encoder_config={k: v for k, v in model.encoder.config.to_diff_dict().items() if not k.startswith("_")},
        training_rows=Counter(example.source for example in examples if example.split == "train"),
    )
    held_out = [example for example in examples if example.split == "calibration"]
    return Checkpoint(description, model, tokenizer, held_out)
