"""Each module runs by itself and prints a Markdown table."""
