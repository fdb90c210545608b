"""One order from many judges' rankings."""
