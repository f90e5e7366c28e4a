"""Cell entity annotation: each cell of a column is one mention, and its row is the context."""

from namelink.linker.matching.cells import Cells
from namelink.linker.matching.matches import Match, Matches

__all__ = ["Cells", "Match", "Matches"]
