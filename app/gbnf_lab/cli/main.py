"""The `gbnf-lab` command."""

import importlib
import io
import os
import pkgutil
import sys
from pathlib import Path

import typer

from gbnf_lab import runtime
from gbnf_lab.cli import commands
from gbnf_lab.cli.console import show_error
from gbnf_lab.cli.options import spread
from gbnf_lab.errors import LabError

COMMANDS = [module.name for module in pkgutil.iter_modules(commands.__path__)]
TOP_LEVEL = ("-h", "--help", "--install-completion", "--show-completion")


def build_app(names: list[str]) -> typer.Typer:
    app = typer.Typer(
        help="A playground and debugger for llama.cpp grammars. "
        "With no command, `gbnf-lab [PRESET or GRAMMAR]` opens the TUI.",
        callback=lambda: None,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )
    for name in names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        app.command(name)(spread(module.command))
    return app


def main(arguments: list[str] | None = None) -> None:
    runtime.suit_interpreter()
    arguments = sys.argv[1:] if arguments is None else arguments
    completing = "_GBNF_LAB_COMPLETE" in os.environ
    if not completing and (not arguments or arguments[0] not in (*COMMANDS, *TOP_LEVEL)):
        # The TUI takes one file, so with two the first is a mistyped command, which Typer explains.
        mistyped = len(arguments) > 1 and not any(word.startswith("-") for word in arguments[:2])
        arguments = arguments if mistyped else ["open", *arguments]
    for name in ("stdin", "stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # Closed by the shell.
            setattr(sys, name, Path(os.devnull).open("r+", encoding="utf-8"))  # noqa: SIM115
        elif name != "stdin" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Typer inspects every command at each start, so it is told only of the one asked for.
    names = [name for name in COMMANDS if [name] == arguments[:1]] or list(COMMANDS)
    try:
        build_app(names)(arguments, prog_name="gbnf-lab")
    except LabError as error:
        show_error(error)
        sys.exit(error.exit_status)
    except OSError as error:
        show_error(failure := LabError.of_system(error))
        sys.stdout = io.StringIO()  # What could not be written would fail again on the way out.
        sys.exit(failure.exit_status)
