"""Orders, indices and surveys."""
