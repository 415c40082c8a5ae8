"""A bundle's weights: one safetensors file under PyTorch's names, which both graphs read in place.

A large matrix is int8 beside a `NAME.scale`. A linear layer's is stored input by output, as the graphs multiply it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from torch import nn

from modstream.bundle.folder import Bundle
from modstream.bundle.manifest import TOKENIZER, TRAINING, WEIGHTS
from modstream.errors import UserError
from modstream.storage import read_versioned
from modstream_training.checkpoint import FORMAT_VERSION, Checkpoint, ModelDescription
from modstream_training.model import PostClassifier
from modstream_training.rounding import compensated_rounding, input_moments

SCALE = ".scale"
# Without VNNI, x86 adds pairs of uint8-by-int8 products in 16 bits and saturates silently. 2 * 255 * 63 fits.
PRODUCT_LIMIT = 63
_LOOK_UP_LIMIT = 127

Weights = Mapping[str, NDArray[Any]]


def product_names(model: PostClassifier) -> list[str]:
    """The weights of the large matrix products. The last layer is tiny, and stays exact."""
    return [
        f"{name}.weight"
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear) and module is not model.head.output
    ]


def embedding_name(model: PostClassifier) -> str:
    words = model.encoder.get_input_embeddings()
    return next(f"{name}.weight" for name, module in model.named_modules() if module is words)


def float_weights(model: PostClassifier) -> dict[str, NDArray[Any]]:
    products = product_names(model)
    return {
        name: np.ascontiguousarray(tensor.numpy().T if name in products else tensor.numpy())
        for name, tensor in model.state_dict().items()
    }


def int8_weights(model: PostClassifier, rows: Sequence[Sequence[int]]) -> dict[str, NDArray[Any]]:
    """`rows` are the token ids of typical posts, which show how the layers' inputs vary together."""
    weights = float_weights(model)
    for name, moment in input_moments(model, product_names(model), rows).items():
        weights[name + SCALE] = _scale(weights[name], 0, PRODUCT_LIMIT)
        steps = torch.from_numpy(weights[name] / weights[name + SCALE])
        weights[name] = compensated_rounding(steps, moment, PRODUCT_LIMIT).numpy()
    table = embedding_name(model)
    weights[table + SCALE] = _scale(weights[table], 1, _LOOK_UP_LIMIT)
    weights[table] = np.rint(weights[table] / weights[table + SCALE]).astype(np.int8)
    return weights


def _scale(weight: NDArray[Any], axis: int, limit: int) -> NDArray[np.float32]:
    return np.asarray(np.maximum(np.abs(weight).max(axis=axis, keepdims=True), 1e-12) / limit, np.float32)


def bundle_description(bundle: Bundle) -> ModelDescription:
    if TRAINING not in bundle.manifest.files:
        raise UserError(f"The bundle {bundle.folder} has no {TRAINING}, which describes its network and training.")
    return read_versioned(bundle.folder / TRAINING, ModelDescription, FORMAT_VERSION)


def checkpoint_from_bundle(bundle: Bundle) -> Checkpoint:
    """The bundle's model in PyTorch, with its weights as rounded at export. A bundle holds no held-out posts."""
    description = bundle_description(bundle)
    model = description.untrained_model()
    stored, products = load_file(bundle.folder / WEIGHTS), product_names(model)
    values = {name: stored[name] * stored.get(name + SCALE, 1) for name in model.state_dict()}
    model.load_state_dict({name: torch.from_numpy(v.T if name in products else v) for name, v in values.items()})
    return Checkpoint(description, model, Tokenizer.from_file(str(bundle.folder / TOKENIZER)), [], bundle.normaliser())
