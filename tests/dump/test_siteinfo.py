import json
from string import ascii_lowercase

import pytest

from namelink.dump.siteinfo import merge_siteinfo
from namelink.errors import DumpError
from namelink.site import Site


def test_merge_siteinfo_adds_aliases_magic_words_and_link_trail(shared):
    path = shared / "data/formats/eswiki-20200901-siteinfo-namespaces.json.gz"
    site = merge_siteinfo(Site(name="eswiki", namespaces={"Anexo viejo": 104}), path)
    names = ("Imagen", "Archivo", "File", "CAT", "Anexo viejo")
    assert [site.namespaces[name] for name in names] == [6, 6, 6, 14, 104]
    assert "#REDIRECCIÓN" in site.redirect_words
    assert "DISAMBIGUACION" in site.disambiguation_words
    assert set(site.link_trail) == {*ascii_lowercase, *"áéíóúñ"}


@pytest.mark.parametrize(
    ("pattern", "expected_letters"),
    [
        (r"/^()(.*)$/sD", ""),
        (r"/^((?:[a-c]|а|б)+)(.*)$/sDu", "abcаб"),
        (r"/^([a\x{0900}-\x{0901}]+)(.*)$/sDu", "a\u0900\u0901"),
        (r"/^([ab]+)(.*)$/sDi", "ABab"),
        (r"/^(\p{L}+)(.*)$/sDu", None),
    ],
)
def test_link_trail_pattern_expands_to_letters(tmp_path, pattern, expected_letters):
    path = tmp_path / "siteinfo.json"
    path.write_text(json.dumps({"query": {"namespaces": {}, "general": {"linktrail": pattern}}}))
    assert merge_siteinfo(Site(), path).link_trail == expected_letters


@pytest.mark.parametrize("content", ["", "[]", '{"query": {"namespaces": []}}', '{"query": {'])
def test_invalid_siteinfo_error_reports_filename(tmp_path, content):
    (tmp_path / "siteinfo.json").write_text(content)
    with pytest.raises(DumpError, match=r"siteinfo\.json is not a valid"):
        merge_siteinfo(Site(), tmp_path / "siteinfo.json")
