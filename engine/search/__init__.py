"""Gray codes for models, subsets and orders."""
