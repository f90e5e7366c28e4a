"""Packing a KB into one archive, optionally pruned to a size limit, and unpacking it."""
