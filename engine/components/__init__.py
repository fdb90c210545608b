"""New variables that are most associated with the given ones."""
