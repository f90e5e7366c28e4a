from namelink.corpus.readers.markdown_masking import mask_markdown


def test_mask_markdown_removes_code_and_urls_and_preserves_offsets():
    text = (
        "# Oslo\r\n[Rome](http://x/No_(No)) `No` <a title=No>Bern</a> https://x/No\r\n"
        "```py\r\nNo\r\n```\r\n[r]: /No\r\n[^1]: Texas"
    )
    masked_text = mask_markdown(text)
    assert "No" not in masked_text
    for name in ("Oslo", "Rome", "Bern", "Texas"):
        assert masked_text.index(name) == text.index(name)
