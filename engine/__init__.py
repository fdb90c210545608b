"""Partita's mathematics: a package per family of methods, and `core` for what they share."""

__version__ = "0.1.0"
