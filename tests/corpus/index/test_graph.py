import io
import random
import re
from collections import Counter
from itertools import combinations

import networkx as nx
import pytest

from namelink.corpus.document import Document
from namelink.corpus.index import SearchIndex, SearchIndexWriter, graph
from namelink.corpus.index.exports import write_graphml
from namelink.linker import Links
from namelink.records import Link


def create_index(path, texts, pattern):
    """Index `texts`, in which each match of `pattern` is its own title."""
    writer = SearchIndexWriter(path, "enwiki")
    for number, text in enumerate(texts):
        links = [
            Link(*match.span(), match[0], "ORG", match[0], None, None, 0.5)
            for match in re.finditer(pattern, text)
        ]
        writer.add(Document(number, text), Links(links, text))
    writer.commit()
    return SearchIndex(path)


def read_graphml(entity_graph):
    write_graphml(entity_graph, stream := io.BytesIO())
    return nx.read_graphml(io.BytesIO(stream.getvalue()))


def test_weights_equal_shared_document_counts_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(graph, "_MAX_BLOCK_CELLS", 100)
    generator = random.Random(0)
    documents = [[f"N{generator.randrange(30)}" for _ in range(5)] for _ in range(60)]
    index = create_index(tmp_path / "db", map(", ".join, documents), r"N\d+")
    network = read_graphml(index.graph(limit=20))
    assert list(network) == [entity.key for entity in index.entities(limit=20)]
    assert type(network) is nx.Graph
    assert {frozenset(pair): weight for *pair, weight in network.edges(data="weight")} == Counter(
        frozenset(pair)
        for names in documents
        for pair in combinations(set(names) & set(network), 2)
    )
    assert len(read_graphml(index.graph(limit=0))) == 0


def test_markup_and_control_characters_in_names_stay_text(tmp_path):
    index = create_index(tmp_path / "db", ['A<b>&"é;B\x01'], "[^;]+")
    network = read_graphml(index.graph())
    assert list(network.edges) == [('A<b>&"é', r"B\x01")]
    assert network.nodes['A<b>&"é']["label"] == 'A<b>&"é'


@pytest.mark.parametrize(
    ("text", "is_credit"),
    [
        ("LONDON (Reuters) - Brazil and Bolivia signed a treaty.", True),
        ("Treaty signed\n\nLIMA, March 3 (Reuters) — Brazil and Bolivia signed it.", True),
        ("(Reuters) Brazil and Bolivia signed a treaty.", True),
        ("Reuters - Brazil and Bolivia signed a treaty.", True),
        ("Brazil and Bolivia signed a treaty. (Reuters)", True),
        ("Brazil and Bolivia signed a treaty. - Reuters", True),
        ("Brazil and Bolivia signed a treaty.\nSource: Reuters", True),
        ("LONDON (Reuters) - Brazil and Bolivia expelled Reuters on Monday.", False),
        ("Reuters opened offices in Brazil and Bolivia.", False),
        ("Brazil and Bolivia signed a contract with Reuters", False),
    ],
)
def test_agency_is_a_node_only_outside_credits(tmp_path, starter, text, is_credit):
    writer = SearchIndexWriter(tmp_path / "db", "enwiki")
    writer.add(Document(1, text), starter.link(text))
    writer.commit()
    index = SearchIndex(tmp_path / "db")
    network = read_graphml(index.graph())
    assert index.search("Reuters").total == 1
    assert network.has_edge("Brazil", "Bolivia")
    assert ("Reuters" not in network) == is_credit


def test_credits_of_unknown_agency_do_not_count_towards_limit(tmp_path):
    credited_text = "OSLO (Zwire) - {} rose. (Reporting by Zed; Editing by Zoe)"
    texts = [*map(credited_text.format, ["Zinc and Zonk"] * 2 + ["Zap"]), "Zwire bought Zinc."]
    index = create_index(tmp_path / "db", texts, r"Z\w+")
    assert list(read_graphml(index.graph(limit=2))) == ["Zinc", "Zonk"]
    network = read_graphml(index.graph())
    assert (len(network), network.nodes["Zwire"]["documents"]) == (4, 1)
    assert dict(network["Zwire"]) == {"Zinc": {"weight": 1}}
