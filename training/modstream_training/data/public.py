"""A training set pooled from a folder of public corpora."""

from collections.abc import Callable
from pathlib import Path

from modstream.bundle.labels import HATE_OFFENSIVE, LabelScheme
from modstream.errors import UserError
from modstream_training.data.corpora import CORPORA, corpora_in, read_corpora
from modstream_training.data.examples import Example, normalised_apart
from modstream_training.recipe import Recipe


def pooled_scheme(recipe: Recipe) -> LabelScheme:
    permitted = [name for name, corpus in CORPORA.items() if corpus.role in ("training", "optional")]
    if unknown := [name for name in [*recipe.corpora, *recipe.sample, *recipe.lenient] if name not in permitted]:
        raise UserError(f"The recipe names the corpus {unknown[0]!r}. Those to train on are {', '.join(permitted)}.")
    first, *others = recipe.corpora or (None,)
    scheme = CORPORA[first].scheme if first else HATE_OFFENSIVE
    if unlike := [name for name in others if name and CORPORA[name].scheme != scheme]:
        raise UserError(f"The corpora {first} and {unlike[0]} have different labels, so one model cannot learn both.")
    return scheme


def pooled_examples(data: Path, recipe: Recipe, normalise: Callable[[str], str]) -> list[Example]:
    present = [name for name in corpora_in(data, pooled_scheme(recipe)) if CORPORA[name].role != "outside"]
    chosen = list(recipe.corpora or (name for name in present if CORPORA[name].role == "training"))
    if not chosen:
        raise UserError(
            f"{data} holds no public corpus (a folder named, say, davidson). For your own posts, name the file itself."
        )
    # The corpora that are not trained on are read too, so that their test posts stay out of training.
    examples = normalised_apart(read_corpora(data, list(dict.fromkeys(chosen + present))), normalise)
    return [example for example in examples if example.source in chosen]
