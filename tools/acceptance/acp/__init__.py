"""The real agents that speak the Agent Client Protocol, on the scripted model."""
