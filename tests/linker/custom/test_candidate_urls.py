from namelink import Linker


def test_custom_candidate_without_url_has_empty_url(run, small_kb, tmp_path):
    (tmp_path / "entities.csv").write_text("name\nQuuxware\n")
    run("add", tmp_path / "entities.csv", "--kb", small_kb, "--out", tmp_path / "kb")
    (link,) = Linker(tmp_path / "kb").link("They met Quuxware.", candidates=1)
    assert (link.url, link.candidates[0][:2]) == (None, ("Quuxware", ""))
