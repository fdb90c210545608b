"""The partition that is most associated with a set of columns."""
