"""`namelink serve`."""

from dataclasses import replace
from pathlib import Path

import click

from namelink.cli.linker_options import linker_option
from namelink.cli.options import kb_option
from namelink.extras import create_missing_extra_error
lazy from namelink.corpus.index import SearchIndex
lazy from namelink.linker import Linker

index_option = click.option(
    "--index", type=click.Path(path_type=Path), help="An index from `namelink index`, to search."
)


@click.command("serve")
@kb_option
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="0.0.0.0 accepts remote clients."
)
@linker_option("method")
@index_option
@click.option(
    "--allow-origin",
    "origins",
    multiple=True,
    metavar="ORIGIN",
    help="Let this site's pages use the service, as in https://example.org. Repeatable.",
)
@click.option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="Accept this host name too, as behind a proxy. Repeatable.",
)
@click.option(
    "--max-bytes",
    "request_bytes",
    type=click.IntRange(min=1),
    help="Refuse a larger request with 413.  [default: 25000000]",
)
@click.option(
    "--max-queue",
    "queue_length",
    type=click.IntRange(min=1),
    help="Refuse with 429 while this many requests are pending.  [default: 2000]",
)
def command(
    kb: Path | None,
    port: int,
    host: str,
    method: str,
    index: Path | None,
    origins: tuple[str, ...],
    hosts: tuple[str, ...],
    **limits: int | None,
) -> None:
    """Serve the web page, the JSON API, and the Spotlight, NIF and OpenRefine protocols."""
    try:
        from namelink.server.app import create_app
        from namelink.server.limits import Limits
        from namelink.server.runner import create_listener, run_server
    except ModuleNotFoundError as error:
        raise create_missing_extra_error("The service", error.name, "serve") from None

    with create_listener(host, port) as listener:
        linker = Linker(kb, method)
        app = create_app(
            linker,
            index=SearchIndex(index) if index else None,
            origins=origins,
            hosts=(host, *hosts),
            limits=replace(Limits(), **{name: value for name, value in limits.items() if value}),
        )
        # Load the kernels now, so that the first requests do not block on them.
        linker.link("Warm Up", explain=True)
        linker.link("Warm Up", [(0, 4)])
        run_server(app, listener)
