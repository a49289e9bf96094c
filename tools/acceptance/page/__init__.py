"""The page of `agent-loop serve`, in headless Chromium."""
