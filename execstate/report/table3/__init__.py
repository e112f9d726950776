"""Table 3 for readers: its layouts, its figure and its files."""
