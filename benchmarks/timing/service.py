"""Benchmarks of linking over HTTP, against a local server."""

import http.client
import json
import re
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from timing.harness import NAMELINK_COMMAND, set_cpu_affinity
from timing.inputs import count_words, read_texts
from timing.linking import INPUT_LABELS, compare_with_baseline

CLIENT_COUNT, LOAD_SECONDS, BATCH_DOCUMENTS = 64, 60, 100


@contextmanager
def run_server(harness, core_count):
    command = [*NAMELINK_COMMAND, "serve", "--kb", str(harness.kb), "--port", "0"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: set_cpu_affinity(core_count)
    ) as server:
        try:
            port_match = next(
                match for line in server.stderr if (match := re.search(r":(\d+)/", line))
            )
            yield server.pid, lambda: http.client.HTTPConnection("127.0.0.1", int(port_match[1]))
        finally:
            server.terminate()


def send_request(connection, path, body):
    """Send a POST request, and return its duration and whether it succeeded."""
    start_time = time.perf_counter()
    media_subtype = "json" if path.startswith("/api") else "x-www-form-urlencoded"
    connection.request("POST", path, body, {"Content-Type": f"application/{media_subtype}"})
    response = connection.getresponse()
    response.read()
    return time.perf_counter() - start_time, response.status == 200


def time_requests(connection, path, bodies):
    results = [send_request(connection, path, body) for body in bodies]
    if not all(is_success for _, is_success in results):
        raise SystemExit(f"A request to {path} failed.")
    return [seconds for seconds, _ in results]


def encode_link_requests(texts):
    return [json.dumps({"text": text}).encode() for text in texts]


def read_private_megabytes(pid):
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1e3


def time_service(harness):
    texts = read_texts(harness.input_paths["collection"])
    batches = [
        json.dumps({"documents": texts[start : start + BATCH_DOCUMENTS]}).encode()
        for start in range(0, len(texts), BATCH_DOCUMENTS)
    ]
    words = " ".join(read_texts(harness.input_paths["news"])).split(" ")
    short_bodies = encode_link_requests(
        " ".join(words[start : start + 200]) for start in range(0, len(words) - 200, 200)
    )
    python_rate = harness.measure_rate("link_many", "collection", core_count=1)
    with run_server(harness, core_count=1) as (_, connect):
        connection = connect()
        time_requests(connection, "/api/link", short_bodies[:3])
        median_seconds = statistics.median(time_requests(connection, "/api/link", short_bodies))
        harness.print_row("HTTP, a 200-word request, median", f"{median_seconds * 1000:.2f} ms")
        rate = count_words(texts) / sum(time_requests(connection, "/api/batch", batches))
        compare_with_baseline(
            harness, "HTTP batches of the collection", rate, "`link_many`", python_rate
        )
        form_bodies = [urlencode(json.loads(body)).encode() for body in short_bodies]
        median_seconds = statistics.median(time_requests(connection, "/rest/annotate", form_bodies))
        harness.print_row(
            "HTTP, a 200-word Spotlight request, median", f"{median_seconds * 1000:.2f} ms"
        )
        rates = {}
        for name in INPUT_LABELS:
            input_texts = read_texts(harness.input_paths[name])
            rates[name] = count_words(input_texts) / sum(
                time_requests(connection, "/api/link", encode_link_requests(input_texts))
            )
    for name, label in INPUT_LABELS.items():
        compare_with_baseline(
            harness, f"HTTP on {label}", rates[name], "`link`", harness.measure_rate("link", name)
        )
    with run_server(harness, core_count=2) as (pid, connect):
        run_load_test(connect, short_bodies, 5)
        initial_megabytes = read_private_megabytes(pid)
        results = run_load_test(connect, short_bodies, LOAD_SECONDS)
        harness.print_row(
            f"HTTP, {CLIENT_COUNT} clients for {LOAD_SECONDS} s",
            f"{len(results):,} requests, {results.count(False)} errors",
            f"memory {initial_megabytes:.0f} MB before, {read_private_megabytes(pid):.0f} MB after",
        )


def run_load_test(connect, bodies, duration_seconds):
    deadline = time.monotonic() + duration_seconds

    def run_client(client_index):
        connection, results = connect(), []
        while time.monotonic() < deadline:
            results.append(
                send_request(
                    connection, "/api/link", bodies[(client_index + len(results)) % len(bodies)]
                )[1]
            )
        return results

    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        return [
            result for results in pool.map(run_client, range(CLIENT_COUNT)) for result in results
        ]
