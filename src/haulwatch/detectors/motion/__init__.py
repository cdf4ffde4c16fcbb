"""The `motion` detector and its checks."""
