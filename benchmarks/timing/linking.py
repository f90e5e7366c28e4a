"""Benchmarks of linking through the Python API, the CLI, spaCy and Spark."""

import statistics

from timing.harness import NAMELINK_COMMAND, format_rate
from timing.inputs import count_words, read_texts

INPUT_LABELS = {"news": "news", "posts": "posts, a call each", "book": "a book-length text"}


def compare_with_spacy(harness, label, rate, input_name):
    peer_rate = harness.measure_rate("peer", input_name)
    harness.print_row(
        label, format_rate(rate), f"spaCy, {format_rate(peer_rate)}", speedup=rate / peer_rate
    )


def compare_with_baseline(harness, label, rate, baseline_label, baseline_rate):
    harness.print_row(
        label,
        format_rate(rate),
        f"{baseline_label}, {format_rate(baseline_rate)}",
        f"{rate / baseline_rate:.2f}",
    )


def time_python(harness):
    for name, label in INPUT_LABELS.items():
        compare_with_spacy(harness, f"`auto` on {label}", harness.measure_rate("link", name), name)
    for method in ("cucerzan", "esa"):
        rate = harness.measure_rate("link", "news", method=method)
        compare_with_spacy(harness, f"`{method}` on news", rate, "news")
    for mode, row_label in (
        ("link_frame", "`link_frame`"),
        ("entities", "With `entities()`"),
        ("explain", "With explanations"),
    ):
        rates = (
            harness.measure_rate(compared_mode, "news") for compared_mode in (mode, "link_many")
        )
        compare_with_baseline(
            harness, f"{row_label} on news", next(rates), "`link_many`", next(rates)
        )
    rates = (
        harness.measure_rate(mode, "collection", core_count=2, run_count=1)
        for mode in ("link_frame", "link_list")
    )
    row_label = "`link_frame` on the collection, two cores"
    compare_with_baseline(harness, row_label, next(rates), "`list(link_many)`", next(rates))
    match_rate, link_rate = (harness.measure_rate(mode, "rows") for mode in ("match", "link"))
    compare_with_baseline(
        harness, "`match` on web tables", match_rate, "`link` on each row", link_rate
    )
    one_core_rate, two_core_rate = (
        harness.measure_rate("link_many", "collection", core_count=core_count, run_count=1)
        for core_count in (1, 2)
    )
    compare_with_baseline(
        harness,
        "`link_many` on the collection, two cores",
        two_core_rate,
        "one core",
        one_core_rate,
    )
    private_bytes = harness.run_probe("link", "news", run_count=1)["private"]
    harness.print_row("Private memory after linking the news", f"{private_bytes / 1e6:.0f} MB")


def time_command(harness):
    def measure_seconds(*arguments, core_count=2, run_count=1):
        durations = (
            harness.run_command(*NAMELINK_COMMAND, *arguments, core_count=core_count).seconds
            for _ in range(run_count)
        )
        return statistics.median(durations)

    short_text_arguments = "link", "--text", "Georgia borders Armenia."
    empty_caches = (
        f"{name}={harness.temporary_directory / name}"
        for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    )
    cold_start_seconds = harness.run_command(
        "env", *empty_caches, *NAMELINK_COMMAND, *short_text_arguments
    ).seconds
    harness.print_row("The first `link` after installing, two cores", f"{cold_start_seconds:.0f} s")
    harness.print_row(
        "`link --text` after that", f"{measure_seconds(*short_text_arguments, run_count=7):.2f} s"
    )
    collection_arguments = harness.input_paths["collection"], "--kb", harness.kb
    word_count = count_words(read_texts(collection_arguments[0]))
    one_core_rate, two_core_rate = (
        word_count
        / measure_seconds("link", *collection_arguments, "--format", "jsonl", core_count=cpu_count)
        for cpu_count in (1, 2)
    )
    compare_with_baseline(
        harness,
        "`link` on the collection, two cores, with start-up",
        two_core_rate,
        "one core",
        one_core_rate,
    )
    rate = word_count / measure_seconds(
        "index", *collection_arguments, "--out", harness.temporary_directory / "collection.db"
    )
    compare_with_baseline(
        harness, "`index` on the collection, two cores", rate, "`link`", two_core_rate
    )


def time_integrations(harness):
    rate, tokenizer_rate = (
        harness.measure_rate(mode, "news") for mode in ("component", "tokenizer")
    )
    compare_with_baseline(
        harness, "The spaCy component on news", rate, "its tokenizer alone", tokenizer_rate
    )
    rate, tokenizer_rate = (
        harness.measure_rate(mode, "collection", run_count=1) for mode in ("component", "tokenizer")
    )
    compare_with_baseline(
        harness, "The same on the collection", rate, "its tokenizer alone", tokenizer_rate
    )
    rate, python_rate = (
        harness.measure_rate(mode, "collection", core_count=2, run_count=1)
        for mode in ("spark", "link_many")
    )
    compare_with_baseline(
        harness, "Spark on the collection, two cores", rate, "`link_many`", python_rate
    )
