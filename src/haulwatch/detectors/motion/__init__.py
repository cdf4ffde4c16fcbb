"""The `motion` detector checks a track against physics."""
