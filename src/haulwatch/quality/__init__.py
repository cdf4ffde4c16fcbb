"""Decide which rows are usable, fill the gaps in the rest, and grade each device."""
