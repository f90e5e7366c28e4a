import openpyxl
import pytest

from namelink.corpus.readers.collection import Collection
from namelink.corpus.readers.documents import ReadOptions


def test_deduplicate_inputs_reads_repeated_file_once(tmp_path):
    (tmp_path / "a.txt").write_text("Oslo")
    collection = Collection([str(tmp_path), str(tmp_path / "a.txt")], ReadOptions(), pytest.fail)
    collection.deduplicate_inputs()
    assert ([document.text for document in collection], collection.total_bytes) == (["Oslo"], 4)


def test_selected_sheet_is_separate_source(tmp_path):
    workbook = openpyxl.Workbook()
    for title in ("Jan", "Feb"):
        sheet = workbook.create_sheet(title)
        sheet["A1"], sheet["A2"] = "text", title
    workbook.save(path := tmp_path / "a.xlsx")
    for title in ("Jan", "Feb"):
        collection = Collection([str(path)], ReadOptions(sheet=title), pytest.fail)
        (document,) = collection
        assert document.text == title
        assert collection.sources == [document.source] == [f"{path}#{title.lower()}"]
        assert document.key == f"{document.source}:1"
