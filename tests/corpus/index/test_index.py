import os
import random
import re
import shutil
import sqlite3
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest

from namelink.corpus.document import Document
from namelink.corpus.index import Mention, SearchIndex, SearchIndexWriter
from namelink.errors import InputError
from namelink.linker import Links
from namelink.records import Link

COUNTRY_TITLE, STATE_TITLE = "Georgia (country)", "Georgia (U.S. state)"


def index_document(writer, document, georgia_title=COUNTRY_TITLE):
    """Index a document in which each capitalised word is its own title."""
    links = [
        Link(
            *word_match.span(),
            word_match[0],
            "LOC",
            word_match[0].replace("Georgia", georgia_title),
            None,
            None,
            0.5,
        )
        for word_match in re.finditer(r"[A-Z]\w+", document.text)
    ]
    writer.add(document, Links(links, document.text))
    writer.commit()


def index_names(writer, id, *names):
    """Index a document of `names`, each a string or a (text, title) pair."""
    text, links = "", []
    for name in names:
        name, title = (name, None) if isinstance(name, str) else name
        links.append(Link(len(text), len(text + name), name, "ORG", title, None, None, 0.5))
        text += f"{name}, "
    writer.add(Document(id, text, source="names.csv"), Links(links, text))
    writer.commit()


def index_file(path, source, *rows, prune=False, **options):
    """Index (id, text) rows as the command does. Without an id, a row is numbered."""
    writer = SearchIndexWriter(path, "enwiki", **options)
    for row_number, (id, text) in enumerate(rows, 1):
        key = "" if id else f"{source}:{row_number}" if source else None
        index_document(writer, Document(id or row_number, text, source=source, key=key))
    return writer.remove_stale_documents(filter(None, [source]), prune=prune)


def read_entity_counts(path):
    return {
        entity.label: (entity.documents, entity.mentions) for entity in SearchIndex(path).entities()
    }


def populate_index(path):
    writer = SearchIndexWriter(path, "enwiki")
    index_document(writer, Document("a", "😀 Georgia borders Armenia."))
    index_document(writer, Document(2, "Georgia borders Alabama."), STATE_TITLE)
    index_document(writer, Document("c", "Georgia, Armenia and Turkey; Georgia again."))


@pytest.fixture(params=["new", "format-1", "format-2"])
def path(request, tmp_path):
    """Return a new index, and the same index in each released format."""
    path = tmp_path / "my #1?.db"
    if request.param == "new":
        populate_index(path)
    else:
        shutil.copy(Path(__file__).parent / f"index-{request.param}.db", path)
    return path


def search_document_ids(path, *titles, **paging):
    return [hit.id for hit in SearchIndex(path).search(titles, **paging).documents]


def test_search_returns_one_sense_with_snippets_and_related_entities(path):
    results = SearchIndex(path).search([COUNTRY_TITLE])
    assert [hit.id for hit in results.documents] == ["c", "a"]
    assert results.documents[1].snippets[0].mentions == (Mention(2, 9, COUNTRY_TITLE),)
    assert [(e.title, e.documents) for e in results.related] == [("Armenia", 2), ("Turkey", 1)]
    assert search_document_ids(path, "georgia_(u.s. state)") == [2]


def test_search_requires_all_query_entities(path):
    assert search_document_ids(path, COUNTRY_TITLE, "Turkey", "turkey") == ["c"]
    assert search_document_ids(path, COUNTRY_TITLE, "Alabama") == []
    assert SearchIndex(path).search([COUNTRY_TITLE, "'; --%"]).unknown == ("'; --%",)


def test_search_applies_limit_and_offset(path):
    assert search_document_ids(path, COUNTRY_TITLE, limit=1, offset=1) == ["a"]
    assert SearchIndex(path).search(COUNTRY_TITLE, offset=10**30).total == 2


def test_suggest_matches_word_prefixes(path):
    index = SearchIndex(path)
    assert [entity.title for entity in index.suggest("geo")] == [COUNTRY_TITLE, STATE_TITLE]
    assert index.suggest("eorgia") == index.suggest("%") == []


