"""The search for the best subset of terms in a regression."""
