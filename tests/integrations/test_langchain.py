import asyncio
import copy
import json
import subprocess
import sys

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_text_splitters import RecursiveCharacterTextSplitter

from namelink.errors import InputError
from namelink.integrations.langchain import EntityTransformer

TEXT = "Microsoft opened an office in Canada.\n\nBarack Obama met Zorblat Quux in Berlin."


@pytest.fixture(scope="module")
def transformer():
    return EntityTransformer()


def get_titles(document):
    return set(document.metadata["entities"].split("|"))


def test_default_metadata_is_scalar_with_identifier_keys(transformer):
    linked, empty = transformer.transform_documents([Document(TEXT), Document("")])
    titles = {"Microsoft", "Canada", "Barack Obama", "Berlin"}
    assert get_titles(linked) == titles
    del linked.metadata["entities"]
    assert linked.metadata == dict.fromkeys(map(transformer.get_filter_key, titles), True)
    assert all(key.isidentifier() for key in linked.metadata)
    assert empty.metadata == {"entities": ""}


def test_keys_of_similar_ids_are_distinct_identifiers(transformer):
    entity_ids = ["C", "C++", "C#", "A B", "A_B", "A.B", "A  B", "Париж", "Берлин"]
    keys = set(map(transformer._format_key, entity_ids))
    assert len(keys) == len(entity_ids)
    assert all(key.isascii() and key.isidentifier() for key in keys)


def test_input_is_not_modified(transformer):
    documents = [Document(TEXT, id="a", metadata={"tags": ["news"], 1: 2})]
    original = copy.deepcopy(documents)
    [result] = transformer.transform_documents(documents)
    assert (result.id, result.page_content, result.metadata[1]) == ("a", TEXT, 2)
    result.metadata["tags"].append("changed")
    assert documents == original


def test_vector_store_filters_chunks_by_entity(transformer):
    splitter = RecursiveCharacterTextSplitter(chunk_size=50, chunk_overlap=0)
    chunks = transformer.transform_documents(splitter.transform_documents([Document(TEXT)]))
    store = InMemoryVectorStore.from_documents(chunks, DeterministicFakeEmbedding(size=4))
    key = transformer.get_filter_key("Barack Obama")
    hits = store.similarity_search("who?", filter=lambda document: document.metadata.get(key))
    assert [hit.page_content for hit in hits] == [TEXT.splitlines()[-1]]


@pytest.mark.parametrize("key", ["entities", "entities__Q1"])
def test_existing_key_is_not_overwritten(transformer, key):
    documents = [Document(TEXT), Document(TEXT, metadata={key: "mine"})]
    with pytest.raises(InputError, match=rf"documents\[1\] already has the metadata key '{key}'"):
        transformer.transform_documents(documents)
    result = EntityTransformer(metadata_key="names").transform_documents(documents)[1]
    assert result.metadata[key] == "mine" and "Canada" in result.metadata["names"]


def test_overwrite_removes_stale_entities(transformer):
    [document] = transformer.transform_documents([Document(TEXT, metadata={"entities_seen": 1})])
    document.page_content = "We flew to Canada."
    [result] = EntityTransformer(overwrite=True).transform_documents([document])
    key = transformer.get_filter_key("Canada")
    assert result.metadata == {"entities_seen": 1, "entities": "Canada", key: True}


def test_list_and_records_formats_match_linker(starter):
    entities = starter.link(TEXT).entities()
    expected_values = {
        "list": [entity.entity_id for entity in entities if entity.title],
        "records": [entity.to_dict() for entity in entities],
    }
    for metadata_format, expected in expected_values.items():
        transformer = EntityTransformer(metadata_format=metadata_format)
        [result] = transformer.transform_documents([Document(TEXT)])
        assert json.loads(json.dumps(result.metadata)) == {"entities": expected}


def test_linker_options_are_applied(small_kb):
    [result] = EntityTransformer(types=["LOC"]).transform_documents([Document(TEXT)])
    assert get_titles(result) == {"Canada", "Berlin"}
    [result] = EntityTransformer(small_kb).transform_documents([Document("NASA met Microsoft.")])
    assert get_titles(result) == {"NASA"}


def test_order_is_preserved_across_batches(transformer):
    titles = ["Canada", "Berlin", "Norway"] * 1000
    documents = (Document(f"We flew to {title}.") for title in titles)
    results = transformer.transform_documents(documents)
    assert [result.metadata["entities"] for result in results] == titles
    assert transformer.transform_documents([]) == []


def test_concurrent_async_calls_match_sync_call(transformer):
    batches = [[Document(TEXT)], [Document("We flew to Norway.")]] * 4

    async def transform_batches():
        return await asyncio.gather(*map(transformer.atransform_documents, batches))

    assert asyncio.run(transform_batches()) == list(map(transformer.transform_documents, batches))


def test_invalid_arguments_are_rejected(transformer):
    with pytest.raises(InputError, match="metadata_format must be"):
        EntityTransformer(metadata_format="nested")
    with pytest.raises(InputError, match="min_confidence must be"):
        EntityTransformer(min_confidence=2)
    with pytest.raises(InputError, match="must be a Document"):
        transformer.transform_documents([TEXT])
    with pytest.raises(InputError, match="no entity 'Zorblat Quux'"):
        transformer.get_filter_key("Zorblat Quux")


def test_missing_library_error_names_the_extra():
    code = (
        "import sys; sys.modules['langchain_core'] = None; import namelink.integrations.langchain"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[langchain]"' in result.stderr
