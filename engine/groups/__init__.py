"""Components for rows that come in groups, in time or in space."""
