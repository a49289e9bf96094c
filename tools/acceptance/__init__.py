"""Checks of the built binary against the real programs that it drives."""