def test_replace_by_id_removes_old_entities_and_names(path):
    index_document(
        SearchIndexWriter(path, "enwiki", replace=True), Document("2", "Turkey", source="b.csv")
    )
    index = SearchIndex(path)
    assert search_document_ids(path, "Turkey") == ["c", "2"]
    assert index.search(STATE_TITLE).unknown == (STATE_TITLE,)
    assert index.suggest("Ala") == []
    linked_counts = {
        name: entity_counts
        for name, entity_counts in read_entity_counts(path).items()
        if name != "Quuxware Ltd"
    }
    assert linked_counts == {COUNTRY_TITLE: (2, 3), "Armenia": (2, 2), "Turkey": (2, 2)}


def test_document_and_links_round_trip(path):
    index = SearchIndex(path)
    hit = index.search("Turkey").documents[0]
    document, links = index.document(hit.number), index.links(hit.number)
    assert document.text == hit.headline == "Georgia, Armenia and Turkey; Georgia again."
    assert [(link.text, link.title, link.confidence, link.group) for link in links] == [
        ("Georgia", COUNTRY_TITLE, 0.5, 0),
        ("Armenia", "Armenia", 0.5, 1),
        ("Turkey", "Turkey", 0.5, 2),
        ("Georgia", COUNTRY_TITLE, 0.5, 0),
    ]
    assert links.entities()[0].mentions == ((0, 7), (29, 36))
    assert index.document(99) is index.links(10**30) is None


def test_index_preserves_all_link_and_entity_fields(tmp_path, starter):
    links = starter.link("Alex Zorblat met Barack Obama in Oslo. Obama thanked Zorblat.")
    writer = SearchIndexWriter(tmp_path / "db", "enwiki")
    writer.add(Document(1, links.text), links)
    writer.commit()
    stored_links = SearchIndex(tmp_path / "db").links(1)
    assert (stored_links, stored_links.entities()) == (links, links.entities())


def test_format_2_stores_unlinked_names(tmp_path):
    index = SearchIndex(shutil.copy(Path(__file__).parent / "index-format-2.db", tmp_path))
    (hit,) = index.search("QUUXWARE").documents
    assert (hit.id, hit.source) == ("d", "names.csv")
    assert [(link.text, link.title) for link in index.links(hit.number)] == [("Quuxware Ltd", None)]


def test_migrated_index_has_the_schema_of_a_new_one(path, tmp_path):
    def read_schema(index_path):
        SearchIndexWriter(index_path, "enwiki")
        with closing(sqlite3.connect(index_path)) as db:
            assert db.execute("PRAGMA user_version").fetchone() == (3,)
            return set(db.execute("SELECT name, rtrim(sql, char(10)) FROM sqlite_schema"))

    assert read_schema(path) == read_schema(tmp_path / "new.db")
    assert search_document_ids(path, COUNTRY_TITLE) == ["c", "a"]


@pytest.mark.parametrize("format_version", [1, 2])
def test_read_only_old_index_opens_unmodified(tmp_path, monkeypatch, format_version):
    path = Path(shutil.copy(Path(__file__).parent / f"index-format-{format_version}.db", tmp_path))
    path.chmod(0o444)
    original_bytes = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write to any file
    assert search_document_ids(path, "Turkey") == ["c"]
    assert search_document_ids(path, "Turkey", since="2026") == []
    assert [row.period for row in SearchIndex(path).entities(by="year", limit=1)] == [None]
    assert path.read_bytes() == original_bytes


@pytest.mark.parametrize("sources", [("jan.csv", "feb.csv"), ("", ""), ("jan.csv", "")])
def test_writer_retains_same_id_from_different_source(tmp_path, sources):
    for source, text in zip(sources, ("Oslo", "Rome"), strict=True):
        index_file(tmp_path / "db", source, (1, text))
    assert read_entity_counts(tmp_path / "db") == {"Oslo": (1, 1), "Rome": (1, 1)}


@pytest.mark.parametrize("source", ["a.csv", ""])
@pytest.mark.parametrize("id", [7, None])
def test_reindexing_duplicate_rows_is_idempotent(tmp_path, source, id):
    for _ in range(2):
        index_file(tmp_path / "db", source, (id, "Oslo"), (id, "Rome"), (id, "Oslo"))
        assert read_entity_counts(tmp_path / "db") == {"Oslo": (2, 2), "Rome": (1, 1)}
        assert [hit.number for hit in SearchIndex(tmp_path / "db").search("Rome").documents] == [2]


@pytest.mark.parametrize("id", [7, None])
def test_reindexing_shortened_file_removes_stale_rows(tmp_path, id):
    index_file(tmp_path / "db", "other.csv", (id, "Bern"), (id, "Bern"))
    index_file(tmp_path / "db", "a.csv", (id, "Oslo"), (id, "Rome"))
    index_file(tmp_path / "db", "a.csv", (id, "Rome"))
    assert read_entity_counts(tmp_path / "db") == {"Bern": (2, 2), "Rome": (1, 1)}


