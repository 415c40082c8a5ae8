"""From labelled posts to a checkpoint."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch

from modstream.bundle.labels import LabelScheme
from modstream.errors import UserError
from modstream_training.checkpoint import DESCRIPTION, Checkpoint, ModelDescription
from modstream_training.data.examples import Example
from modstream_training.data.profiles import training_normaliser
from modstream_training.lessons import load_lessons
from modstream_training.loop import fit
from modstream_training.objective import check_class_names
from modstream_training.pretrained import load_pretrained
from modstream_training.recipe import WORD_ENCODERS, Recipe
from modstream_training.resume import RESUME
from modstream_training.transfer import adapted, freeze, inherited_recipe, load_earlier
from modstream_training.word_models import new_word_model


def is_finished(out: Path) -> bool:
    return (out / DESCRIPTION).exists() and not (out / RESUME).exists()


def train(examples: Sequence[Example], scheme: LabelScheme, recipe: Recipe, out: Path) -> ModelDescription:
    if is_finished(out):
        raise UserError(f"{out} already holds a finished checkpoint. Choose another --out, or delete it.")
    check_class_names("class_odds", recipe.class_odds, scheme)
    checkpoint = untrained_checkpoint(examples, scheme, recipe)
    if not checkpoint.held_out or all(example.split != "validation" for example in examples):
        raise UserError("These corpora leave no posts for validation and calibration. Add a labelled corpus.")
    if recipe.lessons:
        lessons = load_lessons(Path(recipe.lessons), scheme, checkpoint.description.recipe.normaliser)
        examples = [*examples, *lessons]
        checkpoint.description.lessons = len(lessons)
    out.mkdir(parents=True, exist_ok=True)
    fit(checkpoint, examples, out)
    return checkpoint.description


def untrained_checkpoint(examples: Sequence[Example], scheme: LabelScheme, recipe: Recipe) -> Checkpoint:
    torch.manual_seed(recipe.seed)
    if recipe.init:
        earlier = load_earlier(recipe.init)
        recipe = inherited_recipe(recipe, earlier.description.recipe)
        model, tokenizer, normaliser = adapted(earlier, recipe, scheme), earlier.tokenizer, earlier.normaliser
    else:
        normaliser = training_normaliser(recipe)
        if recipe.encoder in WORD_ENCODERS:
            texts = (example.text for example in examples if example.split == "train")
            model, tokenizer = new_word_model(recipe, len(scheme.classes), texts)
        else:
            model, tokenizer = load_pretrained(recipe, len(scheme.classes), normaliser.placeholders)
    freeze(model, recipe)
    description = ModelDescription(
        recipe=recipe,
        scheme=scheme,
        encoder_config={k: v for k, v in model.encoder.config.to_diff_dict().items() if not k.startswith("_")},
        training_rows=Counter(e.source for e in examples if e.split == "train" and recipe.freeze != "all"),
    )
    held_out = [example for example in examples if example.split == "calibration"]
    return Checkpoint(description, model, tokenizer, held_out, normaliser)
