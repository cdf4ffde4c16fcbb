"""The detector of reused tracks."""
