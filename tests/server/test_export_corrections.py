import pytest

TEXT = "😀 we saw Georgia, New York City, Texas and the state."


def create_correction(name, title):
    return {"start": TEXT.index(name), "end": TEXT.index(name) + len(name), "title": title}


def export_text(client, corrections, **options):
    body = {"text": TEXT, "method": "baseline", "format": "jsonl", "corrections": corrections}
    return client.post("/api/export", json=body | options)


def test_corrections_replace_overlapping_links_and_regroup_entities(client, linker):
    corrections = [
        create_correction("the state", "Texas"),
        create_correction("York", "Glasgow"),
        create_correction("Georgia", None),
    ]
    links = export_text(client, corrections).json()["links"]
    assert [(link["text"], link["title"], link["group"]) for link in links] == [
        ("Georgia", None, 0),
        ("York", "Glasgow", 1),
        ("Texas", "Texas", 2),
        ("the state", "Texas", 2),
    ]
    entities = export_text(client, corrections, entities=True).json()["entities"]
    (entity,) = (entity for entity in entities if entity["title"] == "Texas")
    assert len(entity["mentions"]) == 2
    assert entity["description"] == linker.entity("Texas").description


@pytest.mark.parametrize(
    ("corrections", "message"),
    [
        ([create_correction("Texas", "No such page")], "no such title"),
        ([create_correction("New York", None), create_correction("York", None)], "overlap"),
        ([{"start": 0, "end": 999, "title": None}], "outside its text"),
    ],
)
def test_invalid_corrections_are_rejected(client, corrections, message):
    response = export_text(client, corrections)
    assert response.status_code == 422
    assert message in response.json()["detail"]
