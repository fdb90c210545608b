"""One declaration per module."""
