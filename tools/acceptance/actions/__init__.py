"""The action and the sample workflows, run by act against github-server."""
