"""The ranker's features, one module per group. `columns.py` defines their column order."""
