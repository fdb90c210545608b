"""Partitions found by alternating assignment and estimation: k-means and its relatives."""
