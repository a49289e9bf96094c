"""Today's binary against a released one. Today's is judged only by what it does, never by its source or its files."""
