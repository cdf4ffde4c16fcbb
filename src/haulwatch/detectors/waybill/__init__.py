"""The detector of false waybills."""
