"""Reader for plain text and Markdown. The text is unmodified, so offsets refer to the source."""

from namelink.corpus.readers.files import InputFile


def read_text(file: InputFile) -> str:
    return file.read_text()
