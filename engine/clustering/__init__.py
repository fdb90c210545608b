"""Groups of rows, and the evidence that they are real."""
