"""Arrays in, arrays out. Nothing here knows about trips, files or params."""
