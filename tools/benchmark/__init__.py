"""What agent-loop costs in time, memory, requests and prompt bytes."""
