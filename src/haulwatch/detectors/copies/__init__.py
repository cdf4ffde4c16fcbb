"""The `copies` detector finds tracks that were reused."""
