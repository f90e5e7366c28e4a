"""Measure each override in `namelink.jit.numba_internals` by disabling it.

    python benchmarks/compile_ablation.py TEXTS.jsonl... [--kb KB] [--only VARIANT] [--runs 5]

Each variant compiles the linking kernels into an empty cache, on one core. New processes then
measure start-up, from launch to the first link, and the linking rate on TEXTS. Those runs are
interleaved across the variants, and the table has their medians. It needs Linux.
"""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from functools import partial
from pathlib import Path

SHORT_TEXT = "Georgia borders Armenia."
RATE_SECONDS = 1.0


def enable_refcounts(internals):
    from namelink.jit import kernels

    def register_refcounted(function, refcounted):
        return internals.register_internal(function, refcounted=True)

    kernels.register_internal = register_refcounted


def use_default_lowering(internals):
    internals.KernelCompiler.lowering_pass = internals.typed_passes.NativeLowering
    internals.InternalCompiler.lowering_pass = internals.typed_passes.NativeLowering


# Each function takes the module and disables one override, before any kernel is defined.
VARIANTS = {
    "baseline": lambda internals: None,
    "module-passes": lambda internals: delattr(internals._KernelLibrary, "_optimize_final_module"),
    "deferred-codegen": lambda internals: setattr(
        internals.InternalCompiler, "lowering_pass", internals._KernelLowering
    ),
    "type-widening": lambda internals: setattr(
        internals, "_widen_type", lambda numba_type: numba_type
    ),
    "kernel-as-internal": lambda internals: delattr(internals.KernelDispatcher, "_numba_type_"),
    "fast-cache-load": lambda internals: delattr(internals.KernelCache, "load_overload"),
    "no-refcount": enable_refcounts,
    "all-compiler-tuning": use_default_lowering,
}


def measure_variant(arguments):
    """Run in a child process, and print its measurements as JSON."""
    # With one core, no subprocess compiles a kernel without the variant's patch.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    from namelink.jit import numba_internals

    VARIANTS[arguments.child](numba_internals)
    import namelink

    linker = namelink.Linker(arguments.kb)
    linker.link(SHORT_TEXT)
    first_link_time, cpu_seconds = time.monotonic(), time.process_time()
    lines = (line for path in arguments.texts for line in path.read_bytes().splitlines())
    texts = [json.loads(line)["text"] for line in lines]
    links = [(link.start, link.end, link.title) for text in texts for link in linker.link(text)]
    pass_count, start_time = 0, time.monotonic()
    while (seconds := time.monotonic() - start_time) < RATE_SECONDS:
        deque(map(linker.link, texts), maxlen=0)
        pass_count += 1
    measurements = {
        "first_link_time": first_link_time,
        "cpu_seconds": cpu_seconds,
        "rate": pass_count * sum(len(text.split()) for text in texts) / seconds,
        "links_digest": hashlib.sha256(repr(links).encode()).hexdigest(),
    }
    print(json.dumps(measurements))


def run_variant(cache_directory, variant):
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(Path(cache_directory, variant)),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    start_time = time.monotonic()
    command = [sys.executable, *sys.argv, "--child", variant]
    measurements = json.loads(subprocess.check_output(command, env=environment))
    return measurements | {"startup_seconds": measurements["first_link_time"] - start_time}


def compare_variants(arguments):
    import namelink

    namelink.Linker(arguments.kb)  # derives the indexes, so that no variant's time includes them
    variants = list(dict.fromkeys(["baseline", *(arguments.only or VARIANTS)]))
    with tempfile.TemporaryDirectory() as cache_directory:
        run_with_cache = partial(run_variant, cache_directory)
        cold_runs = {}
        for variant in variants:
            try:
                cold_runs[variant] = run_with_cache(variant)
            except subprocess.CalledProcessError:
                if variant == "baseline":
                    raise
                print(f"The variant {variant} failed, and is not in the table.")
            else:
                print(f"{variant}: {cold_runs[variant]['cpu_seconds']:.1f} s", file=sys.stderr)
        rounds = [
            {variant: run_with_cache(variant) for variant in cold_runs}
            for _ in range(arguments.runs)
        ]
    print("| Disabled | Compile CPU, s | Start-up, s | Words/s | Same links |")
    print("|---|---|---|---|---|")
    for variant, cold_run in cold_runs.items():
        startup_seconds, rate = (
            statistics.median(warm_runs[variant][name] for warm_runs in rounds)
            for name in ("startup_seconds", "rate")
        )
        has_same_links = cold_run["links_digest"] == cold_runs["baseline"]["links_digest"]
        print(
            f"| {variant} | {cold_run['cpu_seconds']:.1f} | {startup_seconds:.2f} "
            f"| {rate:,.0f} | {'yes' if has_same_links else 'no'} |"
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("texts", nargs="+", type=Path, help="JSON Lines with the field `text`")
    parser.add_argument("--kb", type=Path)
    parser.add_argument("--only", action="append", choices=VARIANTS, help="may be repeated")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--child", choices=VARIANTS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    (measure_variant if arguments.child else compare_variants)(arguments)


if __name__ == "__main__":
    main()
