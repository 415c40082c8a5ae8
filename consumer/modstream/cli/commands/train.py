from pathlib import Path
from typing import Annotated

import typer

from modstream.cli import columns
from modstream.cli.extras import require_extra


def train(
    data: Annotated[Path, typer.Option(metavar="PATH", help="Your labelled file, or a folder of public corpora.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the checkpoint.")],
    recipe: Annotated[str, typer.Option(metavar="NAME|FILE", help="`default`, `starter` or a TOML file.")] = "default",
    encoder: Annotated[str | None, typer.Option(metavar="NAME", help="A Hugging Face model, or its folder.")] = None,
    head: Annotated[str | None, typer.Option(metavar="NAME", help="cnn, linear, mlp or bilstm.")] = None,
    init: Annotated[
        str | None, typer.Option(metavar="DIR", help="Start from a checkpoint, a bundle, or `starter`.")
    ] = None,
    freeze: Annotated[str | None, typer.Option(metavar="PART", help="none, embeddings or half.")] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", min=1)] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0)] = None,
    harmless: Annotated[str, typer.Option(metavar="LABEL", help="The label of harmless posts.")] = "neither",
    severity: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The other labels, most severe first. Default: the rarer, the more severe."),
    ] = None,
    nested: Annotated[bool, typer.Option("--nested", help="Each label also covers those more severe.")] = False,
    label_map: columns.LabelMap = None,
    text_column: columns.TextColumn = None,
    label_column: columns.LabelColumn = None,
    weight_column: columns.WeightColumn = None,
    file_format: columns.FileFormat = None,
    encoding: columns.Encoding = None,
    literal_quotes: columns.LiteralQuotes = False,
    decimal: columns.Decimal = None,
) -> None:
    """Fine-tune an encoder on labelled posts. After a kill, the same command resumes."""
    require_extra("train")
    from modstream.bundle.labels import HATE_OFFENSIVE
    from modstream.files import LabelNames, Layout, parse_label_map, read_labelled
    from modstream.text import get_normaliser
    from modstream_training.data.own_file import Meanings, infer_scheme, labelled_examples, split_examples
    from modstream_training.data.public import pooled_examples
    from modstream_training.recipe import load_recipe

    settings = load_recipe(recipe, encoder=encoder, head=head, init=init, freeze=freeze, epochs=epochs, seed=seed)
    normalise = get_normaliser(settings.normaliser).normalise
    if data.is_dir():
        scheme, examples = HATE_OFFENSIVE, pooled_examples(data, settings, normalise)
    else:
        layout = Layout(text_column, label_column, None, weight_column, file_format, encoding, literal_quotes, decimal)
        posts = list(read_labelled(data, layout))
        order = [name for names in severity or () for name in names.split(",")]
        meanings = Meanings(harmless, order, nested, parse_label_map(label_map))
        scheme = infer_scheme(posts, meanings, data)
        labelled = labelled_examples(posts, LabelNames(scheme, meanings.mapping), data)
        examples = split_examples(labelled, scheme, normalise)

    # PyTorch is slow to import, so mistakes in the data are reported first.
    from modstream_training.train import train as train_checkpoint

    best = train_checkpoint(examples, scheme, settings, out).best
    figures = ", ".join(f"{label} {value:.3f}" for label, value in best.average_precision.items())
    print(f"Kept epoch {best.epoch} in {out}. Average precision on the validation split: {figures}.")
    print(f"Next: modstream export {out} --out BUNDLE")
