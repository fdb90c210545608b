"""Submitting and watching jobs, and fetching what they found."""
