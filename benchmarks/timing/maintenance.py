"""Benchmarks of the commands that verify, evaluate and customise a knowledge base."""

import itertools

from timing.harness import NAMELINK_COMMAND


def time_maintenance(harness):
    def time_subcommand(label, *command):
        # The first run may include JIT compilation.
        seconds = min(
            harness.run_command(*NAMELINK_COMMAND, *command, "--kb", harness.kb).seconds
            for _ in range(2)
        )
        harness.print_row(label, f"{seconds:.1f} s")

    gold_path, output_directory = (
        harness.data_directory / "gold" / "aida-c.jsonl",
        harness.temporary_directory / "adapted",
    )
    words = ("".join(parts).title() for parts in itertools.product("bdklmnprst", "aeiou", repeat=3))
    rows = (f"{word} Works,{word},A maker of engines\n" for word in itertools.islice(words, 10_000))
    entities_path = harness.temporary_directory / "entities.csv"
    entities_path.write_text("name,aliases,description\n" + "".join(rows))
    time_subcommand("`info --verify`", "info", "--verify")
    time_subcommand("`evaluate` on aida-c", "evaluate", gold_path)
    time_subcommand("`add`, 10,000 entities", "add", entities_path, "--out", output_directory)
    time_subcommand(
        "`train` on WikiGold",
        "train",
        harness.data_directory / "ner" / "wikigold.conll",
        "--out",
        output_directory,
    )