def test_incomplete_source_retains_all_rows(tmp_path):
    index_file(tmp_path / "db", "a.csv", (None, "Oslo"), (None, "Rome"))
    writer = SearchIndexWriter(tmp_path / "db", "enwiki")
    assert writer.remove_stale_documents(["a.csv"], incomplete={"a.csv"}) == 2
    assert list(read_entity_counts(tmp_path / "db")) == ["Oslo", "Rome"]


def index_rows(writer, *texts, source="a.csv", id=None):
    for row_number, text in enumerate(texts, 1):
        key = "" if id else f"{source}:{row_number}" if source else None
        index_document(writer, Document(id or row_number, text, source=source, key=key))


def read_texts(path):
    with closing(sqlite3.connect(path)) as db:
        return sorted(text for (text,) in db.execute("SELECT text FROM documents"))


@pytest.mark.parametrize("id", [7, None])
@pytest.mark.parametrize("row_count", [0, 1, 2])
def test_truncated_source_keeps_its_documents_until_pruned(tmp_path, id, row_count):
    path, rows = tmp_path / "db", [(id, text) for text in ("Bern", "Oslo", "Rome")]
    index_file(path, "a.csv", *rows)
    assert index_file(path, "a.csv", *rows[:row_count]) == 3 - row_count
    assert read_texts(path) == ["Bern", "Oslo", "Rome"]
    assert index_file(path, "a.csv", *rows[:row_count], prune=True) == 0
    assert read_texts(path) == ["Bern", "Oslo", "Rome"][:row_count]


@pytest.mark.parametrize("replace", [False, True])
def test_interrupted_run_overwrites_no_moved_row(tmp_path, replace):
    path = tmp_path / "db"
    index_file(path, "a.csv", (None, "Oslo"), (None, "Rome"))
    index_rows(SearchIndexWriter(path, "enwiki", replace=replace), "Bern")
    assert read_texts(path) == ["Bern", "Oslo", "Rome"]
    index_file(path, "a.csv", (None, "Bern"), (None, "Oslo"), (None, "Rome"))
    assert read_entity_counts(path) == {"Bern": (1, 1), "Oslo": (1, 1), "Rome": (1, 1)}


def test_incomplete_source_loses_only_duplicates_of_moved_rows(tmp_path):
    path = tmp_path / "db"
    index_file(path, "a.csv", *((None, text) for text in ("Oslo", "Rome", "Bern", "Oslo")))
    writer = SearchIndexWriter(path, "enwiki")
    index_rows(writer, "Oslo", "Bern")
    assert writer.remove_stale_documents(["a.csv"], prune=True, incomplete={"a.csv"}) == 2
    assert read_texts(path) == ["Bern", "Oslo", "Oslo", "Rome"]


@pytest.mark.parametrize(("source", "id"), [("a.csv", 7), ("a.csv", None), ("", 7), ("", None)])
@pytest.mark.parametrize("prune", [False, True])
def test_overlapping_runs_store_each_document_once(tmp_path, source, id, prune):
    texts = ["Oslo", "Rome", "Oslo"]

    def run_steps(writer):
        for row_number, text in enumerate(texts, 1):
            key = "" if id else f"{source}:{row_number}" if source else None
            yield index_document(writer, Document(id or row_number, text, source=source, key=key))
        yield writer.remove_stale_documents(filter(None, [source]), prune=prune)

    for seed in range(8):
        path = tmp_path / f"{seed}.db"
        if seed % 2:
            index_file(path, source, *((id, text) for text in texts))
        runs = [run_steps(SearchIndexWriter(path, "enwiki")) for _ in range(3)]
        for steps in random.Random(seed).sample(runs * 4, 12):
            next(steps)
        assert read_entity_counts(path) == {"Oslo": (2, 2), "Rome": (1, 1)}, seed


def test_earlier_run_does_not_overwrite_later_run(tmp_path):
    earlier_writer, later_writer = (SearchIndexWriter(tmp_path / "db", "enwiki") for _ in range(2))
    index_rows(later_writer, "Rome", id=7)
    index_rows(earlier_writer, "Oslo", id=7)
    assert read_texts(tmp_path / "db") == ["Rome"]


