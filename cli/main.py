"""Finds the command, and turns its failures into a message and an exit code."""

import ctypes
import gc
import os
import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

# Each is the `command` of the module with its name. Those modules import anything slow inside
# their functions, which keeps `--help` quick.
COMMANDS = (
    "demo",
    "replay",
    "listen",
    "watch",
    "worker",
    "dashboard",
    "report",
    "themes",
    "breakdown",
    "compare",
    "export",
    "topics",
    "query",
    "score",
    "status",
    "notify",
    "datasets",
    "rescore",
    "dead-letters",
    "train",
    "evaluate",
    "explain",
    "experiment",
)
# The modules that only an extra brings, and what to install for each. The advice never names
# moodwire[extra], since pip might fetch that from PyPI, where the name is not ours.
EXTRAS = {
    "train": {"gensim": "gensim"},
    "bert": {"transformers": "transformers", "huggingface_hub": "huggingface-hub<1.17"},
    "experiments": {"matplotlib": "matplotlib", "sklearn": "scikit-learn"},
}
_M_ARENA_MAX = -8  # From malloc.h.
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
        # Importing PyTorch makes many objects and few cycles.
        gc.set_threshold(200_000)
        _share_freed_memory()
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except click.Abort as abort:
            if isinstance(abort.__context__, KeyboardInterrupt):  # At a prompt.
                ctx.exit(_INTERRUPTED)
            raise
        except BrokenPipeError:
            # Python flushes standard output once more on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(_CLOSED_PIPE)
        except Exception as error:
            if message := _explain(error):
                from moodwire.cli.terminal import terminal_safe

                # It may quote a post, or the name of a file in an archive.
                lines = map(terminal_safe, message.split("\n"))
                raise click.ClickException("\n".join(lines)) from None
            raise


def _share_freed_memory() -> None:
    """Arrow and each thread would keep a store of freed memory, about 150 MB in all."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if sys.platform == "linux":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, len(os.sched_getaffinity(0)) // 2 or 1)


def _explain(error: Exception) -> str | None:
    """The message for a failure that is not a bug."""
    from moodwire.model.errors import ModelError
    from moodwire.store.errors import StoreError
    from moodwire.stream.errors import StreamError

    if isinstance(error, ModelError | StoreError | StreamError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return _missing_extra(error.name) if isinstance(error, ModuleNotFoundError) else None


def _missing_extra(module: str | None) -> str | None:
    # tokenizers comes with transformers, and is imported before it.
    module = "transformers" if module == "tokenizers" else module
    for extra, packages in EXTRAS.items():
        if module in packages:
            # An environment that uv made has no pip.
            pip = [sys.executable, "-m", "pip", "install"]
            uv = ["uv", "pip", "install", "--python", sys.executable]
            install = shlex.join([*(pip if find_spec("pip") else uv), *packages.values()])
            return f"this needs {module}, from the extra '{extra}'; to add it, run: {install}"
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

    \b
    Exit codes: 1 on a failure, 2 on wrong usage, 130 on Ctrl-C, 141 on a closed pipe.
    Completion: eval "$(_MOODWIRE_COMPLETE=bash_source moodwire)", or zsh_source.
    """
