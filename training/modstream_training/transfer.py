"""Starting from a model that already knows abuse, and holding part of it still."""

from pathlib import Path

from torch import nn

from modstream.bundle.folder import STARTER, open_bundle
from modstream.bundle.labels import LabelScheme
from modstream.errors import UserError
from modstream_training.bundle_weights import checkpoint_from_bundle
from modstream_training.checkpoint import DESCRIPTION, Checkpoint, load_checkpoint
from modstream_training.heads import make_head
from modstream_training.model import PostClassifier
from modstream_training.recipe import Recipe

_INHERITED = ("encoder", "filters", "normaliser", "max_tokens")


def load_earlier(init: str) -> Checkpoint:
    folder = STARTER if init == "starter" else Path(init)
    return load_checkpoint(folder) if (folder / DESCRIPTION).exists() else checkpoint_from_bundle(open_bundle(folder))


def inherited_recipe(recipe: Recipe, earlier: Recipe) -> Recipe:
    """The earlier model decides its own shape. Its head is kept unless the recipe names another."""
    for name in recipe.model_fields_set.intersection(_INHERITED):
        if getattr(recipe, name) != getattr(earlier, name):
            raise UserError(f"The model to start from has {name} = {getattr(earlier, name)}. Leave {name} unset.")
    names = _INHERITED if "head" in recipe.model_fields_set else (*_INHERITED, "head")
    return recipe.model_copy(update={name: getattr(earlier, name) for name in names})


def adapted(earlier: Checkpoint, recipe: Recipe, scheme: LabelScheme) -> PostClassifier:
    """Keeps all that still fits. A class that both models have starts from what the earlier one learnt of it."""
    model, config, old = earlier.model, earlier.model.encoder.config, earlier.description
    head = make_head(recipe, config.num_hidden_layers, config.hidden_size, len(scheme.classes))
    if recipe.head == old.recipe.head:
        weights = model.head.state_dict()
        rows = {name: row for row, name in enumerate(old.scheme.classes)}
        rows[scheme.harmless] = rows[old.scheme.harmless]
        for part, fresh in head.output.state_dict().items():
            for row, name in enumerate(scheme.classes):
                if name in rows:
                    fresh[row] = weights[f"output.{part}"][rows[name]]
            weights[f"output.{part}"] = fresh
        head.load_state_dict(weights)
    model.head = head
    return model


def freeze(model: PostClassifier, recipe: Recipe) -> None:
    if recipe.freeze == "none":
        return
    model.encoder.embeddings.requires_grad_(False)
    if recipe.freeze == "half":
        layers = next(module for module in model.encoder.modules() if isinstance(module, nn.ModuleList))
        layers[: len(layers) // 2].requires_grad_(False)
