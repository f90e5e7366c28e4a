import pytest

from namelink.kb.knowledge_base import KnowledgeBase
from namelink.mentions.recogniser import Recogniser
from namelink.text.alphabet import COMPANY_SUFFIX
from namelink.text.buffers import join_texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Corpo-\nration", COMPANY_SUFFIX), ("Corporation12", COMPANY_SUFFIX), ("Co-\nlumbia", 0)],
)
def test_repaired_token_has_flags_of_whole_word(text, expected):
    batch = Recogniser(KnowledgeBase()).detect_mentions(join_texts([text]))
    assert batch.tokens["flags"].tolist() == [expected]
