"""Time one pass over a file of texts: probe.py MODE TEXTS KB METHOD.

The peers' interpreter also runs this script, so each runner imports its own dependencies.
"""

import gc
import json
import sys
import time
from collections import deque
from pathlib import Path

WARM_UP_TEXTS = [
    "Ada Lovelace wrote to Charles Babbage in London about the Analytical Engine."
] * 50


def create_peer_runner(kb, method):
    import spacy

    return spacy.load("en_core_web_sm", enable=["ner"]).pipe


def create_link_runner(kb, method):
    import namelink

    linker = namelink.Linker(kb, method)
    return lambda texts: map(linker.link, texts)


def create_link_many_runner(kb, method):
    import namelink

    return namelink.Linker(kb, method).link_many


def create_link_list_runner(kb, method):
    """Return a runner that retains all results, as `link_frame` does."""
    process_texts = create_link_many_runner(kb, method)
    return lambda texts: list(process_texts(texts))


def create_link_frame_runner(kb, method):
    import namelink

    linker = namelink.Linker(kb, method)
    return lambda frame: [linker.link_frame(frame)]


def to_frame(texts):
    import pyarrow as pa

    return pa.table({"text": texts})


def create_entities_runner(kb, method):
    process_texts = create_link_many_runner(kb, method)
    return lambda texts: (links.entities() for links in process_texts(texts))


def create_match_runner(kb, method):
    """Return a runner whose texts are rows of tab-separated cells, with the name first."""
    import pyarrow as pa

    import namelink

    linker = namelink.Linker(kb, method)

    def process_texts(texts):
        cells = [text.partition("\t") for text in texts]
        table = pa.table({"name": [row[0] for row in cells], "rest": [row[2] for row in cells]})
        return [linker.match(table, "name")]

    return process_texts


def create_explain_runner(kb, method):
    import namelink

    linker = namelink.Linker(kb, method)
    return lambda texts: linker.link_many(texts, explain=True)


def create_component_runner(kb, method):
    import spacy

    import namelink.integrations.spacy  # noqa: F401

    nlp = spacy.blank("en")
    nlp.add_pipe("namelink", config={"kb": kb, "method": method})
    return nlp.pipe


def create_tokenizer_runner(kb, method):
    import spacy

    return spacy.blank("en").pipe


def create_spark_runner(kb, method):
    import pandas
    from pyspark.sql import SparkSession

    from namelink.integrations.spark import with_links

    builder = SparkSession.builder.master("local[2]").config("spark.driver.peak_rss_bytes", "4g")
    session = builder.config("spark.sql.execution.arrow.pyspark.enabled", "true").getOrCreate()

    def process_texts(texts):
        frame = session.createDataFrame(pandas.DataFrame({"text": texts})).repartition(2)
        return with_links(frame, kb=kb, method=method).selectExpr("sum(size(links))").collect()

    return process_texts


def read_memory_bytes(field_name):
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field_name].split()[0]) * 1024


def main(mode, path, kb, method):
    with Path(path).open() as file:
        texts = [json.loads(line)["text"] for line in file]
    word_count = sum(len(text.split()) for text in texts)
    process_texts = globals()[f"create_{mode}_runner"](kb, method)
    convert_input = to_frame if mode == "link_frame" else list
    texts = convert_input(texts)
    deque(process_texts(convert_input(WARM_UP_TEXTS)), maxlen=0)
    gc.collect()  # otherwise the imports would trigger a full collection during the timed pass
    initial_rss, start_time = read_memory_bytes("VmRSS"), time.perf_counter()
    deque(process_texts(texts), maxlen=0)
    seconds = time.perf_counter() - start_time
    usage = {
        "private": read_memory_bytes("RssAnon"),
        "growth": read_memory_bytes("VmHWM") - initial_rss,
    }
    print(json.dumps({"rate": word_count / seconds, "seconds": seconds, **usage}))


if __name__ == "__main__":
    main(*sys.argv[1:])
