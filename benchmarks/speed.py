"""Time every feature through every interface, with the peers in the same run.

    python benchmarks/speed.py DATA KB --peers PYTHON [--only SECTION]... [--plot FILE.svg]

DATA contains enwiki-sample/, entities/, gold/ and ner/. KB is the sample built with --partial and
--all-methods. PYTHON has spaCy with en_core_web_sm, wikiextractor and wikipedia2vec. Linux only;
keep the machine idle. The output is Markdown.
"""

import tempfile
from pathlib import Path

import click
from timing import building, complexity, linking, maintenance, service
from timing.harness import Harness
from timing.plot import render_chart

SECTIONS = {
    "python": linking.time_python,
    "command": linking.time_command,
    "integrations": linking.time_integrations,
    "maintenance": maintenance.time_maintenance,
    "growth": complexity.time_growth,
    "http": service.time_service,
    "extract": building.time_extract,
    "build": building.time_build,
}
EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("data_directory", type=EXISTING_DIRECTORY)
@click.argument("kb", type=EXISTING_DIRECTORY)
@click.option("--peers", "peer_python", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--only", "section_names", multiple=True, type=click.Choice(list(SECTIONS)))
@click.option("--plot", "plot_path", type=click.Path(path_type=Path))
def main(data_directory, kb, peer_python, section_names, plot_path):
    with tempfile.TemporaryDirectory() as temporary_directory:
        harness = Harness(data_directory, kb, peer_python, Path(temporary_directory))
        print("| Work | namelink | Compared with | Ratio |\n|---|---|---|---|")
        for name in section_names or SECTIONS:
            SECTIONS[name](harness)
    if plot_path:
        plot_path.write_text(render_chart(harness.speedups))


if __name__ == "__main__":
    main()
