"""Finds the command, and turns its failures into a message and an exit code."""

import os
import sys
from importlib import import_module
from typing import Any

import click

# Each is the `command` of the module with its name. Those modules import anything slow inside
# their functions, which keeps `--help` quick.
COMMANDS = (
    "demo",
    "replay",
    "listen",
    "worker",
    "dashboard",
    "report",
    "query",
    "score",
    "status",
    "datasets",
    "rescore",
    "dead-letters",
    "train",
    "evaluate",
    "explain",
    "experiment",
)
_EXTRAS = {
    "gensim": "train",
    "transformers": "bert",
    "tokenizers": "bert",
    "sklearn": "experiments",
    "matplotlib": "experiments",
}
_INTERRUPTED = 130
_CLOSED_PIPE = 141


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"moodwire.cli.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            # Python flushes standard output once more on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(_CLOSED_PIPE)
        except Exception as error:
            if message := _explain(error):
                raise click.ClickException(message) from None
            raise


def _explain(error: Exception) -> str | None:
    """The message for a failure that is not a bug."""
    from moodwire.model.errors import ModelError
    from moodwire.store.errors import StoreError
    from moodwire.stream.errors import StreamError

    if isinstance(error, ModelError | StoreError | StreamError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if isinstance(error, ModuleNotFoundError) and (extra := _EXTRAS.get(error.name or "")):
        return f"this needs {error.name}; in Moodwire's folder, run: pip install '.[{extra}]'"
    return None


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="moodwire", prog_name="moodwire")
def main() -> None:
    """Watch the mood of Chinese and English posts move.

    \b
    Example:
      moodwire replay posts.csv --dataset mine && moodwire dashboard
    """
