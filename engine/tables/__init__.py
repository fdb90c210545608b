"""Tables of counts: their maps, their flows, and clusters of their rows and columns."""
