import pytest

from namelink.text.alphabet import make_alphabet
from namelink.text.buffers import join_texts
from namelink.text.sentences import PARAGRAPH, mark_sentences
from namelink.text.tokens import tokenize


# "|" marks the start of a sentence, and "¶" the start of a paragraph.
@pytest.mark.parametrize(
    "annotated_text",
    [
        "¶It rained. |We left! |Why? |Nobody knows.",
        "¶John F. Kennedy met J. R. Smith. |They spoke.",
        "¶Mr. Smith and Sen. Jones went to St. Louis.",
        "¶He moved to the U.S. |The move was hard.",
        "¶The U.S. Senate and Acme Inc. Chairman Lee met on Jan. 5.",
        "¶It cost 3.5 million, e.g. in fees.",
        '¶"We won." |She smiled.',
        "¶Talks fail again\n¶The talks failed.\n\n¶They may resume.",
        "¶The long meeting was opened by Ann\nSmith, who then spoke for an hour\nabout boats.",
        "¶他来了。|她走了。",
    ],
)
def test_mark_sentences_sets_sentence_and_paragraph_boundaries(annotated_text):
    text = annotated_text.replace("|", "").replace("¶", "")
    tokens, bounds = tokenize(make_alphabet(), join_texts([text]))
    mark_sentences(tokens, bounds, True)
    for token in tokens[tokens["boundary_type"] > 0][::-1]:
        marker = "¶" if token["boundary_type"] == PARAGRAPH else "|"
        text = text[: token["start"]] + marker + text[token["start"] :]
    assert text == annotated_text
