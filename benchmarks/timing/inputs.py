"""The benchmark's input texts, stored as JSON Lines files."""

import json
from itertools import islice

from namelink.labelled import read_labelled

NEWS_SETS = ("msnbc", "aida-c", "reuters-128")
COLLECTION_COPIES = 30


def write_inputs(data_directory, output_directory):
    def read_corpus(path):
        return [document.text for document in read_labelled(data_directory / path)]

    news = [text for name in NEWS_SETS for text in read_corpus(f"gold/{name}.jsonl")]
    # Neither the tweets nor the book's sentences were used while tuning for speed.
    posts = (
        text for text in read_corpus("ner/wnut17-train.conll") if 15 <= len(text.split()) <= 25
    )
    sentences = " ".join(read_corpus("ner/wikineural-test.conllu")).replace("\n", " ").split(" . ")
    paragraphs = [
        ". ".join(sentences[start : start + 8]) + "." for start in range(0, len(sentences), 8)
    ]
    stories = ["\n".join(paragraphs[start : start + 3]) for start in range(0, len(paragraphs), 3)]
    inputs = {
        "news": news,
        "posts": [
            *islice(posts, 2000),
            *read_corpus("gold/tweeki.jsonl"),
            *read_corpus("gold/rss-500.jsonl"),
        ],
        "rows": [*read_table_rows(data_directory / "entities/tables.jsonl")],
        "book": ["\n\n".join(paragraphs)[:900_000]],
        "collection": (news + stories) * COLLECTION_COPIES,
    }
    return {
        name: write_texts(output_directory / f"{name}.jsonl", input_texts)
        for name, input_texts in inputs.items()
    }


def read_table_rows(path):
    for table in map(json.loads, path.read_text("utf-8").splitlines()):
        column_index = table["header"].index(table["column"])
        yield from ("\t".join([row.pop(column_index), *row]) for row in table["rows"])


def write_texts(path, texts):
    with path.open("w") as file:
        for document_index, text in enumerate(texts):
            print(json.dumps({"id": document_index, "text": text}), file=file)
    return path


def read_texts(path):
    with path.open() as file:
        return [json.loads(line)["text"] for line in file]


def count_words(texts):
    return sum(len(text.split()) for text in texts)
