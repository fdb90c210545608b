"""Shares of a whole, by the airport game."""
