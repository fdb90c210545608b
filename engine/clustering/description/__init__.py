"""What sets each cluster apart."""
