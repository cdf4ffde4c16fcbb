"""The `texture` detector finds tracks that a program made."""
