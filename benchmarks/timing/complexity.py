"""Benchmarks of inputs that could take quadratic time, at 10% and 100% of their size."""

import itertools
import string
from xml.sax.saxutils import escape

from timing.harness import NAMELINK_COMMAND
from timing.inputs import read_texts, write_texts

DUMP_TEMPLATE = (
    "<mediawiki><page><title>A</title><revision><text>{}</text></revision></page></mediawiki>"
)


def time_growth(harness):
    time_texts(harness)
    time_markup(harness)


def report_growth(harness, label, small_usage, full_usage):
    measurement, baseline = (
        f"{seconds:.2f} s, {byte_count / 1e6:,.0f} MB"
        for seconds, byte_count in (full_usage, small_usage)
    )
    harness.print_row(
        label, measurement, f"a tenth of it, {baseline}", f"{full_usage[0] / small_usage[0]:.1f}"
    )


def time_texts(harness):
    news_text = " ".join(read_texts(harness.input_paths["news"]))
    syllables = ["".join(pair) for pair in itertools.product("bdfgklmnprstvz", "aeiou")]
    pseudo_words = ["".join(parts).title() for parts in itertools.product(syllables, repeat=3)]
    cases = {
        "Ten million characters": lambda scale: (news_text * 30)[: scale * 1_000_000],
        "One name 100,000 times": lambda scale: "Georgia, " * (scale * 10_000),
        "50,000 different names": lambda scale: " met ".join(
            f"{first_name} {last_name}"
            for first_name, last_name in zip(
                pseudo_words[: scale * 5000], reversed(pseudo_words), strict=False
            )
        ),
        "A million capitals and particles": lambda scale: (
            " ".join(f"{letter}ank of the" for letter in string.ascii_uppercase) * (scale * 1282)
        ),
        "A million unclosed tags": lambda scale: "<a &amp [[" * (scale * 100_000),
    }
    for label, generate_text in cases.items():
        usages = []
        for scale_factor in (1, 10):
            harness.input_paths["case"] = write_texts(
                harness.temporary_directory / "case.jsonl", [generate_text(scale_factor)]
            )
            result = harness.run_probe("link", "case")
            usages.append((result["seconds"], result["growth"]))
        report_growth(harness, label, *usages)


def time_markup(harness):
    cases = {
        "`extract`, two million nested templates and links": lambda depth: (
            "{{a|[[b|" * depth + "]]}}" * depth
        ),
        "`extract`, three million unclosed ones and tags": lambda depth: "{{a|[[b <ref>" * depth,
    }
    dump_path = harness.temporary_directory / "case.xml"
    for label, generate_markup in cases.items():
        usages = []
        for repeat_count in (100_000, 1_000_000):
            dump_path.write_text(DUMP_TEMPLATE.format(escape(generate_markup(repeat_count))))
            command = *NAMELINK_COMMAND, "extract", dump_path
            fastest_run = min(harness.run_command(*command) for _ in range(2))
            usages.append((fastest_run.seconds, fastest_run.peak_rss_bytes))
        report_growth(harness, label, *usages)
