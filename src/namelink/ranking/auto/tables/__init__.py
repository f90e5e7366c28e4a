"""Cell entity annotation: ranks a table column's candidates by row and column context."""
