"""Normalised columns, and the composite indices that are built from them."""
