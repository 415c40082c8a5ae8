"""The `modstream` command."""

import importlib
import pkgutil
import sys

import typer

from modstream.cli import commands
from modstream.errors import ModstreamError


def main() -> None:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        if sys.argv[1:2] in ([module.name], ["--help"], []):
            function = getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name)
            app.command()(function)
    try:
        app()
    except ModstreamError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
