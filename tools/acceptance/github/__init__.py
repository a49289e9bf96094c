"""`agent-loop pr` and its siblings against github-server, with the token from the real gh."""
