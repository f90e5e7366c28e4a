"""The public linking API, and the pipeline that runs it."""

from namelink.linker.documents import MAX_CHARACTERS, check_document
from namelink.linker.linker import Linker
from namelink.linker.results.links import Links

__all__ = ["MAX_CHARACTERS", "Linker", "Links", "check_document"]
