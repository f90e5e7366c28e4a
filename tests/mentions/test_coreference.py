import pytest

from namelink.linker.documents import pack_spans
from namelink.mentions.recogniser import Recogniser
from namelink.text.buffers import join_texts


def resolve_long_forms(linker, text, spans=None):
    mentions = (
        Recogniser(linker.kb)
        .detect_mentions(join_texts([text]), pack_spans([(text, spans)]))
        .mentions
    )
    names = [text[start:end] for start, end in mentions[["start", "end"]].tolist()]
    return {
        name: names[antecedent]
        for name, antecedent in zip(names, mentions["antecedent"], strict=True)
    }


@pytest.mark.parametrize(
    ("text", "short_form", "expected_long_form"),
    [
        ("Michael Brown spoke. Later Brown left.", "Brown", "Michael Brown"),
        ("Zorbla Quennick spoke. Then Zorbla said no.", "Zorbla", "Zorbla Quennick"),
        ("QUENNICK QUITS\nZorbla Quennick resigned today.", "QUENNICK", "Zorbla Quennick"),
        ("Anna Quénnick won, and Quennick said so.", "Quennick", "Anna Quénnick"),
        ("Dara O'Quennick won, and O'Quennick said so.", "O'Quennick", "Dara O'Quennick"),
        ("Omar al-Quennick won, and al-Quennick said so.", "al-Quennick", "Omar al-Quennick"),
        ("Ann B. Quennick won, and Ann Quennick said so.", "Ann Quennick", "Ann B. Quennick"),
        ("Vantrox Corp grew, and Vantrox said so.", "Vantrox", "Vantrox Corp"),
        ("Vantrox Industries Inc grew. Vantrox said so.", "Vantrox", "Vantrox Industries Inc"),
        ("The Quarzle Board of Trade met. The QBT agreed.", "QBT", "Quarzle Board of Trade"),
        ("The Quarzle Board of Trade met. The QBOT agreed.", "QBOT", "Quarzle Board of Trade"),
        ("She left York for New York.", "York", "York"),
        ("The Chicago Bulls flew to Chicago.", "Chicago", "Chicago"),
        ("The Bank of England is in England.", "England", "England"),
        ("Google Maps is made by Google.", "Google", "Google"),
    ],
)
def test_short_form_resolves_to_long_form(starter, text, short_form, expected_long_form):
    assert resolve_long_forms(starter, text)[short_form] == expected_long_form


def test_detected_mention_can_be_antecedent_of_input_span(starter):
    text = "Zorbla Quennick spoke. Mr. Quennick left."
    assert resolve_long_forms(starter, text, [(23, 35)])["Mr. Quennick"] == "Zorbla Quennick"


def test_short_form_of_nil_mention_is_nil(starter):
    linker = starter.with_options(min_confidence=0)
    assert linker.link("Then Einstein sang.")[0].title == "Albert Einstein"
    links = starter.link("Zorblat Einstein came. Then Einstein sang.")
    assert [(link.text, link.title) for link in links] == [
        ("Zorblat Einstein", None),
        ("Einstein", None),
    ]


def test_coreference_flags_datelines(starter):
    text = "PARIS (Reuters) - Officials in Paris met NASA."
    mentions = Recogniser(starter.kb).detect_mentions(join_texts([text])).mentions
    assert mentions["is_dateline"].tolist() == [True, False, False, False]
