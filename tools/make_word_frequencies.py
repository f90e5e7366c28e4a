# /// script
# dependencies = ["pyarrow", "wordfreq==3.1.1"]
# ///
"""Write mentions/word_frequencies.parquet: `uv run tools/make_word_frequencies.py OUTPUT`."""

import sys

import pyarrow as pa
import pyarrow.parquet as pq
import wordfreq

MAX_CENTIBELS = 450  # a frequency of 3 in 100,000
# Posts in the starter's language are full of slang that is a word of another language.
UNCUT_LANGUAGE = "en"
CREDIT = (
    "Adapted from wordfreq 3.1.1 by Robyn Speer (https://github.com/rspeer/wordfreq), under "
    "CC BY-SA 4.0: only the most frequent words are kept. Its sources include Wikipedia, Google "
    "Books Ngrams, OpenSubtitles, ParaCrawl, the Leeds Internet Corpus, and the freely available "
    "SUBTLEX lists by Marc Brysbaert et al."
)


def write_word_frequencies(output_path: str) -> None:
    """Write the table, in which a word's frequency is 10 ** (-centibels / 100)."""
    rows = [
        {"language": language, "word": word, "centibels": centibels}
        for language in sorted(wordfreq.available_languages("small"))
        for centibels, words in enumerate(wordfreq.get_frequency_list(language, "small"))
        for word in words
        if centibels <= MAX_CENTIBELS or language == UNCUT_LANGUAGE
        if not any(map(str.isdigit, word))
    ]
    columns = {"language": pa.string(), "word": pa.string(), "centibels": pa.int16()}
    pq.write_table(
        pa.Table.from_pylist(rows, pa.schema(columns, {"credit": CREDIT})),
        output_path,
        compression="zstd",
        compression_level=19,
        use_dictionary=["language", "centibels"],
    )


if __name__ == "__main__":
    write_word_frequencies(sys.argv[1])
