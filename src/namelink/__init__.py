"""Named entity recognition and entity linking to Wikipedia."""

from namelink.errors import NamelinkError
from namelink.records import Link

# Lazy, so that `--help` and spaCy's entry point do not import Numba (a third of a second).
lazy from namelink.linker import Linker

__all__ = ["Link", "Linker", "NamelinkError"]
__version__ = "0.1.0"
