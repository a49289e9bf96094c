"""The code of tools/soak."""
