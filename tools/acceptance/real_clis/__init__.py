"""`agent-loop review` with the real codex, claude and gemini, which talk to model-server."""
