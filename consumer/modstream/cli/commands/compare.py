"""`modstream compare`."""

from pathlib import Path
from typing import Annotated

import typer

from modstream.cli import columns
from modstream.errors import UserError


def compare(
    before: Annotated[Path, typer.Argument(help="Verdicts as JSON Lines: a verdict topic's, or from `classify`.")],
    after: Annotated[Path, typer.Argument(help="Verdicts on the same posts, under another policy or model.")],
    changes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every post that would change, as JSON Lines.")
    ] = None,
    encoding: columns.Encoding = None,
) -> None:
    """Show what would change between two sets of verdicts, such as a live deployment's and its shadow's."""
    import orjson

    from modstream.tuning.comparison import Comparison, read_verdicts

    if changes and changes.resolve() in (before.resolve(), after.resolve()):
        raise UserError(f"--changes {changes} would overwrite a file that is being compared. Choose another name.")
    comparison = Comparison(read_verdicts(before, encoding), read_verdicts(after, encoding))
    if changes:
        try:
            with changes.open("wb") as file:
                file.writelines(orjson.dumps(change) + b"\n" for change in comparison.changes())
        except OSError as error:
            raise UserError(f"Cannot write {changes}: {error.strerror}.") from None
    print(*comparison.lines(), sep="\n")
