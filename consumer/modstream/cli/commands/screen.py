from pathlib import Path
from typing import Annotated

import typer

from modstream.cli import columns
from modstream.cli.extras import require_extra


def screen(
    bundle: Annotated[Path, typer.Argument(help="The bundle to add the screen to.")],
    data: Annotated[
        Path, typer.Option(metavar="PATH", help="A file of posts, labelled or not, or a folder of public corpora.")
    ],
    checkpoint: Annotated[
        Path, typer.Option(metavar="DIR", help="The bundle's checkpoint, whose held-out posts calibrate both stages.")
    ],
    lose: Annotated[float, typer.Option(min=0, max=0.5, help="The share of flags and reviews to give up.")] = 0.005,
    text_column: columns.TextColumn = None,
    file_format: columns.FileFormat = None,
    encoding: columns.Encoding = None,
    literal_quotes: columns.LiteralQuotes = False,
) -> None:
    """Distil a fast first stage that clears plainly harmless posts. `model.screen = true` turns it on."""
    require_extra("export")
    from modstream.bundle.folder import open_bundle
    from modstream.cli.tables import print_table
    from modstream.files import Layout, read_posts
    from modstream_export.screen import add_screen, require_same_model
    from modstream_training.distil.screen_posts import from_a_file, from_corpora
    from modstream_training.models.checkpoint import load_checkpoint

    opened, trained = open_bundle(bundle), load_checkpoint(checkpoint)
    require_same_model(opened, trained)
    if data.is_dir():
        posts = from_corpora(data, trained)
    else:
        layout = Layout(text=text_column, format=file_format, encoding=encoding, literal_quotes=literal_quotes)
        posts = from_a_file(data.name, (post.text for post in read_posts(data, layout)), trained)
    result = add_screen(opened, trained, posts, lose)
    rows = [
        [source, f"{cleared:.1%}", "{:,} of {:,}".format(*result.flags_lost[source])]
        for source, cleared in result.cleared.items()
    ]
    print_table("On the posts that set the screen's limit", ["Posts from", "Cleared", "Flags and reviews lost"], rows)
