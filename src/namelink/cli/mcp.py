"""`namelink mcp`."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

import click

from namelink.cli.options import kb_option
from namelink.cli.serve import index_option
from namelink.extras import import_extra
lazy from namelink.corpus.index import SearchIndex
lazy from namelink.corpus.index.database import open_transaction, read_format_version
lazy from namelink.integrations.mcp import create_server
lazy from namelink.kb.manifest import read_manifest
lazy from namelink.linker import Linker

log = logging.getLogger("namelink")


@click.command("mcp")
@kb_option
@index_option
def command(kb: Path | None, index: Path | None) -> None:
    """Serve agents over the Model Context Protocol, on standard input and output."""
    import_extra("mcp", "mcp", "The MCP server")
    # Clients time out the handshake after as little as 10 s, so only cheap checks precede it.
    if kb_path := kb or os.environ.get("NAMELINK_KB"):
        read_manifest(Path(kb_path).expanduser().absolute())
    if index:
        with open_transaction(index) as db:
            read_format_version(db, index)
    linker_future: Future[Linker] = Future()
    index_future: Future[SearchIndex] = Future()
    server = create_server(linker_future.result, index_future.result if index else None)

    def load_resources() -> None:
        if index:
            _resolve_future(index_future, partial(SearchIndex, index))
        _resolve_future(linker_future, partial(_load_linker, kb))

    threading.Thread(target=load_resources, daemon=True).start()
    server.run()
    if not linker_future.done():
        os._exit(0)  # finalizing the interpreter while a thread is inside LLVM can crash
    if linker_future.exception() or (index and index_future.exception()):
        sys.exit(1)


def _load_linker(kb: Path | None) -> Linker:
    linker = Linker(kb)
    linker.link("Warm Up").entities()  # compiles the kernels that the `link` tool uses
    return linker


def _resolve_future[Result](future: Future[Result], load: Callable[[], Result]) -> None:
    """Set `future` to the outcome of `load`. An error is logged now, and raised by `result`."""
    try:
        future.set_result(load())
    except Exception as error:
        log.error("Error: %s", error)
        future.set_exception(error)
