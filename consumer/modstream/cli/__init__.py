"""The `modstream` command."""

import importlib
import pkgutil
import sys

import typer

from modstream.cli import commands
from modstream.errors import ModstreamError, UserError
from modstream.logs import configure_logging
from modstream.wording import printable

_PATH_MISTAKES = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError)


def main() -> None:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        if sys.argv[1:2] in ([module.name], ["--help"], []):
            function = getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name)
            app.command()(function)
    configure_logging()
    try:
        app()
    except ModstreamError as error:
        _fail(error)
    except _PATH_MISTAKES as error:
        _fail(UserError(f"Cannot use {error.filename}: {error.strerror}."))


def _fail(error: ModstreamError) -> None:
    lines = (printable(line, longest=4000) for line in str(error).split("\n"))
    print("error:", "\n".join(lines), file=sys.stderr)
    sys.exit(error.exit_status)
