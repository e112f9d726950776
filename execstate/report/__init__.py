"""Tables and figures as data, and one renderer for each format."""
