"""Commands whose libraries are not part of the serving install."""

from importlib.util import find_spec
from typing import Literal

from modstream.errors import UserError

_TRAINING = ("torch", "transformers", "accelerate", "sklearn", "matplotlib", "nltk")
_MODULES = {"train": _TRAINING, "export": (*_TRAINING, "optimum", "onnx")}


def require_extra(extra: Literal["train", "export"]) -> None:
    if missing := [name for name in _MODULES[extra] if find_spec(name) is None]:
        raise UserError(
            f"This command needs {missing[0]}, which comes with the `{extra}` extra. "
            f'In a clone of modstream, run: pip install ".[{extra}]"'
        )
