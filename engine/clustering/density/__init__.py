"""Clusters as regions of high density."""
