"""These algorithms take arrays and return arrays. They know no trips, files or params."""