def find_secrets(directory):
    content = b"".join(path.read_bytes() for path in directory.iterdir()).lower()
    return set(map(int, re.findall(rb"secret(\d{6})x", content)))


@pytest.mark.parametrize("has_ids", [True, False])
def test_deleted_text_is_erased_from_database_file(tmp_path, has_ids):
    generator = random.Random(0)
    secrets = generator.sample(range(100_000, 999_999), 800)
    for _ in range(3):
        writer = SearchIndexWriter(tmp_path / "db", "enwiki")
        for row_number, secret in enumerate(secrets, 1):
            name = f"Secret{secret}x"
            text = name + " and" * (secret % 90)
            link = Link(0, len(name), name, "PER", None, None, None, 0.5)
            key = "" if has_ids else f"a.csv:{row_number}"
            document = Document(row_number, text, source="a.csv", key=key, headline=name)
            writer.add(document, Links([link], text))
        writer.remove_stale_documents(["a.csv"], prune=True)
        assert find_secrets(tmp_path) == set(secrets)
        secrets = [
            generator.choice([secret_value, secret_value - 1]) for secret_value in secrets[:-100]
        ]


@pytest.mark.parametrize("format_version", [1, 2])
def test_next_run_erases_text_deleted_by_older_release(tmp_path, format_version):
    path = shutil.copy(Path(__file__).parent / f"index-format-{format_version}.db", tmp_path)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("UPDATE wiki SET name = ?", ["Secret123456x " * 9000])
        db.execute("UPDATE wiki SET name = 'enwiki'")
    assert find_secrets(tmp_path) == {123456}
    index_file(path, "b.csv")
    assert find_secrets(tmp_path) == set()
    assert search_document_ids(path, COUNTRY_TITLE) == ["c", "a"]


def test_index_is_vacuumed_only_after_text_was_deleted(tmp_path):
    path = tmp_path / "db"

    def get_schema_version():  # VACUUM increments it
        with closing(sqlite3.connect(path)) as db:
            return db.execute("PRAGMA schema_version").fetchone()[0]

    SearchIndexWriter(path, "enwiki")
    initial_version = get_schema_version()
    index_file(path, "a.csv", (1, "Oslo"))
    index_file(path, "a.csv", (1, "Oslo"), (2, "Rome"))
    assert get_schema_version() == initial_version
    index_rows(SearchIndexWriter(path, "enwiki"), "Bern", id=1)  # killed before its VACUUM
    for _ in range(2):
        index_file(path, "b.csv")
        assert get_schema_version() == initial_version + 1


def test_id_missing_from_source_is_retained_until_pruned(tmp_path):
    index_file(tmp_path / "db", "today.csv", (1, "Oslo"))
    assert index_file(tmp_path / "db", "today.csv", (2, "Rome")) == 1
    assert list(read_entity_counts(tmp_path / "db")) == ["Oslo", "Rome"]
    assert index_file(tmp_path / "db", "today.csv", (2, "Rome"), prune=True) == 0
    assert list(read_entity_counts(tmp_path / "db")) == ["Rome"]


@pytest.fixture
def names_index(tmp_path):
    writer = SearchIndexWriter(tmp_path / "db", "enwiki")
    index_names(writer, 1, ("Britain", "United Kingdom"), ("Erdoğan", "R. T. Erdoğan"), "Zorbia SE")
    index_names(writer, 2, ("U.K.", "United Kingdom"), ("São Paulo", "São Paulo"), "ZORBIA", "Quux")
    index_names(writer, 3, ("Amazon", "Amazon (company)"), ("Diyarbakır", "Amed"), "Zorbia SE")
    index_names(writer, 4, ("Amazon", "Amazon (company)"), ("Georgia", STATE_TITLE), "Amazon")
    index_names(writer, 5, ("Amazon", "Amazon River"), ("Georgia", COUNTRY_TITLE))
    return SearchIndex(tmp_path / "db")


@pytest.mark.parametrize(
    ("query", "title", "expected_ids"),
    [
        ("Britain", "United Kingdom", [1, 2]),
        ("uk", "United Kingdom", [1, 2]),
        ("Erdogan", "R. T. Erdoğan", [1]),
        ("sao paulo", "São Paulo", [2]),
        ("DIYARBAKIR", "Amed", [3]),
        ("Amazon", "Amazon (company)", [3, 4]),
        ("#amazon", "Amazon", [4]),
        ("zorbia", "Zorbia SE", [1, 2, 3]),
    ],
)
def test_search_resolves_any_indexed_name(names_index, query, title, expected_ids):
    results = names_index.search(query)
    assert (results.titles, [hit.id for hit in results.documents]) == ((title,), expected_ids)


