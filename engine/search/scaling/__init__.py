"""Multidimensional scaling that leaves out the cases or the pairs that spoil the map."""
