"""What `partita run` and `partita methods` do, through the public API."""