def test_search_reports_alternatives_for_ambiguous_name(names_index):
    assert [entity.key for entity in names_index.search("amazon").alternatives] == [
        "Amazon River",
        "#amazon",
    ]
    tied_results = names_index.search("Georgia")
    assert tied_results.unknown == ("Georgia",)
    assert {entity.title for entity in tied_results.alternatives} == {COUNTRY_TITLE, STATE_TITLE}
    assert [entity.title for entity in names_index.suggest("brit")] == ["United Kingdom"]


def test_search_follows_redirect_only_for_unindexed_name(tmp_path, starter):
    writer = SearchIndexWriter(tmp_path / "db", "enwiki")
    index_names(writer, 1, ("America", "United States"))
    index = SearchIndex(tmp_path / "db")
    assert index.search("USA", kb=starter.kb).titles == ("United States",)
    index_names(writer, 2, ("USA", "USA Network"))
    assert index.search("USA", kb=starter.kb).titles == ("USA Network",)


def test_search_resolves_entity_id(tmp_path):
    writer = SearchIndexWriter(tmp_path / "db", "enwiki")
    link = Link(0, 4, "Oslo", "LOC", "Oslo", None, "Q585", 0.9, entity_id="Q585")
    writer.add(Document(1, "Oslo"), Links([link], "Oslo"))
    writer.commit()
    assert search_document_ids(tmp_path / "db", "Q585") == [1]


def test_entities_groups_unlinked_names_across_documents(names_index):
    unlinked_counts = [
        (entity.name, entity.documents) for entity in names_index.entities(unlinked=True)
    ]
    assert unlinked_counts == [("Zorbia SE", 3), ("Amazon", 1), ("Quux", 1)]
    assert [entity.label for entity in names_index.entities("org", limit=1, offset=1)] == [
        "Amazon (company)"
    ]
    assert names_index.entities("PER,custom") == []
    with pytest.raises(InputError, match="no type 'firm'"):
        names_index.entities("firm")
    with pytest.raises(InputError, match="has no fine types"):
        names_index.entities("company")


@pytest.mark.parametrize("gap_length", range(60, 200, 20))
def test_snippets_never_overlap(tmp_path, gap_length):
    text = ("Oslo " + "a " * (gap_length // 2)) * 9
    index_document(
        SearchIndexWriter(tmp_path / "db", "enwiki"), Document(1, text, headline="# Big news")
    )
    (hit,) = SearchIndex(tmp_path / "db").search("Oslo").documents
    assert (hit.headline, hit.length) == ("Big news", len(text))
    assert all(snippet.end < next_snippet.start for snippet, next_snippet in pairwise(hit.snippets))


def test_snippets_are_limited_but_cover_every_entity(tmp_path):
    text = ("Oslo " + "and so on " * 30) * 9 + "Rome"
    index_document(SearchIndexWriter(tmp_path / "db", "enwiki"), Document(1, text))
    (hit,) = SearchIndex(tmp_path / "db").search(["Oslo", "Rome"]).documents
    assert hit.mentions == 10
    assert [snippet.mentions[0].title for snippet in hit.snippets] == ["Oslo"] * 3 + ["Rome"]
    for snippet in hit.snippets:
        assert snippet.text == text[snippet.start : snippet.end]
        assert set(snippet.text.split()) <= {"Oslo", "Rome", "and", "so", "on"}


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 99", "format 99.*Upgrade"),
        ("PRAGMA application_id = 0", "not a namelink index"),
        ("UPDATE wiki SET name = 'dewiki'", "titles of dewiki"),
        (None, "not a namelink index"),
    ],
)
def test_writer_rejects_incompatible_file_without_modifying_it(path, statement, message):
    if statement:
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(statement)
    else:
        path.write_text("x")
    original_bytes = path.read_bytes()
    with pytest.raises(InputError, match=message):
        SearchIndexWriter(path, "enwiki")
    assert path.read_bytes() == original_bytes


def test_opening_missing_index_creates_no_file(tmp_path):
    with pytest.raises(InputError, match="no index at"):
        SearchIndex(tmp_path / "typo.db")
    assert list(tmp_path.iterdir()) == []
