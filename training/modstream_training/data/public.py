"""A training set pooled from a folder of public corpora."""

from collections.abc import Callable
from pathlib import Path

from modstream.errors import UserError
from modstream_training.data.corpora import CORPORA, corpora_in, read_corpora
from modstream_training.data.examples import Example, normalised_apart
from modstream_training.recipe import Recipe


def pooled_examples(data: Path, recipe: Recipe, normalise: Callable[[str], str]) -> list[Example]:
    present = [name for name in corpora_in(data) if CORPORA[name].role != "outside"]
    chosen = list(recipe.corpora or (name for name in present if CORPORA[name].role == "training"))
    permitted = [name for name, corpus in CORPORA.items() if corpus.role in ("training", "optional")]
    if unknown := [name for name in [*chosen, *recipe.sample] if name not in permitted]:
        raise UserError(f"The recipe names the corpus {unknown[0]!r}. Those to train on are {', '.join(permitted)}.")
    if not chosen:
        raise UserError(
            f"{data} holds no public corpus (a folder named, say, davidson). For your own posts, name the file itself."
        )
    # The corpora that are not trained on are read too, so that their test posts stay out of training.
    examples = normalised_apart(read_corpora(data, list(dict.fromkeys(chosen + present))), normalise)
    return [example for example in examples if example.source in chosen]
