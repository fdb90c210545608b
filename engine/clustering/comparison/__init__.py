"""How far two partitions of the same rows agree."""
