"""The CLI entry point: loads subcommands lazily and converts exceptions to error messages."""

import gc
import logging
import sys
from importlib import import_module

import click

from namelink import __version__
from namelink.cli.interrupts import handle_interrupts
from namelink.errors import NamelinkError
from namelink.filesystem import diagnose_full_disk

# Each names a module of this package that defines `command`, and is imported on demand.
COMMANDS = (
    "link",
    "match",
    "lookup",
    "info",
    "build",
    "extract",
    "add",
    "train",
    "pack",
    "unpack",
    "evaluate",
    "index",
    "search",
    "entities",
    "serve",
    "mcp",
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"namelink.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            with handle_interrupts():
                return super().invoke(ctx)
        except NamelinkError as error:
            raise click.ClickException(str(error)) from error
        except Exception as error:
            if disk_error := diagnose_full_disk(error):
                raise click.ClickException(str(disk_error)) from error
            raise


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="namelink")
def main() -> None:
    """Find the names in a text and link each to the Wikipedia article it means."""
    # Modules and links create no cyclic garbage, and each collection pauses all threads.
    gc.set_threshold(200_000)
    # Worker threads need the GIL briefly between kernels, so keep their wait for it short.
    sys.setswitchinterval(0.0005)
    log = logging.getLogger("namelink")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
